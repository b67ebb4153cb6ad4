"""An organisation's whole access log, and what can be learned from it alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated

from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import Field

from memoryportal.accounts.access_log import VISIT_PAUSE, Visit, with_names
from memoryportal.accounts.principal import PORTAL, Ability, Principal
from memoryportal.audit.models import AccessEntry, Action
from memoryportal.core.limits import Input, Search
from memoryportal.db.calls import run_sql
from memoryportal.db.paging import Page, newest_first
from memoryportal.staff.console import search_people

FEWEST_PEOPLE = 5
OUTCOME_DAYS = 90

_OUTCOMES = """
WITH steps AS (
    SELECT subject, at, action,
           coalesce(at - lag(at) OVER (PARTITION BY subject ORDER BY at) > %(pause)s, true)::int AS begins
    FROM audit_accessentry
    WHERE organisation_id = %(organisation)s AND at > %(since)s AND via = %(portal)s AND actor = subject
      AND action IN ('list', 'view', 'conversation', 'delete', 'delete_all', 'check_up_begun', 'check_up_finished')
), numbered AS (
    SELECT subject, action, sum(begins) OVER (PARTITION BY subject ORDER BY at) AS visit FROM steps
), visits AS (
    SELECT subject, bool_or(action = 'delete_all') AS wiped, bool_or(action = 'delete') AS pruned
    FROM numbered GROUP BY subject, visit
)
SELECT count(DISTINCT subject), count(*) FILTER (WHERE pruned AND NOT wiped), count(*) FILTER (WHERE wiped),
       count(*) FILTER (WHERE NOT pruned AND NOT wiped),
       (SELECT count(*) FROM steps WHERE action = 'check_up_begun'),
       (SELECT count(*) FROM steps WHERE action = 'check_up_finished')
FROM visits
"""

Day = Annotated[date, Field(gt=date(1900, 1, 1), lt=date(9999, 1, 1))]


class LogFilter(Input):
    actor: Search | None = None
    subject: Search | None = None
    action: Action | None = None
    since: Day | None = None
    until: Day | None = None
    staff_only: bool = False


@dataclass(frozen=True)
class Outcomes:
    pruned: int
    wiped: int
    nothing: int
    check_ups_begun: int
    check_ups_finished: int

    @property
    def visits(self) -> int:
        return self.pruned + self.wiped + self.nothing


def search_log(principal: Principal, wanted: LogFilter, *, cursor: str | None = None, limit: int = 100) -> Page[Visit]:
    page = newest_first(_entries(principal, wanted), by=("at", "pk"), cursor=cursor, limit=limit)
    return Page(with_names(page.items), page.next_cursor)


def every_entry(principal: Principal, wanted: LogFilter) -> Iterator[Visit]:
    """Refuses at once, and then reads a page at a time."""

    def pages(page: Page[Visit]) -> Iterator[Visit]:
        yield from page.items
        while page.next_cursor:
            page = search_log(principal, wanted, cursor=page.next_cursor, limit=2_000)
            yield from page.items

    return pages(search_log(principal, wanted))


def outcomes_of(principal: Principal) -> Outcomes | None:
    """None while so few people have visited that a share would point at one of them."""
    principal.require(Ability.ADMINISTER)
    since = timezone.now() - timedelta(days=OUTCOME_DAYS)
    ((people, *counts),) = run_sql(
        _OUTCOMES, {"organisation": principal.organisation.pk, "since": since, "portal": PORTAL, "pause": VISIT_PAUSE}
    )
    return Outcomes(*counts) if people >= FEWEST_PEOPLE else None


def _entries(principal: Principal, wanted: LogFilter) -> QuerySet[AccessEntry]:
    principal.require(Ability.ADMINISTER)
    entries = AccessEntry.objects.filter(organisation_id=principal.organisation.pk)
    for side, words in (("actor", wanted.actor), ("subject", wanted.subject)):
        if words:  # An erased person can still be found by their id.
            entries = entries.filter(
                Q(**{f"{side}__in": search_people(principal, words).values("public_id")}) | Q(**{side: words})
            )
    if wanted.action:
        entries = entries.filter(action=wanted.action)
    if wanted.since:
        entries = entries.filter(at__gte=datetime.combine(wanted.since, time.min, UTC))
    if wanted.until:
        entries = entries.filter(at__lte=datetime.combine(wanted.until, time.max, UTC))
    return entries.exclude(reason_id=None) if wanted.staff_only else entries
