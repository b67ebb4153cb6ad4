"""Records and versions as the rules see them, whether they are kept in PostgreSQL or in the offline fixture."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Literal, Protocol, TypeVar

from memoryportal.core.assertions import Assertion, Lead, Place, Turns, candidate, lead_of, longest, pins
from memoryportal.core.canonical import canonical

# Where a record with no date sorts: before any time that input may carry.
UNDATED = datetime(1800, 1, 1, tzinfo=UTC)

Answer = TypeVar("Answer", covariant=True)


def time_of(event_time: datetime | None, written_at: datetime | None, repeated: datetime | None = None) -> datetime:
    """As of when a version's words were so. A repeat with a later `event_time` says that they still were."""
    return max(event_time or written_at or UNDATED, repeated or UNDATED)


class Expiry(Protocol[Answer]):
    def __le__(self, now: datetime, /) -> Answer: ...


def is_over(until: Expiry[Answer] | None, now: datetime) -> Answer | Literal[False]:
    """Of a time, or of a column of them, for which the answer is a query's filter."""
    return until is not None and until <= now


class Scope(StrEnum):
    USER = "user"
    ORG = "org"


class Change(StrEnum):
    """How a version came about."""

    WRITTEN = "written"
    CORRECTED = "corrected"
    RESTORED = "restored"


@dataclass(eq=False, slots=True)
class HeldRecord:
    id: str
    use_count: int = 0
    last_used_at: datetime | None = None
    counted_since: datetime | None = None
    row: int | None = None  # Its key in the database, once it has one.
    joined: "HeldRecord | None" = None

    @property
    def survivor(self) -> "HeldRecord":
        return self.joined.survivor if self.joined else self

    def absorb(self, merged: "HeldRecord") -> None:
        self.use_count += merged.use_count
        self.last_used_at = max(filter(None, [self.last_used_at, merged.last_used_at]), default=None)


@dataclass(eq=False, slots=True)
class Origin:
    """What a version's assertions come to. Adding one costs the same, however many there are."""

    lead: Lead
    expires_at: datetime | None
    assertion_count: int = 0
    last_number: int = 0
    source_count: int = 0  # How many places are cited.
    last_event_time: datetime | None = None
    # These two hold only what is in memory. The server loads no assertion, and only the places that it must compare.
    assertions: dict[int, Assertion] = field(default_factory=dict)
    first_citers: dict[Place, int] = field(default_factory=dict)

    @classmethod
    def of(cls, assertions: Sequence[Assertion], turns: Turns, *, numbers: Iterable[int] = ()) -> "Origin":
        numbered = list(zip(list(numbers) or range(1, len(assertions) + 1), assertions, strict=True))
        origin = cls(candidate(*numbered[0], turns), assertions[0].lasts_until)
        for number, assertion in numbered:
            origin.add(assertion, turns, number=number)
        return origin

    def add(self, assertion: Assertion, turns: Turns, *, number: int | None = None) -> None:
        self.last_number = number = number or self.last_number + 1
        self.assertions[number] = assertion
        self.assertion_count += 1
        self.lead = lead_of([self.lead, candidate(number, assertion, turns)])
        self.expires_at = longest([self.expires_at, assertion.lasts_until])
        self.last_event_time = max(filter(None, [self.last_event_time, assertion.event_time]), default=None)
        for reference in assertion.references:
            if reference.place not in self.first_citers:
                self.first_citers[reference.place] = number
                self.source_count += 1


@dataclass(eq=False, slots=True)
class HeldVersion:
    id: str
    record: HeldRecord
    text: str
    wording: bytes  # Equal for texts that count as the same.
    origin: Origin
    scope: str
    namespace: str
    key: str | None = None
    data_json: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    external_ids: list[str] = field(default_factory=list)  # The application has a copy under each.
    is_current: bool = False
    replaces: "HeldVersion | None" = None
    change: str = Change.WRITTEN
    import_id: str | None = None
    written_at: datetime | None = None
    event_time: datetime | None = None
    confirmed_at: datetime | None = None
    pinned: bool = False
    vouched: bool = False  # It was pinned here. An import can only claim `pinned`.
    row: int | None = None  # Its key in the database, once it has one,
    replaces_row: int | None = None  # and that of a predecessor which has not been loaded.

    @property
    def places(self) -> list[Place]:
        return list(self.origin.first_citers)

    @property
    def happened_at(self) -> datetime:
        return time_of(self.event_time, self.written_at)

    @property
    def last_happened_at(self) -> datetime:
        return time_of(self.event_time, self.written_at, self.origin.last_event_time)

    def is_live(self, now: datetime) -> bool:
        return self.is_current and not self.has_expired(now)

    def has_expired(self, now: datetime) -> bool:
        return is_over(self.origin.expires_at, now)

    def says_the_same_as(self, other: "HeldVersion") -> bool:
        if self.wording != other.wording:
            return False
        return canonical(json.loads(self.data_json or "null")) == canonical(json.loads(other.data_json or "null"))

    def assertions_with_ids(self) -> list[Assertion]:
        """For a version that is asked for: each assertion that has no external id of its own came under this one's."""
        given = self.origin.assertions.values()
        ids = self.external_ids
        return [replace(each, external_id=ids[0]) if ids and not each.external_id else each for each in given]

    def take_place_of(self, other: "HeldVersion") -> None:
        """All of a record's versions are in one scope and namespace, under one key."""
        self.scope, self.namespace, self.key = other.scope, other.namespace, other.key

    def pin_for(self, assertions: Iterable[Assertion], *, is_here: bool) -> None:
        if any(pins(each.act, typed=each.typed, pinned_by_file=each.pinned_by_file) for each in assertions):
            self._pin(is_here)

    def confirm(self, at: datetime, *, is_here: bool = True) -> None:
        self.confirmed_at = at
        self._pin(is_here)

    def take_files_word(self, *, pinned: bool, confirmed_at: datetime | None) -> None:
        """For a version that an import asks for. Its assertions carry the pin, so that it goes with them."""
        if confirmed_at:
            self.confirm(confirmed_at, is_here=False)
        self.pinned |= pinned
        given = self.origin.assertions.items()
        self.origin.assertions = {number: replace(each, pinned_by_file=self.pinned) for number, each in given}

    def _pin(self, is_here: bool) -> None:
        """What happened elsewhere, only an import says."""
        self.pinned, self.vouched = True, self.vouched or is_here
