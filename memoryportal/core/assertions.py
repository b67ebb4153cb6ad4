"""An assertion is one occasion on which a fact was written. One of a version's assertions leads, and is its origin."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

Place = tuple[str, int | None]  # A conversation's id, and a turn in it if one is named.
TurnPlace = tuple[str, int]


class Derivation(StrEnum):
    STATED = "stated"
    INFERRED = "inferred"
    UNKNOWN = "unknown"


class Channel(StrEnum):
    """How the words arrived. Unlike `written_by` and `source`, the caller cannot choose it."""

    API = "api"
    PORTAL = "portal"
    IMPORT = "import"


class Act(StrEnum):
    WRITTEN = "written"
    CORRECTED = "corrected"
    RESTORED = "restored"  # It has the origin of the words that came back, and the time and name of the restoring.
    ALSO_CITED = "also_cited"  # A citation that release 0.1.0 kept without the write that made it.
    KEPT = "kept"  # Stands in for an undone import, in a version that stays with no other assertion to last by.


class Reference(NamedTuple):
    conversation_id: str
    turn: int | None
    start: int | None = None
    end: int | None = None

    @property
    def place(self) -> Place:
        return self.conversation_id, self.turn


@dataclass(frozen=True, slots=True)
class CitedTurn:
    """What is known of a place that is cited. One that is not held here has none of these."""

    role: str | None = None
    reported: bool = False
    is_imported: bool = False
    said_at: datetime | None = None
    state: str | None = None  # The turn's own.
    turn_has_receipt: bool = False  # Release 0.1.0 noted none on a turn.
    arrived_removed: bool = False  # Only an imported file says that it has gone. Deleting it here ends that.
    conversation_deleted: bool = False
    conversation_has_receipt: bool = False  # If not, it arrived deleted.

    @property
    def turn_deleted(self) -> bool:
        """One that expired is not."""
        return self.state == "deleted"

    @property
    def is_deleted(self) -> bool:
        return self.turn_deleted or self.conversation_deleted

    @property
    def has_receipt(self) -> bool:
        return self.turn_has_receipt or self.conversation_has_receipt

    @property
    def is_deleted_here(self) -> bool:
        return self.conversation_has_receipt or (self.turn_deleted and not self.arrived_removed)

    @property
    def is_persons_own(self) -> bool:
        return are_own_words(self.role, self.reported)


Turns = Mapping[Place, CitedTurn]


def pins(act: str, *, typed: bool, pinned_by_file: bool) -> bool:
    """Whether an assertion makes its version the person's own, which no inference may replace."""
    return typed or pinned_by_file or act in (Act.CORRECTED, Act.RESTORED)


def is_unrecorded(derivation: str, *, has_evidence: bool) -> bool:
    """Whether a line is shown as having no recorded origin. Only such records are pruned as legacy."""
    return derivation == Derivation.UNKNOWN and not has_evidence


def are_own_words(role: str | None, reported: bool) -> bool:
    return role == "user" and not reported


@dataclass(frozen=True, slots=True)
class Assertion:
    derivation: str
    channel: str
    act: str = Act.WRITTEN
    typed: bool = False  # By the person, in a portal: this one, or the one that an import came from.
    written_by: str | None = None
    source_type: str | None = None
    source_id: str | None = None
    written_at: datetime | None = None
    expires_at: datetime | None = None
    import_id: str | None = None
    references: Sequence[Reference] = ()
    external_id: str | None = None  # Under which the writer may keep a copy.
    event_time: datetime | None = None  # As of when it was so, if the writer said.
    pinned_by_file: bool = False  # Its import has the version as pinned or confirmed.

    @property
    def never_expires(self) -> bool:
        return self.typed or self.act == Act.CORRECTED

    @property
    def lasts_until(self) -> datetime | None:
        return None if self.never_expires else self.expires_at


class Lead(NamedTuple):
    """An assertion, with the one of its references that would be shown beside it."""

    number: int  # Its place among its version's assertions, in the order of their arrival.
    assertion: Assertion
    reference: Reference | None
    cites_own_words: bool


def candidate(number: int, assertion: Assertion, turns: Turns) -> Lead:
    if assertion.derivation == Derivation.STATED:
        for reference in assertion.references:
            if reference.place in turns and turns[reference.place].is_persons_own:
                return Lead(number, assertion, reference, cites_own_words=True)
    return Lead(number, assertion, next(iter(assertion.references), None), cites_own_words=False)


def lead_of(candidates: Sequence[Lead]) -> Lead:
    """From candidates in the order of their arrival. The lead so far may stand for all that came before a new one."""
    for each in candidates:
        if each.assertion.typed:
            return each
    for each in candidates:
        if each.cites_own_words:
            return each
    earliest = next((each for each in candidates if each.assertion.derivation != Derivation.UNKNOWN), candidates[0])
    alike = (each for each in candidates if each.assertion.derivation == earliest.assertion.derivation)
    with_evidence = (each for each in alike if each.reference and each.assertion.act != Act.ALSO_CITED)
    return earliest if earliest.reference else next(with_evidence, earliest)


def takes_the_lead(lead: Lead, other: Lead) -> bool:
    """`other` may be the lead's own assertion, as the turns now stand."""
    after = lead_of(sorted([other, lead], key=lambda each: each.number))
    return after._replace(assertion=lead.assertion) != lead


def longest(expiries: Iterable[datetime | None]) -> datetime | None:
    """A version lasts as long as its longest assertion. None is for ever."""
    times = list(expiries)
    return None if None in times else max(filter(None, times))
