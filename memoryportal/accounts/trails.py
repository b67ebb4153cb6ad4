"""Leaves a principal's marks in the access log and the ledger."""

from django.utils import timezone

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.audit.models import Action
from memoryportal.db.batching import send_sql
from memoryportal.ledger.entries import append
from memoryportal.ledger.models import EntryKind


def log_access(
    principal: Principal,
    action: Action,
    *,
    records: int = 0,
    subject: Person | None = None,
    reason_id: str | None = None,
) -> None:
    """Call it before anything is shown: if the row cannot be written, the request fails."""
    send_sql("audit_log", log_entry(principal, action, subject=subject, reason_id=reason_id), records)


def log_entry(
    principal: Principal, action: Action, *, subject: Person | None = None, reason_id: str | None = None
) -> dict[str, object]:
    """For a routine that writes the row itself."""
    return {
        "organisation_id": principal.organisation.pk,
        "actor": principal.actor_id,
        "subject": (subject or principal.person).public_id,
        "action": action,
        "at": timezone.now(),
        "via": principal.via,
        "reason_id": reason_id or principal.reason_id,
    }


def log_if_staff(principal: Principal) -> None:
    """For what shows no memory, such as a receipt: a person's own look needs no row, but a look by staff does."""
    if principal.impersonation:
        log_access(principal, Action.VIEW)


def add_to_ledger(kind: EntryKind, person: Person, *, entry_id: str | None = None, **facts: object) -> None:
    """For a change that a restore must not undo."""
    append(kind, {**as_the_ledger_knows(person), **facts}, entry_id=entry_id)


def as_the_ledger_knows(person: Person) -> dict[str, str]:
    return {
        "organisation": person.organisation.slug,
        "person": person.public_id,
        "subject_key": person.subject_key.hex(),
    }
