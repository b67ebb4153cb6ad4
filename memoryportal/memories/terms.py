"""Splits a text or a cue into search terms. Changing the result means rebuilding every posting."""

import threading
import unicodedata
from collections.abc import Iterator

import regex
import Stemmer

# Scripts that put no space between words, or, as Korean does, none before a word's particles.
_UNSPACED = (
    r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
    r"&&[\p{L}\p{M}\p{Nl}]--\p{Inherited}]"
)
_TOKEN = regex.compile(
    rf"(?P<run>{_UNSPACED}+)|(?P<word>[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+)|\p{{Extended_Pictographic}}",
    regex.V1,
)
# Marks that people leave out when they type: accents, and Arabic and Hebrew vowels. Other scripts' marks are letters.
_OPTIONAL_MARKS = regex.compile(
    r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}])\p{Mn}+|[\p{Variation_Selector}\N{ARABIC TATWEEL}\N{SOFT HYPHEN}]"
)
_STANDS_ALONE = regex.compile(r"\p{Han}|^\p{Hangul}")
_SPELT_AS_A_NAME = regex.compile(r"\b[A-Z]{2,}\b|(?<=[a-z] )[A-Z][a-z]+\b")  # Works in IT; is called Will.
_ARABIC_ARTICLE = regex.compile(r"^(?:[وبكف]?ال|لل)(?=..)")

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


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.stemmer = Stemmer.Stemmer("english")  # It keeps state while it works.


_this_thread = _PerThread()


def terms_of(text: str) -> list[str]:
    """In order, with repeats. Stop words are dropped, unless spelt as a name or there is nothing else."""
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKC", text).casefold())
    tokens = list(_tokens(unicodedata.normalize("NFC", _OPTIONAL_MARKS.sub("", decomposed))))
    dropped = STOP_WORDS.difference(name.lower() for name in _SPELT_AS_A_NAME.findall(text))
    stems: list[str] = _this_thread.stemmer.stemWords([token for token in tokens if token not in dropped] or tokens)
    return stems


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
