"""Lists and shows records. Each public function is one request's read, and leaves one row in the access log."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import partial
from typing import Any, ParamSpec

from django.db.models import Count, F, Q, QuerySet, Value
from django.utils import timezone

from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_access, log_entry
from memoryportal.audit.models import Action
from memoryportal.db.calls import Rows, ask_sql, call_sql
from memoryportal.db.paging import Page, Position, beyond, read_cursor
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.lookup import readable_versions
from memoryportal.memories.models import UNDATED, Scope, Version
from memoryportal.memories.visibility import (
    OwnRecord,
    VisibleRecord,
    from_rows,
    show,
    show_all_own,
    with_fetched_quotes,
)

Asking = ParamSpec("Asking")


class Order(StrEnum):
    NEWEST = "newest"
    OLDEST = "oldest"
    MOST_RETRIEVED = "retrieved"


@dataclass(frozen=True)
class Counts:
    total: int
    shared: int
    unconfirmed: int
    newer: int  # Than the time that was given.
    checksum: int  # With no filter, it changes when any record is added, replaced, repeated or removed.
    by_namespace: Counter[str] = field(default_factory=Counter)
    by_derivation: Counter[str] = field(default_factory=Counter)


_SUMMED = ("records", "shared", "unconfirmed", "newer", "checksum")


def ask_to_list(
    principal: Principal,
    matching: RecordFilter,
    *,
    own_only: bool = False,
    order: Order = Order.NEWEST,
    after: str | None = None,
    before: str | None = None,
    limit: int = 50,
    evidence_limit: int | None = None,
) -> Callable[[], Page[VisibleRecord]]:
    """Call the result for the page. In a batched block, the commonest list waits only then."""
    position = read_cursor(before or after, of=int if order == Order.MOST_RETRIEVED else datetime)

    def page(records: list[VisibleRecord], has_more: bool) -> Page[VisibleRecord]:
        has_next, has_previous = (True, has_more) if before else (has_more, position is not None)
        return Page(
            with_fetched_quotes(principal, records),
            next_cursor=_cursor(records[-1], order) if records and has_next else None,
            previous_cursor=_cursor(records[0], order) if records and has_previous else None,
        )

    if order == Order.NEWEST and not before and matching.is_by_place_alone:
        rows = _ask_for_newest(
            principal, matching, position, own_only=own_only, limit=limit, evidence_limit=evidence_limit
        )
        return lambda: page(from_rows(principal, (found := rows())[:limit]), len(found) > limit)
    descending = (order != Order.OLDEST) != bool(before)
    keys = scan(principal, matching, order, position, own_only=own_only, descending=descending, limit=limit + 1)
    records = show(principal, reversed(keys[:limit]) if before else keys[:limit], evidence_limit)
    log_access(principal, Action.LIST, records=len(records))
    return partial(page, records, len(keys) > limit)


def _at_once(ask: Callable[Asking, Callable[[], Page[VisibleRecord]]]) -> Callable[Asking, Page[VisibleRecord]]:
    return lambda *arguments, **options: ask(*arguments, **options)()


list_records = _at_once(ask_to_list)


def list_own_from(principal: Principal, matching: RecordFilter, *, offset: int, limit: int) -> list[OwnRecord]:
    """Newest first, for a caller that numbers its pages."""
    keys = matching.own(principal).order_by("-listed_at", "-public_id").values_list("pk", flat=True)
    records = show_all_own(principal, keys[offset : offset + limit], 0)
    log_access(principal, Action.LIST, records=len(records))
    return records


def _cursor(record: VisibleRecord, order: Order) -> str:
    by_use = order == Order.MOST_RETRIEVED and isinstance(record, OwnRecord)
    return Position(record.use_count if by_use else record.written_at or UNDATED, record.id).cursor  # type: ignore[union-attr]


def _ask_for_newest(
    principal: Principal,
    matching: RecordFilter,
    position: Position | None,
    *,
    own_only: bool,
    limit: int,
    evidence_limit: int | None,
) -> Callable[[], Rows]:
    """One more than `limit`, with its log row, in one round trip."""
    principal.require(Ability.READ)
    shared_in = None if own_only or matching.scope == "user" else principal.organisation.pk
    place = (matching.scope, matching.namespace, *(position or ("infinity", "")))
    entry = log_entry(principal, Action.LIST)
    return ask_sql("memories_list", principal.person.pk, shared_in, *place, limit, evidence_limit, entry["at"], entry)


def scan(
    principal: Principal,
    matching: RecordFilter,
    order: Order,
    position: Position | None,
    *,
    own_only: bool = False,
    descending: bool = True,
    limit: int,
) -> list[int]:
    """Own and colleagues' records are two short index scans, merged; each is sorted by what this reader may see."""

    def first_of(versions: QuerySet[Version], column: str) -> list[tuple[Any, str, int]]:
        rows = beyond(versions, position, by=(column, "public_id"), descending=descending)
        return list(rows.values_list(column, "public_id", "pk")[:limit])

    by_use = order == Order.MOST_RETRIEVED  # Use is provenance, so this order has no place for a colleague's record.
    found = first_of(matching.own(principal), "record__use_count" if by_use else "listed_at")
    if not (own_only or by_use):
        found += first_of(matching.colleagues(principal), "listed_day")
    return [key for *_, key in sorted(found, reverse=descending)[:limit]]


def count_own(principal: Principal, matching: RecordFilter, *, since: datetime | None = None) -> Counts:
    """It shows no content, and so is not logged."""
    if not matching.model_dump(exclude_none=True):  # Every statement asks this, and the ORM would triple its time.
        principal.require(Ability.READ)
        rows = call_sql("memories_count", principal.person.pk, timezone.now(), since)
    else:
        rows = list(
            matching.own(principal)
            .values(in_namespace=F("namespace"), of_derivation=F("derivation"))
            .annotate(
                records=Count("*"),
                shared=Count("pk", filter=Q(scope=Scope.ORG)),
                unconfirmed=Count("pk", filter=Q(confirmed_at=None)),
                newer=Count("pk", filter=Q(listed_at__gte=since)) if since else Value(0),
                checksum=Value(0),
            )
            .values_list("in_namespace", "of_derivation", *_SUMMED, named=True)
        )
    records, shared, unconfirmed, newer, checksum = (int(sum(getattr(row, name) for row in rows)) for name in _SUMMED)
    counts = Counts(records, shared, unconfirmed, newer, checksum)
    for row in rows:
        counts.by_namespace[row.in_namespace] += row.records
        counts.by_derivation[row.of_derivation] += row.records
    return counts


def count_colleagues(principal: Principal, matching: RecordFilter) -> int:
    return matching.colleagues(principal).count()


def list_namespaces(principal: Principal) -> list[str]:
    names = sorted(RecordFilter().own(principal).values_list("namespace", flat=True).distinct())
    log_access(principal, Action.LIST)
    return names


def get_selection(principal: Principal, ids: Collection[str]) -> list[OwnRecord]:
    """The current versions of those of the named records that are one's own."""
    named = readable_versions(principal, ids).values("record")
    current = Version.objects.owned_by(principal).filter(is_current=True, record__in=named).order_by("-listed_at")
    records = show_all_own(principal, current.values_list("pk", flat=True), 0)
    log_access(principal, Action.LIST, records=len(records))
    return records
