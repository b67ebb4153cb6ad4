"""Lets a write or a recall be sent again without being done, or charged, again."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone
from pydantic import BaseModel

from memoryportal.accounts.metering import Attempt
from memoryportal.accounts.models import Person
from memoryportal.errors import Invalid
from memoryportal.fingerprints import fingerprint
from memoryportal.limits import Label, checked
from memoryportal.memories.models import IdempotencyKey
from memoryportal.sql import run_sql

KEY_LIFE = timedelta(days=7)


@dataclass(frozen=True)
class Claim:
    """The right to answer under a key, held until the transaction ends."""

    attempt: Attempt
    key: bytes
    body: bytes
    first_answer: Any

    def keep(self, answer: Any) -> None:
        attempt, person = self.attempt, self.attempt.person
        row = IdempotencyKey(
            organisation_id=person.organisation_id,
            person=person,
            fingerprint=self.key,
            body=self.body,
            namespace=_namespace_of(person, attempt.namespace),
            request_id=attempt.request_id,
            answer=answer,
            at=timezone.now(),
        )
        renewed = ["body", "namespace", "request_id", "answer", "at"]  # A key past its life may still have a row.
        IdempotencyKey.unscoped.bulk_create([row], update_conflicts=True, unique_fields=["pk"], update_fields=renewed)


def claim(attempt: Attempt, key: str | None, request: BaseModel) -> Claim | None:
    """Waits for any request that holds the same key. If that one was answered, the attempt becomes its replay."""
    if key is None:
        return None
    person = attempt.person
    mark = fingerprint("idempotency", person.public_id, attempt.namespace, checked(Label, key, name="Idempotency-Key"))
    body = fingerprint(
        "body", mark.hex(), attempt.operation, json.dumps(request.model_dump(mode="json"), sort_keys=True)
    )
    run_sql("SELECT pg_advisory_xact_lock(%(key)s)", {"key": int.from_bytes(mark[:8], signed=True)})
    first = IdempotencyKey.objects.of(person).filter(fingerprint=mark, at__gt=timezone.now() - KEY_LIFE).first()
    if first is None:
        return Claim(attempt, mark, body, None)
    if bytes(first.body) != body:
        raise Invalid("Idempotency-Key: was used with another body; give each request its own.", code="key_reused")
    attempt.replayed, attempt.request_id = True, first.request_id
    return Claim(attempt, mark, body, first.answer)


def drop_keys_of(person: Person, namespace: str) -> None:
    IdempotencyKey.objects.of(person).filter(namespace=_namespace_of(person, namespace)).delete()


def drop_old_keys(now: datetime) -> None:
    IdempotencyKey.unscoped.filter(at__lte=now - KEY_LIFE).delete()


def _namespace_of(person: Person, namespace: str | None) -> bytes:
    return fingerprint("namespace", person.public_id, namespace)
