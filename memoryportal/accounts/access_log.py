"""Shows log rows, with the names and reasons that the rows themselves do not hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Count, Max, Min, Q, QuerySet
from django.db.models.fields.json import KT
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
    credential: str | None = None
    details: dict[str, Any] | None = None


@dataclass(frozen=True)
class StaffVisit:
    """All the rows of one impersonation, case or investigation, by one member of staff."""

    name: str | None
    reason: Reason | None
    first_at: datetime
    last_at: datetime
    reads: int
    deletions: int
    record_id: str | None = None  # Of an investigation.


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


def every_visit(person: Person) -> Iterator[Visit]:
    """For their export, which has authorised and logged the look."""
    entries, cursor = AccessEntry.objects.filter(subject=person.public_id), None
    while True:
        page = newest_first(entries, by=("at", "pk"), cursor=cursor, limit=2_000)
        yield from with_names(page.items)
        if not (cursor := page.next_cursor):
            return


def list_staff_visits(principal: Principal) -> list[StaffVisit]:
    reads = Q(action__in=[Action.LIST, Action.VIEW, Action.CONVERSATION, Action.EXPORT])
    deletions = Q(action__in=[Action.DELETE, Action.DELETE_ALL])
    grouped = _about(principal).exclude(reason_id=None).values_list("actor", "reason_id")
    rows = list(
        grouped.annotate(
            first=Min("at"),
            last=Max("at"),
            r=Count("pk", filter=reads),
            d=Count("pk", filter=deletions),
            record=Max(KT("details__record")),
        ).order_by("-last")[:200]
    )
    names, reasons = _names([row[0] for row in rows]), Reason.objects.in_bulk([row[1] for row in rows])
    return [StaffVisit(names.get(actor), reasons.get(reason_id), *totals) for actor, reason_id, *totals in rows]


def with_names(entries: Sequence[AccessEntry], *, with_holds: bool = False) -> list[Visit]:
    """The reason for a hold is for the organisation's log, and not for the person's."""

    def reason_id(entry: AccessEntry) -> str | None:
        return entry.reason_id or ((entry.details or {}).get("hold") if with_holds else None)

    names = _names([person_id for entry in entries for person_id in (entry.actor, entry.subject)])
    reasons = Reason.objects.in_bulk(set(map(reason_id, entries)) - {None})
    return [
        Visit(
            actor=entry.actor,
            subject=entry.subject,
            action=entry.action,
            at=entry.at,
            records_returned=entry.records_returned,
            via=entry.via,
            impersonated=(entry.reason_id or "").startswith(("vis_", "inv_")),
            reason=(reason.text or None) if (reason := reasons.get(reason_id(entry))) else None,
            ticket=(reason.ticket if reason else (entry.details or {}).get("ticket")) or None,
            actor_name=names.get(entry.actor),
            subject_name=names.get(entry.subject),
            credential=entry.credential,
            details=entry.details,
        )
        for entry in entries
    ]


def _about(principal: Principal) -> QuerySet[AccessEntry]:
    entries = AccessEntry.objects.filter(subject=principal.person.public_id)
    principal.require(Ability.READ)
    return entries


def _names(person_ids: Sequence[str | None]) -> dict[str | None, str]:
    return {person.public_id: person.display_name for person in Person.objects.filter(public_id__any=set(person_ids))}
