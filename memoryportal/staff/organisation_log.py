"""An organisation's whole access log, and what can be learned from it alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated

from django.db.models import F, Q, QuerySet
from django.utils import timezone
from pydantic import Field

from memoryportal.accounts.access_log import VISIT_PAUSE, Visit, with_names
from memoryportal.accounts.models import Reason
from memoryportal.accounts.principal import OPERATOR, PORTAL, Ability, Principal
from memoryportal.accounts.trails import log_for_organisation
from memoryportal.audit.models import AccessEntry, Action
from memoryportal.core.limits import Input, Search
from memoryportal.db.calls import run_sql
from memoryportal.db.paging import Page, newest_first
from memoryportal.staff.console import ids_of_whoever

FEWEST_PEOPLE = 5
OUTCOME_DAYS = 90

_ONLY_STAFF = (Action.ROLE, Action.HOLD, Action.HOLD_RELEASED)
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
    ticket: Search | None = None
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
    page = _page(_entries(principal, wanted), cursor=cursor, limit=limit)
    log_for_organisation(principal, Action.LOG)
    return page


def _page(entries: QuerySet[AccessEntry], *, cursor: str | None, limit: int) -> Page[Visit]:
    page = newest_first(entries, by=("at", "pk"), cursor=cursor, limit=limit)
    return Page(with_names(page.items, with_holds=True), page.next_cursor)


def every_entry(principal: Principal, wanted: LogFilter) -> Iterator[Visit]:
    """Refuses at once, and then reads a page at a time."""

    def pages(page: Page[Visit]) -> Iterator[Visit]:
        yield from page.items
        while page.next_cursor:
            page = _page(entries, cursor=page.next_cursor, limit=2_000)
            yield from page.items

    entries = _entries(principal, wanted)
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
    principal.require(Ability.AUDIT)
    entries = AccessEntry.objects.filter(organisation_id=principal.organisation.pk)
    if who := wanted.actor:
        by_program = Q(via__icontains=who) | Q(credential=who) | Q(details__key__icontains=who)
        entries = entries.filter(Q(actor__any=ids_of_whoever(principal, who)) | by_program)
    if wanted.subject:
        entries = entries.filter(subject__any=ids_of_whoever(principal, wanted.subject))
    if wanted.ticket:
        reasons = list(Reason.objects.filter(ticket__iexact=wanted.ticket).values_list("pk", flat=True))
        entries = entries.filter(
            Q(reason_id__any=reasons) | Q(details__hold__in=reasons) | Q(details__ticket__iexact=wanted.ticket)
        )
    if wanted.action:
        entries = entries.filter(action=wanted.action)
    if wanted.since:
        entries = entries.filter(at__gte=datetime.combine(wanted.since, time.min, UTC))
    if wanted.until:
        entries = entries.filter(at__lte=datetime.combine(wanted.until, time.max, UTC))
    if wanted.staff_only:  # What people, and applications for them, do with their own memories is left out.
        own = Q(reason_id=None, actor__isnull=False, actor=F("subject")) & ~Q(action__in=_ONLY_STAFF)
        moderation = Q(details__has_key="what") & Q(details__what="colleagues_record")
        minting = Q(action=Action.CREDENTIAL, actor=None, subject__isnull=False) & ~Q(via=OPERATOR)
        entries = entries.filter(Q(subject=None) | (~own & ~minting) | moderation)
    return entries
