"""Shows log rows, with the names and reasons that the rows themselves do not hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, Max, Min, Q, QuerySet
from django.utils import timezone

from memoryportal.accounts.models import Person, Reason
from memoryportal.accounts.principal import PORTAL, Ability, Principal
from memoryportal.accounts.trails import log_if_staff
from memoryportal.audit.models import AccessEntry, Action
from memoryportal.db.calls import call_sql
from memoryportal.db.paging import Page, newest_first

VISIT_PAUSE = timedelta(minutes=30)  # A longer gap in a person's use of the portal ends a visit.


@dataclass(frozen=True)
class Visit:
    actor: str | None
    subject: str | None
    action: str
    at: datetime
    records_returned: int
    via: str
    impersonated: bool
    reason: str | None
    ticket: str | None
    actor_name: str | None
    subject_name: str | None


@dataclass(frozen=True)
class StaffVisit:
    """All the rows of one impersonation, case or investigation, by one member of staff."""

    name: str | None
    reason: Reason | None
    first_at: datetime
    last_at: datetime
    reads: int
    deletions: int


class LastVisits(NamedTuple):
    own: datetime | None  # The end of the one before this.
    staff: datetime | None


def last_visits(principal: Principal) -> LastVisits:
    principal.require(Ability.READ)
    (found,) = call_sql("audit_last_visits", principal.person.public_id, timezone.now(), VISIT_PAUSE)
    return LastVisits(found.own, found.staff)


def list_visits(
    principal: Principal, *, cursor: str | None = None, limit: int = 50, with_own: bool = True
) -> Page[Visit]:
    """Without `with_own`, what the person did themselves in the portal is left out."""
    entries = _about(principal)
    entries = entries if with_own else entries.exclude(via=PORTAL, actor=principal.person.public_id)
    page = newest_first(entries, by=("at", "pk"), cursor=cursor, limit=limit)
    log_if_staff(principal)
    return Page(with_names(page.items), page.next_cursor)


def list_staff_visits(principal: Principal) -> list[StaffVisit]:
    reads = Q(action__in=[Action.LIST, Action.VIEW, Action.CONVERSATION, Action.EXPORT])
    deletions = Q(action__in=[Action.DELETE, Action.DELETE_ALL])
    grouped = _about(principal).exclude(reason_id=None).values_list("actor", "reason_id")
    rows = list(
        grouped.annotate(
            first=Min("at"), last=Max("at"), r=Count("pk", filter=reads), d=Count("pk", filter=deletions)
        ).order_by("-last")[:200]
    )
    names, reasons = _names([row[0] for row in rows]), Reason.objects.in_bulk([row[1] for row in rows])
    return [StaffVisit(names.get(actor), reasons.get(reason_id), *totals) for actor, reason_id, *totals in rows]


def with_names(entries: Sequence[AccessEntry]) -> list[Visit]:
    names = _names([person_id for entry in entries for person_id in (entry.actor, entry.subject)])
    reasons = Reason.objects.in_bulk({entry.reason_id for entry in entries if entry.reason_id})
    return [
        Visit(
            actor=entry.actor,
            subject=entry.subject,
            action=entry.action,
            at=entry.at,
            records_returned=entry.records_returned,
            via=entry.via,
            impersonated=entry.reason_id is not None and entry.actor is not None,
            reason=(reason.text or None) if (reason := reasons.get(entry.reason_id)) else None,
            ticket=(reason.ticket or None) if reason else None,
            actor_name=names.get(entry.actor),
            subject_name=names.get(entry.subject),
        )
        for entry in entries
    ]


def _about(principal: Principal) -> QuerySet[AccessEntry]:
    entries = AccessEntry.objects.filter(subject=principal.person.public_id)
    principal.require(Ability.READ)
    return entries


def _names(person_ids: Sequence[str | None]) -> dict[str | None, str]:
    return {person.public_id: person.display_name for person in Person.objects.filter(public_id__any=set(person_ids))}
