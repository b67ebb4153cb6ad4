"""What the server and the offline fixture both ask of an idempotency key."""

from memoryportal.core.errors import Invalid
from memoryportal.core.limits import Label, checked


def checked_key(key: str) -> str:
    return str(checked(Label, key, name="Idempotency-Key"))


def require_same_body(first: object, now: object) -> None:
    if first != now:
        raise Invalid("Idempotency-Key: was used with another body; give each request its own.", code="key_reused")
