"""The rules by which records are picked for a look, most urgent first. Nothing here does any I/O."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from memoryportal.core.assertions import Derivation
from memoryportal.core.hints.flags import Flag
from memoryportal.core.wording import plain_wording
from memoryportal.review.pairs import find_pairs
from memoryportal.review.times import has_passed

OFTEN = 3  # Retrievals.
LONG_UNUSED = timedelta(days=365)


class Reason(StrEnum):
    SECRET = "secret"
    NOT_YOUR_WORDS = "not_your_words"
    LOOK_ALIKE = "look_alike"
    SENSITIVE = "sensitive"
    GUESS = "guess"
    STALE = "stale"


class Candidate(NamedTuple):
    """One of a person's live records."""

    key: int
    id: str
    text: str
    namespace: str
    derivation: str
    written_at: datetime | None
    confirmed_at: datetime | None
    use_count: int
    unused_since: datetime  # Its last use, or else when it was written or counting began.
    rests_on_others: bool
    flags: Sequence[Flag]


@dataclass(frozen=True)
class Item:
    reason: Reason
    records: Sequence[Candidate]  # Two for a pair, the newer first.
    disagree: bool = False  # Of a pair: they do not merely say the same.
    has_passed: bool = False  # Of a stale record: it is not merely unused.

    @property
    def ids(self) -> list[str]:
        return [record.id for record in self.records]


def pick(newest_first: Sequence[Candidate], *, names: Collection[str], now: datetime) -> list[Item]:
    """A record is in one item at most, under its most urgent reason."""
    items, taken = [], set[str]()
    for item in _in_order(newest_first, names, now):
        if taken.isdisjoint(item.ids):
            taken.update(item.ids)
            items.append(item)
    return items


def _in_order(records: Sequence[Candidate], names: Collection[str], now: datetime) -> Iterator[Item]:
    unconfirmed = [record for record in records if not record.confirmed_at]
    most_used = sorted(unconfirmed, key=lambda record: -record.use_count)

    def those(reason: Reason, among: Sequence[Candidate], fits: Callable[[Candidate], object]) -> list[Item]:
        return [Item(reason, [record]) for record in among if fits(record)]

    yield from those(Reason.SECRET, unconfirmed, lambda record: Flag.SECRET in record.flags)
    yield from those(Reason.NOT_YOUR_WORDS, unconfirmed, lambda record: record.rests_on_others)
    yield from _pairs(records, names)
    yield from _topic_by_topic(those(Reason.SENSITIVE, unconfirmed, lambda record: record.flags))
    yield from those(
        Reason.GUESS, most_used, lambda record: record.derivation == Derivation.INFERRED and record.use_count >= OFTEN
    )
    for record in most_used:
        if record.written_at and has_passed(record.text, written_on=record.written_at.date(), today=now.date()):
            yield Item(Reason.STALE, [record], has_passed=True)
    yield from those(Reason.STALE, unconfirmed[::-1], lambda record: now - record.unused_since > LONG_UNUSED)


def _pairs(records: Sequence[Candidate], names: Collection[str]) -> Iterator[Item]:
    """Each application reads its own namespace, so the same fact in two is no repetition."""
    for pair in find_pairs([record.text for record in records], names):
        newer, older = records[pair.first], records[pair.second]
        is_a_copy = newer.namespace != older.namespace and plain_wording(newer.text) == plain_wording(older.text)
        if not (is_a_copy or (newer.confirmed_at and older.confirmed_at)):
            yield Item(Reason.LOOK_ALIKE, [newer, older], disagree=pair.disagree)


def _topic_by_topic(items: list[Item]) -> list[Item]:
    """One of each topic comes before a second of any, so that thirty about health do not hide the one about debts."""
    seen: dict[Flag, int] = {}
    places = []
    for item in items:
        flags = item.records[0].flags
        places.append(min(seen.get(flag, 0) for flag in flags))
        seen |= {flag: seen.get(flag, 0) + 1 for flag in flags}
    return [item for _, item in sorted(zip(places, items, strict=True), key=lambda placed: placed[0])]
