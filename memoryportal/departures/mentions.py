"""Whether a text seems to name a person. A miss leaves their name behind, so a doubt counts as a mention."""

from collections.abc import Callable, Iterable

import regex

from memoryportal.core.wording import without_accents

SHORTEST_ID = 3  # A subject such as 7 would match half of all records.
_PARTICLES = {"van", "von", "der", "den", "de", "del", "della", "di", "da", "dos", "du", "la", "le", "el", "al", "bin"}
# Names that are everyday English words. They count with a capital, and at the start of a sentence only before a verb.
_WORDS = {
    *("will", "mark", "may", "bill", "grant", "pat", "sue", "rob", "chase", "page", "hope", "drew", "frank", "rich"),
    *("long", "young", "white", "black", "brown", "green", "king", "cook", "price", "best", "day", "case", "park"),
    *("do", "an", "so", "he", "to", "no", "can", "man", "art", "guy", "max", "rose", "bell", "wood", "hill", "west"),
}
_A_VERB_FOLLOWS = r"(?=['’]s|,|\s+(?:and|will|can|may|should|must|\w+ed|(?!this|his|its)\w+s)\b)"


def mention_finder(name: str, *, also: Iterable[str]) -> Callable[[str], bool]:
    parts = [part for part in regex.split(r"[\s,]+", without_accents(name)) if part]
    whole = {r"[\s,]+".join(map(regex.escape, order)) for order in (parts, parts[::-1]) if len(parts) > 1}
    patterns = [_as_a_word(f"(?i:{each})", name) for each in whole]
    ids = [each for each in map(without_accents, also) if len(each) >= SHORTEST_ID or not each.isascii()]
    halves = [half for part in parts for half in part.split("-")]
    patterns += filter(None, map(_pattern_of, {*halves, *ids}))
    found = regex.compile("|".join(patterns))
    return lambda text: bool(patterns and found.search(without_accents(text)))


def _pattern_of(part: str) -> str | None:
    bare, capitalised = part.rstrip(".").lower(), regex.escape(part.capitalize())
    if part.isascii() and (len(bare) < 2 or bare in _PARTICLES):
        return None
    if bare in _WORDS:
        return _as_a_word(rf"(?<!(?:^|[.!?:])\s*){capitalised}|{capitalised}{_A_VERB_FOLLOWS}", part)
    return _as_a_word(capitalised if part.isascii() and len(bare) == 2 else f"(?i:{regex.escape(part)})", part)


def _as_a_word(pattern: str, spelt: str) -> str:
    """Many scripts do not mark where a word ends, or add endings to a name."""
    return rf"(?<![^\W_])(?:{pattern})(?![^\W_])" if spelt.isascii() else pattern
