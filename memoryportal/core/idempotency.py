"""What the server and the offline fixture both ask of an idempotency key."""

from collections.abc import Mapping
from typing import NamedTuple

from memoryportal.core.canonical import canonical
from memoryportal.core.errors import Gone, Invalid
from memoryportal.core.limits import Label, checked


def body_of(fields: Mapping[str, object]) -> str:
    """What two requests under one key must share."""
    return canonical(fields)


def checked_key(key: str) -> str:
    if not key:  # The web server hands on a header that is not ASCII as an empty one.
        raise Invalid("Idempotency-Key: is empty or not ASCII; send 1 to 255 ASCII characters, such as a UUID.")
    return str(checked(Label, key, name="Idempotency-Key"))


class Identity(NamedTuple):
    """What makes two of one person's requests the same one. Clearing the namespace frees its keys."""

    namespace: str | None
    key: str


def require_same_body(first: object, now: object) -> None:
    if first != now:
        raise Invalid("Idempotency-Key: was used with another body; give each request its own.", code="key_reused")


def deleted_since() -> Gone:
    """The answer to a repeated write whose record can no longer be read."""
    return Gone("What this Idempotency-Key wrote has been deleted since, so it is not written again.", code="deleted")
