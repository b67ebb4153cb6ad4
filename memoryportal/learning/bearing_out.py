"""Whether a person's words say what a memory says, so that it may be shown as "You said". It does no I/O.

It goes by words and errs to one side: a true paraphrase that it cannot follow is kept all the same, as an inference.
"""

import re

import regex

from memoryportal.core.hints.lexicon import plain_words, words_in
from memoryportal.learning.built_in import is_a_question, is_a_supposition
from memoryportal.learning.sentences import own_sentences
from memoryportal.memories.terms import stems_of

# Within a group, one word may stand for another, as "Lives in Lisbon" does for "I have moved to Lisbon".
_ALIKE = [
    frozenset(group.split())
    for group in (
        "live lives living based reside resides home moved wohne wohnt lebe lebt vivo vive",
        "work works working job arbeite arbeitet trabajo trabaja",
        "like likes love loves enjoy enjoys prefer prefers favourite favorite",
        "own owns have has got bought",
        "called named name call heisse heisst llamo llama",
    )
]
_SAY_NOTHING = frozenset(
    """really just actually also still now currently honestly definitely totally btw hi hello hey oh well yes ok okay
    fyi m ve re do does don doesn user old year years""".split()  # noqa: SIM905
)
# They are too common to search by, but a memory that leaves one out says something else.
_NEVER_FREE = frozenset(("was", "were", "had", "will", "would", "did", "should", "could", "if", "war", "era", "fue"))
_THE_PERSON = frozenset(("he", "she", "they", "his", "her", "their"))  # In a memory; in their own words, someone else.
_DENIALS = frozenset("not t no never cannot dont nicht kein keine keinen nie nunca لا ليس لم لن".split())  # noqa: SIM905
_NAME_OR_NUMBER = re.compile(r"(?<=\S )[A-ZÀ-ÞА-ЯΑ-Ω]\w+|\w*\d\w*")
_NEW_CLAUSE = re.compile(
    r"(?:[,;:.!—]|\b(?:but|and|so|because)\b)\s*(?=(?:I|we|my|our|he|she|they|it|ich|yo)\b)", re.IGNORECASE
)
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\p{L}\p{M}\p{N}--\p{Han}]+", regex.V1)


def is_stated_by(text: str, turn: str, span: tuple[int, int]) -> bool:
    start, end = span
    around = [each for each in own_sentences(turn) if each.start < end and start < each.end]
    if not around or re.search(r"\w", turn[start : around[0].start] + turn[around[-1].end : end]):
        return False  # It is pasted, quoted or made up for a game.
    if [each.text for each in around] == [text]:
        return True
    quote, sentences = turn[start:end], " ".join(each.text for each in around)
    if quote.rstrip().endswith("?") or any(is_a_question(each.text) or is_a_supposition(each.text) for each in around):
        return False
    claims = [word for word in _claims(text) if word.lower() not in _THE_PERSON]
    clauses = [each for each in _NEW_CLAUSE.split(sentences) if any(_is_in(word, each, alike=False) for word in claims)]
    return (
        set(words_in(" ".join(_NAME_OR_NUMBER.findall(text)))) <= set(words_in(turn))
        and any(_is_in(word, quote, alike=False) for word in claims)
        and all(_is_in(word, " ".join(clauses)) for word in claims)
        and all(_leaves_nothing_out(text, clause) for clause in clauses)
    )


def shares_a_word(text: str, other: str) -> bool:
    return any(_is_in(word, other) for word in _claims(text))


def _leaves_nothing_out(text: str, clause: str) -> bool:
    """Up to the last word that it takes: "I used to", "I hate" and "my sister" all come before what they change."""
    said = _claims(clause)
    taken = [place for place, word in enumerate(said) if _is_in(word, text)]
    is_denied = not _DENIALS.isdisjoint(words_in(clause))
    return (
        taken == list(range(len(taken)))
        and not _THE_PERSON & {word.lower() for word in said[:1]}
        and is_denied != _DENIALS.isdisjoint(words_in(text))
    )


def _claims(text: str) -> list[str]:
    free = (plain_words("stop") | _SAY_NOTHING | _DENIALS) - _NEVER_FREE - _THE_PERSON
    return [word for word in _WORD.findall(text) if not free.issuperset(words_in(word) or [word])]


def _is_in(word: str, text: str, *, alike: bool = True) -> bool:
    words = {each.lower() for each in _WORD.findall(text)}
    stands_for_one = alike and any(not group.isdisjoint(words) and group.issuperset(words_in(word)) for group in _ALIKE)
    return word.lower() in words or stands_for_one or not set(stems_of(word)).isdisjoint(stems_of(text))
