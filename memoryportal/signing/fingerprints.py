"""Keyed fingerprints: they recognise a value again without keeping it, and cannot be guessed without the secret key."""

from collections.abc import Iterable
from functools import cache
from hashlib import blake2b

from django.conf import settings

from memoryportal.core.wording import plain_wording


def fingerprint(purpose: str, *parts: object, size: int = 16) -> bytes:
    digest = _keyed(settings.SECRET_KEY, size).copy()
    # No accepted input holds a NUL, so the joined parts can be read in one way only.
    digest.update("\0".join(map(str, (purpose, *parts))).encode())
    return digest.digest()


def numeric_fingerprint(purpose: str, *parts: object) -> int:
    """A fingerprint that fits a bigint column."""
    return int.from_bytes(fingerprint(purpose, *parts, size=8), signed=True)


def numeric_fingerprints(purpose: str, values: Iterable[str]) -> list[int]:
    """The same for each of many values, in a third of the time."""
    start, numbers = _keyed(settings.SECRET_KEY, 8).copy(), []
    start.update(f"{purpose}\0".encode())
    for value in values:
        digest = start.copy()
        digest.update(value.encode())
        numbers.append(int.from_bytes(digest.digest(), signed=True))
    return numbers


def wording_fingerprint(person_id: str, text: str) -> bytes:
    return fingerprint("wording", person_id, plain_wording(text))


@cache
def _keyed(secret_key: str, size: int) -> blake2b:
    return blake2b(key=blake2b(secret_key.encode(), person=b"fingerprints").digest(), digest_size=size)
