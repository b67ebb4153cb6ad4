"""Leaves a principal's marks in the access log and the ledger."""

from collections.abc import Mapping

from django.utils import timezone
from pydantic_core import to_jsonable_python

from memoryportal.accounts.models import Credential, Organisation, Person
from memoryportal.accounts.principal import Principal
from memoryportal.audit.models import Action
from memoryportal.db.calls import send_sql
from memoryportal.ledger.entries import append
from memoryportal.ledger.models import EntryKind


def log_access(
    principal: Principal,
    action: Action,
    *,
    records: int = 0,
    subject: Person | None = None,
    reason_id: str | None = None,
    **details: object,
) -> None:
    """Call it before anything is shown: if the row cannot be written, the request fails."""
    send_sql("audit_log", log_entry(principal, action, subject=subject, reason_id=reason_id, **details), records)


def log_entry(
    principal: Principal,
    action: Action,
    *,
    subject: Person | None = None,
    reason_id: str | None = None,
    **details: object,
) -> dict[str, object]:
    """For a routine that writes the row itself. Details that are None are left out."""
    details.setdefault("ticket", principal.ticket)
    about, known = subject or principal.subject, {name: value for name, value in details.items() if value is not None}
    return {
        "organisation_id": principal.organisation.pk,
        "actor": principal.actor_id,
        "subject": about.public_id if about else None,
        "action": action,
        "at": timezone.now(),
        "via": principal.via,
        "reason_id": reason_id or principal.reason_id,
        "credential": principal.credential_id,
        "details": to_jsonable_python(known) if known else None,
    }


def log_for_organisation(principal: Principal, action: Action, *, records: int = 0, **details: object) -> None:
    """For an act that is about no one person."""
    send_sql("audit_log", log_entry(principal.about_nobody(), action, **details), records)  # type: ignore[arg-type]


def log_settings(principal: Principal, before: Mapping[str, object], after: Mapping[str, object]) -> None:
    names = [name for name in {**before, **after} if before.get(name) != after.get(name)]
    if changes := {name: [before.get(name), after.get(name)] for name in names}:
        log_for_organisation(principal, Action.SETTING, changes=changes)


def log_credential(
    principal: Principal, credential: Credential, *, revoked: bool = False, reason_id: str | None = None
) -> None:
    """A key is named. Other credentials' names can be a person's own words."""
    key = None if credential.person else credential.name
    details = {"revoked" if revoked else "made": credential.public_id, "kind": credential.kind, "key": key}
    details |= {"may_erase": "yes" if credential.may_erase else None}
    actor = principal if credential.person else principal.about_nobody()
    log_access(actor, Action.CREDENTIAL, records=0, subject=credential.person, reason_id=reason_id, **details)


def log_everywhere(action: Action, **details: object) -> None:
    """For what the operator does to the whole installation."""
    for organisation in Organisation.objects.all():
        log_for_organisation(Principal.operator_of(organisation), action, records=0, **details)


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
