"""Lists and shows records. Each public function is one request's read, and leaves one row in the access log."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from django.db.models import Count, F, QuerySet

from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.investigations import Timeline, timeline_of
from memoryportal.memories.lookup import no_such_record, readable_version, readable_versions
from memoryportal.memories.models import Version
from memoryportal.memories.visibility import (
    SHOWN_WITH,
    OwnRecord,
    VisibleRecord,
    as_colleagues_see,
    show,
    show_all_own,
    with_fetched_quotes,
)
from memoryportal.paging import Page, Position, beyond, read_cursor


class Order(StrEnum):
    NEWEST = "newest"
    OLDEST = "oldest"
    MOST_RETRIEVED = "retrieved"


@dataclass(frozen=True)
class History:
    current: VisibleRecord
    earlier: list[OwnRecord]
    investigation: Timeline | None = None


def list_records(
    principal: Principal,
    matching: RecordFilter,
    *,
    own_only: bool = False,
    order: Order = Order.NEWEST,
    after: str | None = None,
    before: str | None = None,
    limit: int = 50,
) -> Page[VisibleRecord]:
    position = read_cursor(before or after, of=int if order == Order.MOST_RETRIEVED else datetime)
    descending = (order != Order.OLDEST) != bool(before)
    found = scan(principal, matching, order, position, own_only=own_only, descending=descending, limit=limit + 1)
    has_more, found = len(found) > limit, found[:limit]
    if before:
        found.reverse()
    records = with_fetched_quotes(principal, show(principal, [version for _, version in found]))
    log_access(principal, Action.LIST, records=len(records))
    has_next, has_previous = (True, has_more) if before else (has_more, position is not None)
    return Page(
        records,
        next_cursor=found[-1][0].cursor if found and has_next else None,
        previous_cursor=found[0][0].cursor if found and has_previous else None,
    )


def scan(
    principal: Principal,
    matching: RecordFilter,
    order: Order,
    position: Position | None,
    *,
    own_only: bool = False,
    descending: bool = True,
    limit: int,
) -> list[tuple[Position, Version]]:
    """Own and colleagues' records are two short index scans, merged; each is sorted by what this reader may see."""

    def first_of(versions: QuerySet[Version], field: str) -> list[tuple[Position, Version]]:
        rows: Any = versions.annotate(place=F(field))
        rows = beyond(rows, position, by=("place", "public_id"), descending=descending)[:limit]
        return [(Position(version.place, version.public_id), version) for version in rows]

    own = matching.own(principal).select_related(*SHOWN_WITH)
    if order == Order.MOST_RETRIEVED:  # Use is provenance, so this order has no place for a colleague's record.
        return first_of(own, "record__use_count")
    found = first_of(own, "listed_at")
    if not own_only:
        found += first_of(matching.colleagues(principal), "listed_day")
    return sorted(found, key=lambda row: row[0], reverse=descending)[:limit]


def count_own(principal: Principal, matching: RecordFilter) -> dict[str, int]:
    """By derivation. It shows no content, and so is not logged."""
    return dict(matching.own(principal).values_list("derivation").annotate(Count("pk")).order_by())


def count_colleagues(principal: Principal, matching: RecordFilter) -> int:
    return matching.colleagues(principal).count()


def own_namespaces(principal: Principal) -> list[str]:
    """The fullest first."""
    counted = RecordFilter().own(principal).values_list("namespace").annotate(records=Count("pk"))
    return [namespace for namespace, _ in counted.order_by("-records", "namespace")[:100]]


def list_namespaces(principal: Principal) -> list[str]:
    names = sorted(RecordFilter().own(principal).values_list("namespace", flat=True).distinct())
    log_access(principal, Action.LIST)
    return names


def get_selection(principal: Principal, ids: Collection[str]) -> list[OwnRecord]:
    """The current versions of those of the named records that are one's own."""
    named = readable_versions(principal, ids).values("record")
    current = Version.objects.owned_by(principal).filter(is_current=True, record__in=named).order_by("-listed_at")
    records = show_all_own(principal, list(current.select_related(*SHOWN_WITH)))
    log_access(principal, Action.LIST, records=len(records))
    return records


def get_record(principal: Principal, version_id: str) -> History:
    named = readable_version(principal, version_id)
    if named.person_id == principal.person.pk:
        history = _own_history(principal, named)
    else:
        history = History(as_colleagues_see(named), [])
    log_access(principal, Action.VIEW, records=1)
    return history


def _own_history(principal: Principal, named: Version) -> History:
    versions = list(named.record.versions.select_related(*SHOWN_WITH))
    if not versions:  # Deleted a moment ago.
        raise no_such_record()
    versions.sort(key=lambda version: (version.is_current, version.happened_at, version.pk), reverse=True)
    current, *earlier = with_fetched_quotes(principal, show_all_own(principal, versions))
    return History(current, earlier, timeline_of(named.record))
