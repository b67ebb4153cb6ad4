"""Finds the entries of the word lists in a text. All languages' lists apply to every text.

`words/` has a file for each language, with lists by section and label. Entries are parted by commas or lines. `vot*`
matches a word's beginning, and `*passwort` any part of a long word. Case and accents do not count. Where entries
overlap, the first and longest wins, so that `technical debt` under `harmless` hides `debt`.
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

HARMLESS = "harmless"
_KEY = 4  # An entry is looked up by so many letters of its longest word, so a `*` must not come sooner.
_COMPOUND = 9  # A shorter word is taken to have no parts.
_ASCII_WORDS_ALONE = bytes(each if bytes([each]).isalnum() else ord(" ") for each in range(256)).lower()
_WORD = re.compile(r"[^\W_]+")
_MARKS = re.compile("[\u0300-\u036f\u064b-\u065f\u0670\u0640\u00ad]")
_ARABIC_ARTICLE = re.compile(r"\b[وف]?(?:[بك]?ال|لل)(?=\w\w)")
_ARABIC_CLITICS = "وبلف"
_SPELLINGS = str.maketrans("ةى٠١٢٣٤٥٦٧٨٩", "هي0123456789")


class Found(NamedTuple):
    label: str
    start: int  # In words.
    end: int


class _Entry(NamedTuple):
    words: list[str]
    keyed: int  # The place of the word by which it is looked up. The first is often one that most texts have.
    is_open: bool  # Its last word may go on.
    label: str
    rank: int  # Of the entries that begin at one word, the lowest wins.


def words_in(text: str) -> list[str]:
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS_ALONE).decode().split()  # Faster than a pattern.
    folded = _MARKS.sub("", unicodedata.normalize("NFKD", text.casefold())).translate(_SPELLINGS)
    return _WORD.findall(_ARABIC_ARTICLE.sub("", folded))


class Lexicon:
    def __init__(self, entries: Sequence[tuple[str, str]]) -> None:
        self._parts = {words_in(entry)[0]: label for label, entry in entries if entry.startswith("*")}
        self._any_part = re.compile("|".join(self._parts) or "(?!)")
        forms = [(form, entry, label) for label, entry in entries for form in _forms_of(entry)]
        forms.sort(key=lambda each: (len(each[0]), len(each[0][-1])), reverse=True)
        self._by_key, self._last_rank = dict[str, list[_Entry]](), len(forms)
        for rank, (words, entry, label) in enumerate(forms):
            longest = max(words, key=len)
            keyed = _Entry(words, words.index(longest), "*" in (entry[0], entry[-1]), label, rank)
            self._by_key.setdefault(longest[:_KEY], []).append(keyed)

    def find(self, words: Sequence[str]) -> list[Found]:
        by_key, matches = self._by_key, []
        for place, word in enumerate(words):
            if word[:_KEY] in by_key:
                for wanted, keyed, is_open, label, rank in by_key[word[:_KEY]]:
                    if word.startswith(wanted[keyed]) and _stands_at(words, start := place - keyed, wanted, is_open):
                        matches.append((start, rank, start + len(wanted), label))
            if len(word) >= _COMPOUND and (part := self._any_part.search(word)):
                matches.append((place, self._last_rank, place + 1, self._parts[part[0]]))
        return _without_overlaps(matches) if matches else []


def _forms_of(entry: str) -> list[list[str]]:
    first, *rest = words_in(entry)
    return [[clitic + first, *rest] for clitic in ("", *(_ARABIC_CLITICS if first >= "\u0600" else ""))]


def _stands_at(words: Sequence[str], start: int, wanted: list[str], is_open: bool) -> bool:
    last = start + len(wanted) - 1
    if start < 0 or last >= len(words) or list(words[start:last]) != wanted[:-1]:
        return False
    return words[last].startswith(wanted[-1]) if is_open else words[last] == wanted[-1]


def _without_overlaps(matches: list[tuple[int, int, int, str]]) -> list[Found]:
    found, done = [], 0
    for start, _rank, end, label in sorted(matches):
        if start >= done:
            done = end
            if label != HARMLESS:
                found.append(Found(label, start, end))
    return found


@cache
def lexicon(*sections: str) -> Lexicon:
    return Lexicon([entry for section in sections for entry in entries_of(section)])


@cache
def plain_words(label: str) -> frozenset[str]:
    """One list of the section `plain`, whose entries are single words."""
    return frozenset(word for name, entry in entries_of("plain") if name == label for word in words_in(entry))


def entries_of(section: str) -> Iterator[tuple[str, str]]:
    for language in _languages():
        for label, entries in language[section].items():
            yield from ((label, entry.strip()) for entry in re.split("[,\n]", entries) if entry.strip())


@cache
def _languages() -> list[dict[str, dict[str, str]]]:
    return [tomllib.loads(path.read_text("utf-8")) for path in sorted(Path(__file__).with_name("words").glob("*.toml"))]
