"""Whether a person's words say what a memory says, so that it may be shown as "You said". It does no I/O.

It goes by words and errs to one side: a true paraphrase that it cannot follow is kept all the same, as an inference.
"""

import re

from memoryportal.core.hints.lexicon import plain_words, words_in
from memoryportal.learning.built_in import is_a_question, is_a_supposition
from memoryportal.learning.sentences import own_sentences
from memoryportal.memories.terms import count_terms

# What turns "I'm in Lisbon now" into "Lives in Lisbon", and claims nothing of its own.
_FRAMING = frozenset(
    """live lives living based resides home work works working job own owns use uses called named name prefer prefers
    want wants like likes old year years time city wohnt lebt heisst arbeitet vive llama trabaja""".split()  # noqa: SIM905
)
_DENIALS = frozenset("not t no never cannot dont nicht kein keine keinen nie nunca لا ليس لم لن".split())  # noqa: SIM905
_SOMEONE_ELSE = re.compile(
    r"\b(?:(?:my|our)\s+(?:\w+\s+)?(sister|brother|mother|mum|mom|father|dad|wife|husband|partner|son|daughter|friend"
    r"|colleague|boss|neighbou?r|cousin|aunt|uncle|parents|client|customer|character)|(he|she|they))\b",
    re.IGNORECASE,
)
_NAME_OR_NUMBER = re.compile(r"(?<=\S )[A-ZÀ-ÞА-ЯΑ-Ω]\w+|\w*\d\w*")
_FIRST_PERSON = re.compile(r"\b(?:I|we)\b", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[,;:]|\b(?:but|and|so|because)\b|$")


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
    clause = _clause_of(turn, max(start, around[0].start), end, around[0].start)
    return (
        set(words_in(" ".join(_NAME_OR_NUMBER.findall(text)))) <= set(words_in(turn))
        and _has_only_words_of(text, sentences)
        and not _terms(text).isdisjoint(_terms(quote))
        and _DENIALS.isdisjoint(words_in(text)) == _DENIALS.isdisjoint(words_in(clause))
        and not _is_of_someone_else(text, clause)
    )


def _clause_of(turn: str, start: int, end: int, sentence_start: int) -> str:
    """The quote, with what it leaves out of its own clause: "I do not" before "eat fish"."""
    breaks = [found.end() for found in _CLAUSE_END.finditer(turn, sentence_start, start) if found[0]]
    return turn[max(breaks, default=sentence_start) : end]


def _has_only_words_of(text: str, sentences: str) -> bool:
    said, free = _terms(sentences), plain_words("stop") | _FRAMING | _DENIALS
    claims = [word for word in re.findall(r"[^\W_]+", text) if not free.issuperset(words_in(word))]
    return all(not said.isdisjoint(_terms(word)) for word in claims)


def _is_of_someone_else(text: str, clause: str) -> bool:
    found = _SOMEONE_ELSE.search(clause)
    if found is None or _FIRST_PERSON.search(clause):
        return False
    return found[2] is not None or _terms(found[1]).isdisjoint(_terms(text))


def _terms(text: str) -> set[str]:
    return {term for term in count_terms(text).terms if not term.startswith("-")}
