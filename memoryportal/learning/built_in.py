"""The extractor that needs no model. It keeps a person's lasting statements about themselves, word for word.

It reads English. A sentence must speak in the first person, and not of the task in hand or of the chat itself.
"""

import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path

from memoryportal.core.hints.lexicon import plain_words
from memoryportal.learning.proposals import Proposal, Said
from memoryportal.learning.sentences import all_sentences, own_sentences

NAME = "extractor:built-in"
MOST_A_TURN = 8
_LONGEST = 400
_SOME_WORDS, _MANY_WORDS = 3, 6  # Apart from stop words.


_PHRASES = tomllib.loads(Path(__file__).with_name("phrases.toml").read_text(encoding="utf-8"))


def _any_of(name: str) -> re.Pattern[str]:
    phrases = re.split(r",\s+|\n", _PHRASES[name].strip())
    return re.compile(rf"\b(?:{'|'.join(phrases)})\b")


_SPELT_OUT = {
    r"\bi['’]?m\b": "i am",
    r"\bi['’]?ve\b": "i have",
    r"\bi['’]?d\b": "i would",
    r"\b(i|we)['’]ll\b": r"\1 will",
    r"\bwe['’]re\b": "we are",
    r"\bwe['’]ve\b": "we have",
    r"\bcan['’]?t\b": "can not",
    r"\b(do|does|did|is|was|have|has|are)n['’]?t\b": r"\1 not",
    r"’": "'",
}
_FILLERS = _any_of("fillers")
_FIRST_PERSON = _any_of("first_person")
_HEDGE = re.compile(r"\b(?:i (?:think|guess)|like i said|as i said|thanks to|thanks for asking)\b")
_OPENING = r"(?:(?:so|and|but|ok|okay|also|hey|hi|please|now|then|just)\W+)*"
_ASKS = re.compile(
    rf"{_OPENING}(?:what|how|why|where|which|who|whats|(?:can|could|would|should|is|am|are|do|does|did|will) "
    r"(?:i|you|we|it|my|our|the|this|that|there|a|an))\b"
)
_ORDERS = re.compile(
    rf"{_OPENING}(?:help|give|tell|show|write|make|explain|find|suggest|list|fix|add|put|let|lets|create|draft"
    r"|plan|do not|recommend|remind|check|look|take|send|use|keep|try|summari[sz]e|translate|rewrite"
    r"|ignore|say|store|save|record)\b"
)
_OF_FRIENDS = re.compile(r"keep|take|let me know|check|look")
_ASKS_AFTER_THE_OTHER = re.compile(r"(?!.*(?:can|could|would) you).*\byour?\b")
_STANDING = _any_of("standing")
_DISOWNS = _any_of("disowns")
_SUPPOSES = _any_of("supposes")
_OF_THE_CHAT = _any_of("of_the_chat")
_OF_THE_TASK = _any_of("of_the_task")
_LASTS = _any_of("lasts")
_A_PUZZLE = re.compile(
    r"probability|average speed|(?:twice|times) as (?:many|old|much)|\d.{0,200}how (?:many|old)\b", re.I
)
_SIGN_OF_CODE = re.compile(r"__|[`={}<>\[\]|\\]|\w\(|://")


def propose(turns: Iterable[Said]) -> Iterator[Proposal]:
    for said in turns:
        if not said.is_own or _A_PUZZLE.search(said.text) or _DISOWNS.search(_plain(said.text)):
            continue
        is_telling = _is_telling(said.text)
        kept = [each.text for each in own_sentences(said.text) if _is_lasting(each.text, is_telling=is_telling)]
        for sentence in list(dict.fromkeys(kept))[:MOST_A_TURN]:
            yield Proposal(text=sentence, derivation="stated", turn=said.turn, quote=sentence)


def _is_telling(message: str) -> bool:
    """Whether the writer talks at some length and asks for no help. Beside a task, most remarks are about the task."""
    sentences = [_plain(each.text) for each in all_sentences(message)]
    questions = [words for words in sentences if words.endswith("?") or _ASKS.match(words)]
    gives_an_order = any(_ORDERS.match(words) and not _OF_FRIENDS.match(words) for words in sentences)
    return len(sentences) > 1 and not gives_an_order and all(_ASKS_AFTER_THE_OTHER.match(each) for each in questions)


def _is_lasting(sentence: str, *, is_telling: bool) -> bool:
    if len(sentence) > _LONGEST or "?" in sentence or _SIGN_OF_CODE.search(sentence):
        return False
    words = _HEDGE.sub("", _plain(sentence))
    if _STANDING.search(words):
        return True
    if _ASKS.match(words) or _ORDERS.match(words) or _SUPPOSES.search(words) or not _FIRST_PERSON.search(words):
        return False
    is_passing, has_a_sign = bool(_OF_THE_CHAT.search(words) or _OF_THE_TASK.search(words)), bool(_LASTS.search(words))
    if not is_telling:
        return has_a_sign and not is_passing
    substance = len(set(re.findall(r"\w+", words)) - plain_words("stop"))
    return (has_a_sign or substance >= _SOME_WORDS) and (not is_passing or (has_a_sign and substance >= _MANY_WORDS))


def is_a_question(sentence: str) -> bool:
    return bool(_ASKS.match(_plain(sentence)))


def is_a_supposition(sentence: str) -> bool:
    return bool(_SUPPOSES.search(_plain(sentence)))


def _plain(sentence: str) -> str:
    words = sentence.lower()
    for short, whole in _SPELT_OUT.items():
        words = re.sub(short, whole, words)
    return " ".join(_FILLERS.sub("", words).split())
