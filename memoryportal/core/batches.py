"""Each record of a batch is a write of its own, in order, so one that is refused does not stop the others."""

import hashlib
from collections.abc import Callable
from typing import TypeVar

from memoryportal.core.drafts import Batch, Draft
from memoryportal.core.errors import Refusal

T = TypeVar("T")


def write_each(batch: Batch, idempotency_key: str | None, write: Callable[[Draft, str | None], T]) -> list[T | Refusal]:
    results: list[T | Refusal] = []
    for place, draft in enumerate(batch.records):
        key = idempotency_key and hashlib.sha256(f"batch {place} {idempotency_key}".encode()).hexdigest()
        try:
            results.append(write(draft, key))
        except Refusal as refusal:
            results.append(refusal)
    return results
