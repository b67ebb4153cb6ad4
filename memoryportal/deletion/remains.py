"""Where deleted words may still stand. A receipt keeps the places, and says which are held whenever it is shown."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memoryportal.accounts.models import Person
from memoryportal.core.assertions import TurnPlace
from memoryportal.core.deletion_rules import ConversationState
from memoryportal.db.calls import call_sql
from memoryportal.deletion.models import Retained


@dataclass(frozen=True)
class Places:
    """Ids and times only, so that it can go in a receipt and the ledger."""

    cited: Sequence[str] = ()  # Conversations that what went cited.
    searched: bool = False  # For all of its rare words. If so, the rest is all that was found.
    turns: Sequence[TurnPlace] = ()
    versions: Sequence[str] = ()
    twins: Sequence[str] = ()
    titles: Sequence[str] = ()
    written: Sequence[str] = ()  # When the oldest and the newest of what went was written. It tells receipts apart.

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Places":
        return cls(**{**stored, "turns": [tuple(place) for place in stored["turns"]]})


@dataclass(frozen=True)
class StillHeld:
    searched: bool = False
    cited_here: list[str] = field(default_factory=list)
    cited_elsewhere: list[str] = field(default_factory=list)
    turns: list[TurnPlace] = field(default_factory=list)
    versions: list[str] = field(default_factory=list)
    twins: list[str] = field(default_factory=list)
    titles: list[str] = field(default_factory=list)

    @property
    def retained(self) -> set[Retained]:
        held = {
            Retained.SOURCE_CONVERSATION: self.cited_here or self.cited_elsewhere,
            Retained.OTHER_CONVERSATIONS: self.conversations.keys() - self.cited_here,
            Retained.SAME_WORDING: self.twins,
            Retained.OTHER_MEMORIES: self.versions,
        }
        return {what for what, any_held in held.items() if any_held}

    @property
    def version_ids(self) -> list[str]:
        return [*self.twins, *self.versions]

    @property
    def conversations(self) -> dict[str, list[int]]:
        """Those held here, each with the turns in which the rare words were found."""
        turns = defaultdict(list, {name: [] for name in (*self.cited_here, *self.titles)})  # type: ignore[var-annotated]
        for name, number in self.turns:
            turns[name].append(number)
        return dict(turns)


class Held(NamedTuple):
    conversations: dict[str, ConversationState]
    turns: set[TurnPlace]
    versions: set[str]


def still_held(person: Person, receipts: Sequence[Places]) -> list[StillHeld]:
    """For several of one person's receipts, in one query."""
    conversations, turns, versions = _look_up(person, receipts)
    return [
        StillHeld(
            each.searched,
            cited_here=[name for name in each.cited if conversations[name].has_text],
            cited_elsewhere=[name for name in each.cited if conversations[name].is_kept_by_application],
            turns=[place for place in each.turns if place in turns],
            versions=[id_ for id_ in each.versions if id_ in versions],
            twins=[id_ for id_ in each.twins if id_ in versions],
            titles=[name for name in each.titles if conversations[name].has_title],
        )
        for each in receipts
    ]


def in_order(retained: Iterable[str]) -> list[str]:
    listed = set(retained)
    return [what for what in Retained.values if what in listed]


def _look_up(person: Person, receipts: Sequence[Places]) -> Held:
    names = {name for each in receipts for name in (*each.cited, *each.titles)}
    turns = {place for each in receipts for place in each.turns}
    ids = {id_ for each in receipts for id_ in (*each.versions, *each.twins)}
    if not (names or turns or ids):
        return Held({}, set(), set())
    places = [name for name, _ in turns], [number for _, number in turns]
    (row,) = call_sql("deletion_look_up", person.pk, list(names), *places, list(ids))
    states = {name: ConversationState(**row.conversations.get(name, {})) for name in names}
    return Held(states, set(map(tuple, row.turns)), set(row.versions))
