"""What a search matches: each of its words, and each phrase in quotation marks, somewhere in a record's own text."""

import re
import unicodedata
from collections import defaultdict
from functools import cache

from django.db.models import BigIntegerField, BooleanField, Func, Q, Value

from memoryportal.memories.search_index import term_ids
from memoryportal.memories.terms import closed_up, stems_of, words_of

_MOST_INDEXED_TERMS = 8
_PHRASE_OR_WORD = re.compile(r'["“„«»]([^"“”„«»]+)["“”«»]|\S+')
_AROUND_A_WORD = "\"'“”„‘’«»()[]?!¿¡.,;:؟،؛…"  # Not + or #, since "C++" must not find everything about C.
_APOSTROPHES = "'’‘ʼ`´"
_SHORTEST_ROOT = 4
_ENDINGS = {
    "de": "ern|em|en|er|es|st|e|n|s|t",
    "es": "iendo|amos|emos|imos|ando|aba|ado|ido|ar|er|ir|an|en|as|es|os|a|e|o|ó",
}
_PLAINLY_GERMAN = 1  # Ten times as common as in English. Less would let "sport" find "passport".
_ONE_SOUND = {"ss": "ß", "ß": "ss", "ae": "ä", "oe": "ö", "ue": "ü"}
_ACCENTS = "\u0300-\u036f"


def matching_words(search: str) -> Q:
    """A word must begin a word of the text, whatever its accents, or be in the index, which knows stems."""
    matches = Q()
    for phrase, word in dict.fromkeys((found[1], found[0]) for found in _PHRASE_OR_WORD.finditer(search)):
        if phrase and phrase.strip():
            matches &= _as_typed(phrase.strip(_AROUND_A_WORD + " ") or phrase.strip())
        else:
            bare = word.strip(_AROUND_A_WORD) or word
            matches &= _as_typed(bare) | _indexed(closed_up(bare)) | _inflected(bare)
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
    """A word in a script without spaces is several terms, and needs them all. Any other may have several spellings."""
    stems = set(stems_of(word))
    if not word.isalnum() or len(stems) > _MOST_INDEXED_TERMS:
        return Q()
    terms = (Value(term, BigIntegerField()) for term in term_ids(stems))
    found = (Func("pk", term, function="memories_text_has", output_field=BooleanField()) for term in terms)
    return Q(*found, _connector=Q.OR if len(words_of(word)) == 1 else Q.AND)


def _inflected(word: str) -> Q:
    """A German or Spanish word with another ending, or a German one at the end of a compound.

    Recall finds these by a word's first letters. That would match too much here, where people delete what they find.
    """
    plain = "".join(map(_plain, unicodedata.normalize("NFC", word).lower()))
    if not (plain.isalpha() and plain.replace("ß", "s").isascii() and len(plain) >= _SHORTEST_ROOT):
        return Q()
    found = Q()
    for language, endings in _ENDINGS.items():
        if (lead := _lead_over_english(word, language)) <= 0:
            continue
        root = re.sub(f"(?<=.{{{_SHORTEST_ROOT - (language == 'es')}}})(?:{endings})$", "", plain)
        found |= _followed_by(endings, root, after="(^|[^[:alnum:]])")
        if language == "de" and lead >= _PLAINLY_GERMAN:  # The root of Rente would also end "current".
            last_part = plain if _lead_over_english(root, language) < 0 else root
            found |= _followed_by(endings, last_part, after="[[:alpha:]]{3}")
    return found


def _followed_by(endings: str, root: str, *, after: str) -> Q:
    spelt = "".join(map(_either_spelling, re.findall(f"{'|'.join(_ONE_SOUND)}|.", root)))
    return Q(text__iregex=f"{after}{spelt}({endings})?($|[^[:alnum:]])")


def _either_spelling(sound: str) -> str:
    as_given = "".join(map(_any_spelling, sound))
    return f"({as_given}|{_ONE_SOUND[sound]})" if sound in _ONE_SOUND else as_given


def _lead_over_english(word: str, language: str) -> float:
    """By how many powers of ten it is more common there."""
    from wordfreq import zipf_frequency  # Slow to import, and only a search needs it.

    return float(zipf_frequency(word, language, "small") - zipf_frequency(word, "en", "small"))
