"""Leaves a principal's marks in the access log, the operational record and the ledger."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.audit.models import AccessEntry, Action
from memoryportal.errors import Refusal
from memoryportal.ledger.entries import append
from memoryportal.ledger.models import EntryKind
from memoryportal.operations.models import Event, Operation


@dataclass
class Attempt:
    """What an operation learns about itself as it runs."""

    scope: str | None = None
    namespace: str | None = None
    status: str = "ok"


def log_access(
    principal: Principal,
    action: Action,
    *,
    records: int = 0,
    subject: Person | None = None,
    reason_id: str | None = None,
) -> None:
    """Call it before anything is shown: if the row cannot be written, the request fails."""
    AccessEntry.objects.create(
        organisation_id=principal.organisation.pk,
        actor=principal.actor_id,
        subject=(subject or principal.person).public_id,
        action=action,
        at=timezone.now(),
        records_returned=records,
        via=principal.via,
        reason_id=reason_id or principal.reason_id,
    )


def log_if_staff(principal: Principal) -> None:
    """For what shows no memory, such as a receipt: a person's own look needs no row, but a look by staff does."""
    if principal.impersonation:
        log_access(principal, Action.VIEW)


def add_to_ledger(kind: EntryKind, person: Person, *, entry_id: str | None = None, **facts: object) -> None:
    """For a change that a restore must not undo."""
    who = {"organisation": person.organisation.slug, "person": person.public_id}
    append(kind, {**who, "subject_key": bytes(person.subject_key).hex(), **facts}, entry_id=entry_id)


@contextmanager
def operation(
    principal: Principal, name: Operation, *, scope: str | None = None, namespace: str | None = None
) -> Iterator[Attempt]:
    """One transaction, which commits together with its event. A refusal is rolled back and leaves only the event."""
    person, attempt, started = principal.person, Attempt(scope, namespace), time.perf_counter()

    def record(status: str) -> None:
        Event.objects.create(
            request_id=principal.request_id,
            organisation_id=principal.organisation.pk,
            person=person.public_id,
            operation=name,
            scope=attempt.scope,
            namespace=attempt.namespace,
            status=status,
            consent=person.effective_consent,
            latency_ms=round((time.perf_counter() - started) * 1000, 2),
            at=timezone.now(),
        )

    try:
        with transaction.atomic():
            yield attempt
            record(attempt.status)
    except Refusal as refusal:
        record(refusal.code)
        raise
