"""What a search matches: each of its words, and each phrase in quotation marks, somewhere in a record's own text."""

import re
import unicodedata
from collections import defaultdict
from functools import cache

from django.db.models import Exists, OuterRef, Q

from memoryportal.memories.models import Posting
from memoryportal.memories.search_index import term_id
from memoryportal.memories.terms import terms_of

_MOST_INDEXED_TERMS = 8
_PHRASE_OR_WORD = re.compile(r'["“„«»]([^"“”„«»]+)["“”«»]|\S+')
_AROUND_A_WORD = "\"'“”„‘’«»()[]?!¿¡.,;:؟،؛…"  # Not + or #, since "C++" must not find everything about C.
_APOSTROPHES = "'’‘ʼ`´"
_ACCENTS = "\u0300-\u036f"


def matching_words(search: str) -> Q:
    """A word must begin a word of the text, whatever its accents, or be in the index, which knows stems."""
    matches = Q()
    for phrase, word in dict.fromkeys((found[1], found[0]) for found in _PHRASE_OR_WORD.finditer(search)):
        if phrase and phrase.strip():
            matches &= _as_typed(phrase.strip(_AROUND_A_WORD + " ") or phrase.strip())
        else:
            bare = word.strip(_AROUND_A_WORD) or word
            matches &= _as_typed(bare) | _indexed(bare)
    return matches


def _as_typed(words: str) -> Q:
    letters = unicodedata.normalize("NFC", " ".join(words.split()))
    first = _plain(letters[0])
    start = "(^|[^[:alnum:]])" if first.isascii() and first.isalnum() else ""  # Many scripts mark no word's beginning.
    return Q(text__iregex=start + "".join(map(_any_spelling, letters)))


def _any_spelling(letter: str) -> str:
    if letter in _APOSTROPHES:
        return f"[{_APOSTROPHES}]"
    if spellings := _accented().get(_plain(letter).lower()):
        return f"[{spellings}][{_ACCENTS}]*"
    return "[[:space:]\u00a0]+" if letter == " " else re.escape(letter)


def _plain(letter: str) -> str:
    return unicodedata.normalize("NFD", letter)[0]


@cache
def _accented() -> dict[str, str]:
    """Each Latin letter, with all its accented forms."""
    forms: dict[str, str] = defaultdict(str)
    for letter in map(chr, (*range(0x41, 0x250), *range(0x1E00, 0x1F00))):
        if _plain(letter).isascii() and letter.isalpha():
            forms[_plain(letter).lower()] += letter
    return dict(forms)


def _indexed(word: str) -> Q:
    terms = set(terms_of(word))
    if not word.isalnum() or len(terms) > _MOST_INDEXED_TERMS:
        return Q()
    return Q(*(Exists(Posting.objects.filter(version_id=OuterRef("pk"), term=term_id(term))) for term in terms))
