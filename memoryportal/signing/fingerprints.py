"""Keyed fingerprints: they recognise a value again without keeping it, and cannot be guessed without the secret key."""

from functools import cache
from hashlib import blake2b

from django.conf import settings

from memoryportal.core.wording import plain_wording


def fingerprint(purpose: str, *parts: object, size: int = 16) -> bytes:
    # No accepted input holds a NUL, so the joined parts can be read in one way only.
    message = "\0".join(map(str, (purpose, *parts))).encode()
    return blake2b(message, key=_hash_key(settings.SECRET_KEY), digest_size=size).digest()


def numeric_fingerprint(purpose: str, *parts: object) -> int:
    """A fingerprint that fits a bigint column."""
    return int.from_bytes(fingerprint(purpose, *parts, size=8), signed=True)


def wording_fingerprint(person_id: str, text: str) -> bytes:
    return fingerprint("wording", person_id, plain_wording(text))


@cache
def _hash_key(secret_key: str) -> bytes:
    return blake2b(secret_key.encode(), person=b"fingerprints").digest()
