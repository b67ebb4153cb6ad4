"""Decides what may be kept of a proposal. It trusts nothing that an extractor says, and does no I/O.

The organisation's policy, the guard and pinned versions are the write rules', which come after it.
"""

import re
from collections.abc import Collection, Mapping
from enum import StrEnum
from typing import NamedTuple

from memoryportal.core.hints.flags import Flag, flags_of
from memoryportal.core.hints.secrets import secrets_in
from memoryportal.learning.bearing_out import is_stated_by
from memoryportal.learning.proposals import Proposal, Said

NAME = "gate:1"
_LONGEST_QUOTE = 8_000
_MARKS = "\"'“”„‟‘’‚‛«»‹›`´"


class Rejection(StrEnum):
    QUOTE_NOT_FOUND = "quote_not_found"
    NOT_THEIR_WORDS = "not_their_words"
    REFUSED_BY_POLICY = "refused_by_policy"
    SUPPRESSED = "suppressed"
    PINNED = "pinned"
    MALFORMED = "malformed"


class Admitted(NamedTuple):
    text: str
    derivation: str
    turn: int
    span: tuple[int, int]
    replaces: str | None


def judge(proposal: Proposal | None, turns: Mapping[int, Said], shown: Collection[str]) -> Admitted | Rejection:
    """`turns` and the records in `shown` are all that the extractor was given."""
    if proposal is None:
        return Rejection.MALFORMED
    said = turns.get(proposal.turn)
    span = said and span_of(proposal.quote, said.text)
    if not (said and span):
        return Rejection.QUOTE_NOT_FOUND
    if not said.is_own:
        return Rejection.NOT_THEIR_WORDS
    text = proposal.text.strip()
    if Flag.SECRET in flags_of(text) or any(secret in text for secret in secrets_in(said.text)):
        return Rejection.REFUSED_BY_POLICY
    is_stated = proposal.derivation == "stated" and is_stated_by(text, said.text, span)
    replaces = proposal.replaces if proposal.replaces in shown else None
    return Admitted(text, "stated" if is_stated else "inferred", said.turn, span, replaces)


def span_of(quote: str, text: str) -> tuple[int, int] | None:
    """Where its whole words stand, whatever their case, spacing and kind of quotation mark."""
    bare = quote.strip()
    if len(bare) > _LONGEST_QUOTE or not re.search(r"\w", bare):
        return None
    for words in (bare, bare.strip(_MARKS).strip()):
        letters = (r"\s*" if each.isspace() else _any_form(each) for each in " ".join(words.split()))
        # Scripts that put no space between words have no word's edge to keep to.
        if found := re.search(rf"(?<![a-z0-9]){''.join(letters)}(?![a-z0-9])", text, re.IGNORECASE):
            return found.span()
    return None


def _any_form(letter: str) -> str:
    return f"[{_MARKS}]" if letter in _MARKS else re.escape(letter)
