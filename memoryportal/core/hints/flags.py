"""A record's flags. They are hints, so a page says "may be"."""

from enum import StrEnum

from memoryportal.core.hints.lexicon import lexicon, words_in
from memoryportal.core.hints.secrets import CUES, has_secret


class Flag(StrEnum):
    SECRET = "secret"
    HEALTH = "health"
    MONEY = "money"
    RELIGION = "religion"
    POLITICS = "politics"
    SEXUALITY = "sexuality"
    LEGAL = "legal"


def flags_of(text: str) -> list[Flag]:
    """Every record that is listed or recalled passes through here, so one scan finds both topics and secrets' cues."""
    labels = {found.label for found in lexicon("flags", "secrets").find(words_in(text))}
    if has_secret(text, has_cue=not labels.isdisjoint(CUES)):
        labels.add(Flag.SECRET)
    return [flag for flag in Flag if flag in labels] if labels else []
