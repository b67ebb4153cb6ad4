"""Keeps secrets out of metadata."""

from typing import Any

import regex

_WORD_OF_A_KEY = regex.compile(r"\p{Lu}?\p{Ll}+|\p{Lu}+(?!\p{Ll})")
# Whole words of a key, so that access_token and apiKey match while max_tokens and secretary do not.
_SECRET_KEY = regex.compile(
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
    return _SECRET_KEY.search(" ".join(_WORD_OF_A_KEY.findall(key)).lower()) is not None
