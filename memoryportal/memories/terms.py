"""Splits a text or a cue into search terms, with no need to know its language.

A word gives its stem, by a stemmer chosen by script. Its first letters stand in for the stemmers that script cannot
choose, and a long word's last letters find the end of a compound. Changing the result means rebuilding every posting:
see index_rebuild.py.
"""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import regex
import Stemmer

# Scripts that put no space between words, or, as Korean does, none before a word's particles.
_UNSPACED = (
    r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
    r"&&[\p{L}\p{M}\p{Nl}]--\p{Inherited}]"
)
_TOKEN = regex.compile(
    rf"(?P<run>{_UNSPACED}+)|(?P<word>[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+(?:(?<=[a-z])(?:\+\+|#(?!\w)))?)"
    r"|\p{Extended_Pictographic}",
    regex.V1,
)
_ASCII_TOKEN = re.compile(r"[a-z0-9]+")  # What that comes to in plain ASCII, in a fifth of the time.
# Marks that people leave out when they type: accents, and Arabic and Hebrew vowels. Other scripts' marks are letters.
_OPTIONAL_MARKS = regex.compile(
    r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}])\p{Mn}+|[\p{Variation_Selector}\N{ARABIC TATWEEL}\N{SOFT HYPHEN}]"
)
_STANDS_ALONE = regex.compile(r"\p{Han}|^\p{Hangul}")
_SPELT_AS_A_NAME = re.compile(r"\b[A-Z]{2,}\b|(?<=[a-z] )[A-Z][a-z]+\b")  # Works in IT; is called Will.
_ARABIC_ARTICLE = regex.compile(r"^(?:[وبكف]?ال|لل)(?=..)")
# Each may also be a word's own first letter, so a word is kept with it and without.
_ARABIC_CLITICS = "وبلفك"
_HEBREW_CLITICS = "ובלכמשה"
_ARABIC_ENDINGS = regex.compile("(?<=...)(?:ها|ان|ات|ون|ين|يه|ه|ي|ا)$")  # Snowball's for Arabic also cuts into roots.
_GERMAN_ENDING = re.compile("(?<=....)(?:en|[ens])$")
# Käse, Wagen, Wein, Haus and Ball are too short to lose an ending alone, but lose it at the end of a compound.
_SHORT_LAST_PART = re.compile("[a-z]{3,}?([a-z]{3}e(?=n?$)|[a-z]{2}(?:ll|[^e]n|[aiou]s)$)")
# What a word's other forms have for the vowel before its last к or ц: й after a vowel, ь after л, or else nothing.
_FLEETING_VOWELS = {
    regex.compile(f"(?<={before})[ео](?=[кц]$)"): in_its_place
    for before, in_its_place in (("[аеоу]", "й"), ("[аеиоуыя]л(?=е)", "ь"), ("[аеиоуыэюя][^аеиоуыэюя]{1,3}", ""))
}
_HYPHENATED = re.compile(r"(?<![\w-])([a-z]{1,20})-([a-z]{2,20})(?![\w-])", re.IGNORECASE)
_WITH_UMLAUT = regex.compile(r"\b\p{Latin}{0,40}?[äöü]\p{Latin}{0,40}")
_UMLAUTS_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
# What is typed for a letter that has no accent to drop, and for another script's digits.
_AS_TYPED: dict[int, str | int] = {
    **str.maketrans("ёıłøđðħةىیک", "еiloddhهييك"),
    **str.maketrans({"æ": "ae", "œ": "oe"}),
    **{ord(zero) + digit: str(digit) for zero in "\u0660\u06f0\u0966" for digit in range(10)},
}
_SCRIPTS = {"russian": ("\u0400", "\u052f"), "greek": ("\u0370", "\u03ff"), "hindi": ("\u0900", "\u097f")}
_ARABIC = "\u0600", "\u06ff"
_HEAD, _SHORTEST_TAIL, _LONGEST_TAIL = 4, 4, 6  # Letters.
_OF_A_GUESS = 0.3  # The weight of a compound's end, and of another spelling.

STOP_WORDS = frozenset(
    """
    a about above after again against all am an and any are as at be because been before being below between both
    but by can did do does doing don down during each few for from further had has have having he her here hers
    herself him himself his how i if in into is it its itself just me more most my myself no nor not now of off on
    once only or other our ours ourselves out over own s same she should so some such t than that the their theirs
    them themselves then there these they this those through to too under until up very was we were what when where
    which while who whom why will with you your yours yourself yourselves
    """.split()  # noqa: SIM905
)


class Counted(NamedTuple):
    terms: Counter[str]
    length: int  # In words.


class _PerThread(threading.local):
    """A stemmer keeps state. With a cache, it would also keep people's words."""

    def __init__(self) -> None:
        self.stemmers = {name: Stemmer.Stemmer(name, 0) for name in ("english", *_SCRIPTS)}


_this_thread = _PerThread()


def count_terms(text: str) -> Counted:
    words, terms = words_of(text), []
    for word, stem in _readings(text, words):
        terms += [stem, *_head(word)]
        if len(end := _end_of(stem)) > _LONGEST_TAIL:
            lengths = range(_SHORTEST_TAIL, _LONGEST_TAIL + 1)
            terms += [f"-{end[-letters:]}" for letters in lengths if letters == _LONGEST_TAIL or len(end) > letters + 2]
        if last_part := _SHORT_LAST_PART.match(word):
            terms.append(f"-{last_part[1]}")
    return Counted(Counter(terms), len(words))


def weigh_terms(cue: str) -> dict[str, float]:
    """In the order of the cue's words. Another spelling counts for little, since a text has both, or neither."""
    words, weights = words_of(cue), dict[str, float]()
    for place, (word, stem) in enumerate(_readings(cue, words)):
        for term in (stem, *_head(word)):
            weights.setdefault(term, 1.0 if place < len(words) else _OF_A_GUESS)
        if len(end := _end_of(stem)) >= _SHORTEST_TAIL:
            weights[f"-{end[-_LONGEST_TAIL:]}"] = _OF_A_GUESS
    return weights


def is_whole_word(term: str) -> bool:
    return "-" not in term


def stems_of(text: str) -> list[str]:
    """Of each of its words, and then of their other spellings."""
    return [stem for _, stem in _readings(text, words_of(text))]


def former_terms(cue: str) -> list[str]:
    """As release 0.1.0 indexed a text. They find what the rebuild has not reached yet."""
    return list(_this_thread.stemmers["english"].stemWords([word.rstrip("+#") for word in words_of(cue)]))


def words_of(text: str) -> list[str]:
    """In order, with repeats. Stop words are dropped, unless spelt as a name or there is nothing else."""
    folded = _folded(text)
    tokens = _ASCII_TOKEN.findall(folded) if is_plain_ascii(folded) else list(_tokens(folded))
    names = [name.lower() for name in _SPELT_AS_A_NAME.findall(text)]
    dropped = STOP_WORDS if STOP_WORDS.isdisjoint(names) else STOP_WORDS.difference(names)
    return [token for token in tokens if token not in dropped] or tokens


def closed_up(word: str) -> str:
    """As the index also reads a word with one hyphen."""
    return _HYPHENATED.sub(r"\1\2", word)


def is_plain_ascii(text: str) -> bool:
    """With no sign that can end a word, as in C++ and C#."""
    return text.isascii() and "#" not in text and "++" not in text


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKC", text).casefold())
    return unicodedata.normalize("NFC", _OPTIONAL_MARKS.sub("", decomposed))


def _readings(text: str, words: list[str]) -> Iterator[tuple[str, str]]:
    """Each word with its stem. Köln also reads as Koeln, وقهوة as قهوة, e-mail as email, and Notepad++ as Notepad."""
    others = [bare for word in words if word[-1] in "+#" and len(bare := word.rstrip("+#")) > 1]
    if "-" in text:
        others += map("".join, _HYPHENATED.findall(_folded(text)))
    if not text.isascii():
        words = [word.translate(_AS_TYPED) for word in words]
        others += [word[1:] for word in words if word[0] in _ARABIC_CLITICS + _HEBREW_CLITICS and len(word) > 3]
        with_umlauts = _WITH_UMLAUT.findall(unicodedata.normalize("NFC", text).casefold())
        others += [_folded(word.translate(_UMLAUTS_SPELT_OUT)) for word in with_umlauts]
    return ((word, _stem(word)) for word in (*words, *others))


def _stem(word: str) -> str:
    language = "english"
    if not word.isascii():
        if _ARABIC[0] <= word[0] <= _ARABIC[1]:
            return _ARABIC_ENDINGS.sub("", _ARABIC_ENDINGS.sub("", word))
        language = next((name for name, (low, high) in _SCRIPTS.items() if low <= word[0] <= high), language)
    stem = _this_thread.stemmers[language].stemWord(word) or word
    return _without_fleeting_vowel(stem) if language == "russian" else stem


def _without_fleeting_vowel(stem: str) -> str:
    """Snowball tells кошек from кошка, палец from пальцы and копеек from копейка."""
    for vowel, in_its_place in _FLEETING_VOWELS.items():
        stem = vowel.sub(in_its_place, stem)
    return stem


def _head(word: str) -> list[str]:
    return [f"{word[:_HEAD]}-"] if len(word) >= _HEAD and word[0].isalpha() else []


def _end_of(stem: str) -> str:
    """What the end of a compound has in common with its last part alone. Empty for what forms no compounds."""
    if not (stem.isascii() and stem.isalpha()):
        return ""
    return _GERMAN_ENDING.sub("", stem) if stem[-1] in "ens" else stem


def _tokens(text: str) -> Iterator[str]:
    for match in _TOKEN.finditer(text):
        run = match["run"]
        if run is None:
            yield _ARABIC_ARTICLE.sub("", match[0])
        elif len(run) == 1:
            yield run
        else:
            yield from (run[start : start + 2] for start in range(len(run) - 1))
            yield from _STANDS_ALONE.findall(run)
