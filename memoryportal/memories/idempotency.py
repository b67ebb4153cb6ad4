"""Lets a write or a recall be sent again without being done, or charged, again."""

import json
from datetime import datetime, timedelta
from typing import Any, Self

from django.utils import timezone
from pydantic import BaseModel

from memoryportal.accounts.models import Person
from memoryportal.core.idempotency import Identity, body_of, checked_key, require_same_body
from memoryportal.db.calls import as_bytea, ask_sql, send_sql
from memoryportal.memories.models import IdempotencyKey
from memoryportal.metering.attempts import Attempt
from memoryportal.signing.fingerprints import fingerprint

KEY_LIFE = timedelta(days=7)


class Claim:
    """A request's idempotency key, with its body and namespace, as fingerprints."""

    def __init__(self, attempt: Attempt, key: str, request: BaseModel) -> None:
        self._attempt, self._person, self._request = attempt, attempt.principal.person, request
        self._identity = Identity(attempt.namespace, checked_key(key))
        self._key = fingerprint("idempotency", self._person.public_id, *self._identity)

    def _body(self) -> bytes:
        """A new write needs it last, and so works it out while the database is busy."""
        body = body_of(self._request.model_dump(mode="json"))
        return fingerprint("body", self._key.hex(), self._attempt.operation, body)

    def taken(self) -> Self:
        """Holds the key until the transaction ends, and asks for its row, which `first_answer` reads."""
        self._kept = ask_sql("memories_claim", self._key, timezone.now() - KEY_LIFE)
        return self

    def first_answer(self) -> Any:
        """If the key has been answered, the attempt becomes a replay."""
        for kept in self._kept():
            require_same_body(kept.body, self._body())
            self._attempt.replayed, self._attempt.first_request_id = True, kept.request_id
            return json.loads(kept.answer)
        return None

    def keep(self, answer: dict[str, Any]) -> None:
        send_sql("memories_keep_answer", self.row(), answer)

    def row(self) -> dict[str, object]:
        return {
            "organisation_id": self._person.organisation_id,
            "person_id": self._person.pk,
            "fingerprint": as_bytea(self._key),
            "body": as_bytea(self._body()),
            "namespace": as_bytea(namespace_mark(self._person, self._identity.namespace)),
            "request_id": self._attempt.request_id,
            "at": timezone.now(),
        }


def drop_keys_of(person: Person, namespace: str) -> None:
    drop_keys_marked(person, namespace_mark(person, namespace))


def drop_keys_marked(person: Person, mark: bytes) -> None:
    IdempotencyKey.objects.of(person).filter(namespace=mark).delete()


def drop_old_keys(now: datetime) -> None:
    IdempotencyKey.objects.for_housekeeping().filter(at__lte=now - KEY_LIFE).delete()


def namespace_mark(person: Person, namespace: str | None) -> bytes:
    return fingerprint("namespace", person.public_id, namespace)
