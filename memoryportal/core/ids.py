"""Public ids: a prefix and 96 random bits, so that an id says nothing about order, time or owner."""

import base64
import re
import secrets

_SHAPE = re.compile(r"[a-z]{3}_[0-9a-f]{24}")


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"


def is_id(candidate: str) -> bool:
    """Whether a string from outside is worth looking up. One that is not may hold bytes that the database refuses."""
    return _SHAPE.fullmatch(candidate) is not None


def ids_in(text: str, *prefixes: str) -> list[str]:
    """The ids with these prefixes in a pasted link or sentence."""
    return [found for found in _SHAPE.findall(text) if found[:3] in prefixes]


def new_secret() -> str:
    """For signing calls, as Standard Webhooks specifies."""
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
