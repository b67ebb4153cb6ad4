"""Shows people the log rows that are about them."""

from dataclasses import dataclass
from datetime import datetime

from memoryportal.accounts.principal import Ability, Principal
from memoryportal.audit.models import AccessEntry
from memoryportal.paging import Page, newest_first


@dataclass(frozen=True)
class Visit:
    actor: str | None
    subject: str | None
    action: str
    at: datetime
    records_returned: int
    via: str
    impersonated: bool
    reason: str | None = None


def list_visits(principal: Principal, *, cursor: str | None = None, limit: int = 50) -> Page[Visit]:
    entries = AccessEntry.objects.filter(subject=principal.person.public_id)
    principal.require(Ability.READ)
    page = newest_first(entries, by=("at", "pk"), cursor=cursor, limit=limit)
    return Page([_visit(entry) for entry in page.items], page.next_cursor)


def _visit(entry: AccessEntry) -> Visit:
    return Visit(
        actor=entry.actor,
        subject=entry.subject,
        action=entry.action,
        at=entry.at,
        records_returned=entry.records_returned,
        via=entry.via,
        impersonated=entry.impersonation_id is not None,
    )
