"""Leaves an operational event for each request, and usage and a charge for each that was accepted."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Self, TypeVar

from django.utils import timezone

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.core.errors import OnHold, Refusal
from memoryportal.db.batching import batched_transaction
from memoryportal.db.calls import call_sql, send_sql
from memoryportal.operations.models import NO_MODEL, Operation

T = TypeVar("T")


@dataclass
class Attempt:
    """What an operation learns about itself as it runs."""

    principal: Principal
    operation: Operation
    about: Person | None = None  # If not the principal's subject.
    scope: str | None = None
    namespace: str | None = None
    status: str = "ok"
    results: int = 0
    replayed: bool = False
    first_request_id: str | None = None  # Of the request whose answer a replay repeats.
    model: str = NO_MODEL
    started: float = field(default_factory=time.perf_counter)
    _meanwhile: list[Callable[[], object]] = field(default_factory=list, init=False)

    @property
    def request_id(self) -> str:
        return self.first_request_id or self.principal.request_id

    def event(self, *, refused: bool = False) -> dict[str, object]:
        """For a routine that records it itself. A key's request may be about nobody."""
        person = self.about or self.principal.subject
        return {
            "request_id": self.request_id,
            "organisation_id": self.principal.organisation.pk,
            "person": person.public_id if person else "",
            "consent": person.effective_consent if person else "not_applicable",
            "operation": self.operation,
            "scope": self.scope,
            "namespace": self.namespace,
            "status": self.status,
            "refused": refused,
            "replayed": self.replayed,
            "model": self.model,
            "at": timezone.now(),
            "latency_ms": (time.perf_counter() - self.started) * 1000,
        }

    def record_refusal(self, refusal: Refusal) -> None:
        if not refusal.is_recorded:
            self.status, self.first_request_id, refusal.is_recorded = refusal.code, None, True
            call_sql("operations_record", self.event(refused=True), 0)
            if isinstance(refusal, OnHold):
                log_access(
                    self.principal,
                    Action.DELETION_REFUSED,
                    records=0,
                    subject=self.about,
                    reason_id=None,
                    **refusal.attempt,
                )

    @contextmanager
    def refusals_recorded(self) -> Iterator[Self]:
        try:
            yield self
        except Refusal as refusal:
            self.record_refusal(refusal)
            raise

    @contextmanager
    def transaction(self) -> Iterator[Self]:
        """It commits together with its event. A refusal is rolled back, and leaves only the event."""
        with self.refusals_recorded(), batched_transaction(self._meanwhile):
            yield self
            send_sql("operations_record", self.event(), self.results)

    def while_committing(self, read: Callable[[], T]) -> Callable[[], T]:
        """For decoding an answer while the database waits for the disk. Call the result after the transaction."""
        answers: list[T] = []
        self._meanwhile.append(lambda: answers.append(read()))
        return answers.pop


def operation(principal: Principal, name: Operation, *, about: Person | None = None) -> AbstractContextManager[Attempt]:
    return Attempt(principal, name, about).transaction()
