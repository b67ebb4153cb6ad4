"""The rules of deletion that the server and the offline fixture have in common. Nothing here does any I/O."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

from memoryportal.core.asking import Marks
from memoryportal.core.assertions import CitedTurn, Place, TurnPlace, Turns, longest
from memoryportal.core.records import is_over

P = TypeVar("P", bound=Place)
V = TypeVar("V", bound=Hashable)
R = TypeVar("R", bound=Hashable)


class Citing(NamedTuple, Generic[V, R]):
    """A version that cites a conversation."""

    version: V
    record: R
    is_current: bool
    is_typed: bool  # Its lead is the person's own typing.
    record_is_typed: bool  # So is that of its record's current version.


class Division(NamedTuple, Generic[V, R]):
    records: set[R]  # They go whole.
    versions: set[V]  # They go alone.
    kept: set[R]  # They stay, though they cite it or the person typed over what did.


def going_with_conversation(citing: Collection[Citing[V, R]], *, with_memories: bool) -> Division[V, R]:
    """What the person typed owes nothing to the conversation. A record that has moved on loses only what cited it."""
    going = [each for each in citing if with_memories and not each.is_typed]
    records = {each.record for each in going if each.is_current}
    versions = {each.version for each in going if each.record not in records}
    kept = {each.record for each in citing if each.record_is_typed or each.version not in versions} - records
    return Division(records, versions, kept)


def guards_after(marks: Marks, wordings: Iterable[bytes], cited_by_whole_records: Sequence[Place]) -> list[bytes]:
    """A version that goes alone guards its wording only, since its record may still rest on the same turns."""
    return list(dict.fromkeys([*wordings, *marks.of_turns(cited_by_whole_records)]))


class Asserted(NamedTuple):
    """A version, as the undoing of one import sees it."""

    until: datetime | None  # Its expiry,
    others: Sequence[datetime | None]  # and those of its assertions from elsewhere.
    is_current: bool
    is_vouched: bool
    was_written_here: bool  # Before any import repeated it.
    is_pinned: bool
    is_confirmed_by_file: bool  # The import added it, with a date of confirmation.
    pins_left: bool  # One of its assertions from elsewhere pins it.


class Undone(NamedTuple):
    stays: bool
    lasts: bool  # It would not have expired as the current version.
    ends_record: bool  # Only the import has kept it from expiring. What it replaced does not return.
    needs_stand_in: bool  # If it stays: an assertion of unknown origin, by which it lasts as long as it did.
    loses_pin: bool  # These two, if it stays.
    loses_confirmation: bool


def after_undoing(version: Asserted, now: datetime) -> Undone:
    is_held_up = bool(version.others) and not is_over(longest(version.others), now)
    would_be_cut_short = not version.others or longest(version.others) != version.until
    stays = is_held_up or version.is_vouched or (version.was_written_here and not version.is_current)
    return Undone(
        stays,
        lasts=is_held_up or (version.is_vouched and not is_over(version.until, now)),
        ends_record=version.was_written_here and not stays,
        needs_stand_in=not stays or (version.is_vouched and would_be_cut_short),
        loses_pin=version.is_pinned and not (version.is_vouched or version.pins_left),
        loses_confirmation=version.is_confirmed_by_file and not version.is_vouched,
    )


class Standing(NamedTuple):
    """A version of a record that loses its current one."""

    last_happened_at: datetime
    key: int
    replaces: int | None
    is_current: bool
    goes: bool
    lasts: bool  # It would not have expired as the current version.
    is_guarded: bool


def successor_in(history: Collection[Standing]) -> Standing | None:
    """The record goes back to what the going versions replaced. If that has expired, or nothing is left, it goes."""
    going = {each.key: each.replaces for each in history if each.goes}
    key = before_those_going(next(each.key for each in history if each.is_current), going)
    version = next((each for each in history if each.key == key), None)
    if version is None:
        return newest_unreplaced(history)
    return version if version.lasts else None


def before_those_going(key: int | None, going: Mapping[int, int | None]) -> int | None:
    """`going` gives what each had replaced. An imported history may run in a circle, so the steps are counted."""
    for _ in range(len(going) + 1):
        if key is None or key not in going:
            return key
        key = going[key]
    return None


def newest_unreplaced(history: Collection[Standing]) -> Standing | None:
    """Where the direct predecessor is not known. A wording that was deleted or corrected is not chosen instead."""
    left = [each for each in history if not each.goes]
    replaced = {each.replaces for each in left}
    return max((each for each in left if each.lasts and not each.is_guarded and each.key not in replaced), default=None)


def quoted_turns(cited: Iterable[Place]) -> list[TurnPlace]:
    """Those that go when a record's quoted turns do. A reference to a whole conversation quotes none."""
    return [(conversation, number) for conversation, number in cited if number is not None]


def turns_losing_text(held: Iterable[P], turns: Iterable[Place], conversations: Iterable[str]) -> list[P]:
    """`held` has at least the turns with text in the conversations that these touch."""
    alone, whole = set(turns), set(conversations)
    return [place for place in held if place in alone or place[0] in whole]


def twins_of(going: Mapping[str, bytes], held: Mapping[str, bytes]) -> list[str]:
    """The versions that stay with a wording that goes. Both give wordings by id; `held` has at least all with those."""
    wordings = set(going.values())
    return [id_ for id_, wording in held.items() if wording in wordings and id_ not in going]


def not_yet_deleted(places: Iterable[P], turns: Turns) -> list[P]:
    """No receipt covers them. They need not be held here."""
    return [place for place in dict.fromkeys(places) if not turns.get(place, CitedTurn()).has_receipt]


class ConversationState(NamedTuple):
    has_text: bool = False
    has_title: bool = False
    was_received: bool = False  # Some turn of it has arrived here.
    is_deleted: bool = False

    @property
    def is_kept_by_application(self) -> bool:
        """It is only cited here, and nobody has said that it is deleted."""
        return not (self.was_received or self.is_deleted)
