"""Finds the entries of the word lists in a text. All languages' lists apply to every text.

`words/` has a file for each language, with lists by section and label. Entries are parted by commas or lines. `vot*`
matches a word's beginning, and `*passwort` any part of a long word. Case and accents do not count. Where entries
overlap, the first and longest wins, so that `technical debt` under `harmless` hides `debt`.
"""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

HARMLESS = "harmless"
_KEY = 4  # Entries are looked up by so many letters, so a `*` must not come sooner.
_SECOND_KEY = 2  # And by so many of their second word.
_COMPOUND = 9  # A shorter word is taken to have no parts.
_ASCII_WORDS_ALONE = bytes(each if bytes([each]).isalnum() else ord(" ") for each in range(256)).lower()
_WORD = re.compile(r"[^\W_]+")
_MARKS = re.compile("[\u0300-\u036f\u064b-\u065f\u0670\u0640\u00ad]")
_ARABIC_ARTICLE = re.compile(r"\b[وف]?(?:[بك]?ال|لل)(?=\w\w)")
_ARABIC_CLITICS = frozenset("وبلف")
_SPELLINGS = str.maketrans("ةى٠١٢٣٤٥٦٧٨٩", "هي0123456789")


class Found(NamedTuple):
    label: str
    start: int  # In words.
    end: int


class _Entry(NamedTuple):
    words: tuple[str, ...]
    is_open: bool  # Its last word may go on.
    label: str


def words_in(text: str) -> list[str]:
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS_ALONE).decode().split()  # Faster than a pattern.
    folded = _MARKS.sub("", unicodedata.normalize("NFKD", text.casefold())).translate(_SPELLINGS)
    return _WORD.findall(_ARABIC_ARTICLE.sub("", folded))


class Lexicon:
    def __init__(self, entries: Sequence[tuple[str, str]]) -> None:
        self._parts = {words_in(entry)[0]: label for label, entry in entries if entry.startswith("*")}
        self._any_part = re.compile("|".join(self._parts) or "(?!)")
        by_key = defaultdict(list)
        for label, entry in entries:
            words = tuple(words_in(entry))
            forms = [words, *((clitic + words[0], *words[1:]) for clitic in _ARABIC_CLITICS if not entry.isascii())]
            for form in forms if words[0] >= "\u0600" else forms[:1]:
                by_key[form[0][:_KEY]].append(_Entry(form, entry.endswith("*") or entry[0] == "*", label))
        self._by_key = {key: _by_second_word(alike) for key, alike in by_key.items()}

    def find(self, words: Sequence[str]) -> list[Found]:
        found, done, by_key = [], 0, self._by_key
        for start, word in enumerate(words):
            if alike := by_key.get(word[:_KEY]):
                entries = alike.get(words[start + 1][:_SECOND_KEY] if start + 1 < len(words) else "") or alike[""]
            elif len(word) < _COMPOUND:
                continue
            else:
                entries = []
            if (entries or len(word) >= _COMPOUND) and start >= done and (hit := self._at(words, start, entries)):
                done = hit.end
                if hit.label != HARMLESS:
                    found.append(hit)
        return found

    def _at(self, words: Sequence[str], start: int, entries: Sequence[_Entry]) -> Found | None:
        word = words[start]
        for wanted, is_open, label in entries:
            end = start + len(wanted)
            if word.startswith(wanted[0]) and end <= len(words) and tuple(words[start : end - 1]) == wanted[:-1]:
                last = words[end - 1]
                if last == wanted[-1] or (is_open and last.startswith(wanted[-1])):
                    return Found(label, start, end)
        part = len(word) >= _COMPOUND and self._any_part.search(word)
        return Found(self._parts[part[0]], start, start + 1) if part else None


def _by_second_word(alike: list[_Entry]) -> dict[str, list[_Entry]]:
    """Longest first. Dozens of phrases begin with "is" or "in". Single words are under "" and in every other list."""
    alike.sort(key=lambda entry: (len(entry.words), len(entry.words[-1])), reverse=True)
    keys = [entry.words[1][:_SECOND_KEY] if len(entry.words) > 1 else "" for entry in alike]
    return {key: [entry for entry, own in zip(alike, keys, strict=True) if own in (key, "")] for key in {"", *keys}}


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
