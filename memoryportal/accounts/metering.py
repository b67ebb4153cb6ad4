"""Leaves an operational event for each request, and usage and a charge for each that was accepted."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.utils import timezone

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.errors import Refusal
from memoryportal.operations.models import NO_MODEL, Operation
from memoryportal.sql import call_sql


@dataclass
class Attempt:
    """What an operation learns about itself as it runs."""

    person: Person
    operation: Operation
    request_id: str
    scope: str | None = None
    namespace: str | None = None
    status: str = "ok"
    results: int = 0
    replayed: bool = False
    model: str = NO_MODEL
    started: float = field(default_factory=time.perf_counter)

    def record(self, *, refused: bool = False) -> None:
        person, spent_ms = self.person, (time.perf_counter() - self.started) * 1000
        what = [self.operation.value, self.scope, self.namespace, person.effective_consent, self.model]
        outcome = [spent_ms, timezone.now(), str(self.status), refused, self.replayed, self.results]
        call_sql("operations_record", self.request_id, person.organisation_id, person.public_id, *what, *outcome)

    def record_refusal(self, refusal: Refusal) -> None:
        if not refusal.is_recorded:
            self.status, refusal.is_recorded = refusal.code, True
            self.record(refused=True)


@contextmanager
def operation(principal: Principal, name: Operation, *, about: Person | None = None, **known: Any) -> Iterator[Attempt]:
    """One transaction, which commits together with its event. A refusal is rolled back and leaves only the event."""
    attempt = Attempt(about or principal.person, name, principal.request_id, **known)
    try:
        with transaction.atomic():
            yield attempt
            attempt.record()
    except Refusal as refusal:
        attempt.record_refusal(refusal)
        raise
