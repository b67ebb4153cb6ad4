"""Keeps secrets out of metadata."""

import re
from typing import Any

_WORD_BY_CASE = re.compile(r"A?a+|A+(?!a)")
# Whole words of a key, so that access_token and apiKey match while max_tokens and secretary do not.
_SECRET_KEY = re.compile(
    r"\b(?:\w*(?:passwords?|passwd|passphrase|secrets?|token)|pwd|auth|authori[sz]ation|bearer|cookies?|credentials?"
    r"|(?:api|access|private) ?keys?)\b"
)


def redacted(value: Any) -> Any:
    if isinstance(value, list):
        return [redacted(item) for item in value]
    if isinstance(value, dict):
        return {key: "[redacted]" if _names_a_secret(key) else redacted(item) for key, item in value.items()}
    return value


def _names_a_secret(key: str) -> bool:
    cases = "".join("A" if letter.isupper() else "a" if letter.islower() else " " for letter in key)
    words = (key[slice(*found.span())] for found in _WORD_BY_CASE.finditer(cases))
    return _SECRET_KEY.search(" ".join(words).lower()) is not None
