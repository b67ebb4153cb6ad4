"""Picks out what would give a text away wherever else it stood: a secret, a number, an unusual word.

Each comes as a pattern that Python and PostgreSQL read alike, to be matched without regard to case.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

# By script. In any other, and so in those that put no space between words, only numbers are picked out.
LANGUAGES = {
    "LATIN": ("en", "de", "es", "fr", "it", "nl", "pt"),
    "CYRILLIC": ("ru", "uk"),
    "ARABIC": ("ar", "fa"),
    "GREEK": ("el",),
    "HEBREW": ("he",),
}
RARE_BELOW = 3.0  # On the Zipf scale, where 3 is once in a million words.
RARE_NAME_BELOW = 3.5

_LONG_NUMBER = 9
_ZEROS = "0０٠۰"  # ASCII, full-width, Arabic and Persian. Each is followed by its other nine digits.
_TO_ASCII_DIGITS = {ord(zero) + digit: str(digit) for zero in _ZEROS for digit in range(10)}
_NUMBER = re.compile(r"(?<![a-zA-Z0-9])[0-9](?:[ ./,-]?[0-9])+(?![a-zA-Z0-9])")
_YEAR_OR_ROUND = re.compile(r"(19|20)[0-9][0-9]|[0-9]{1,2}0{2,}")
_SPEAKS_OF_A_CODE = re.compile(
    r"code\b|\bpin\b|pass(word|wort|phrase)|kennwort|geheimzahl|[ck]ombina[tc]i|código|clave|contraseña|رمز",
    re.IGNORECASE,
)
_PASSWORD = re.compile(
    r"(?:pass(?:word|wort|phrase|code)|kennwort|contraseña)[^.:=]{0,40}?(?: (?:is|ist|lautet|es):? |[:=])\s*(\S{4,})",
    re.IGNORECASE,
)
_QUOTED = re.compile(r'["“„«]([^"“”«»]{4,64})["”“»]')
_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+")
_LETTERS_AND_DIGITS = re.compile(r"[a-zA-Z0-9]{4,}")
_MEASURE = re.compile(r"[0-9]+|[a-z]+|[0-9]{1,4}[a-z]{1,3}", re.IGNORECASE)  # Or one kind of sign alone.
_WORD = re.compile(r"(?<![^\W_])[^\W\d_]{4,64}(?![^\W_]|['’]t)")
_LATIN_WORD = re.compile(r"(?<=[^\0-\u2e7f])[a-zA-Z]{4,64}|[a-zA-Z]{4,64}(?=[^\0-\u2e7f])")  # Amid Chinese, say.


class Pattern(NamedTuple):
    body: str
    before: str = ""  # What may stand on either side of it.
    after: str = ""
    clue: str = ""  # ASCII that every match holds, in lower case. Looking for that first is quicker.


def any_of(patterns: Iterable[Pattern]) -> str:
    """Those with the same sides share them, which PostgreSQL matches more quickly."""
    bodies = defaultdict(list)
    for pattern in patterns:
        bodies[pattern.before, pattern.after].append(pattern.body)
    return "|".join(f"{before}(?:{'|'.join(alike)}){after}" for (before, after), alike in bodies.items())


def rare_patterns(texts: Iterable[str], *, but: Iterable[str] = ()) -> list[Pattern]:
    """`but` are texts whose words give nothing away, such as the person's own name."""
    known = {word.casefold() for text in but for word in _WORD.findall(text)}
    found = (pattern for text in texts for pattern in _patterns_in(unicodedata.normalize("NFC", text), known))
    return list(dict.fromkeys(found))


def _patterns_in(text: str, known: set[str]) -> Iterator[Pattern]:
    speaks_of_a_code = bool(_SPEAKS_OF_A_CODE.search(text))
    for number in _NUMBER.findall(text.translate(_TO_ASCII_DIGITS)):
        groups = re.findall("[0-9]+", number)
        for digits in ("".join(groups)[:64], *(group[:64] for group in groups if len(group) > 3)):
            if len(digits) > 2 and (speaks_of_a_code or not _YEAR_OR_ROUND.fullmatch(digits)):
                yield _as_a_number(digits)
    passwords = [word.strip("\"'“”„«»‘’.,;") for word in _PASSWORD.findall(text)]
    quoted = _QUOTED.findall(text) if speaks_of_a_code else []
    codes = [token for token in _LETTERS_AND_DIGITS.findall(text) if not _MEASURE.fullmatch(token)]
    words = [match for pattern in (_WORD, _LATIN_WORD) for match in pattern.finditer(text)]
    unusual = [match[0] for match in words if match[0].casefold() not in known and _is_unusual(match)]
    yield from (Pattern(_spelt(code), clue=_clue_in(code)) for code in codes)
    yield from map(_as_a_word, filter(None, [*passwords, *quoted, *_ADDRESS.findall(text), *unusual]))


def _is_unusual(match: re.Match[str]) -> bool:
    word, before = match[0], match.string[max(match.start() - 2, 0) : match.start()]
    is_a_name = word[0].isupper() and before[:1].isalpha()  # In the middle of a sentence.
    frequencies = _frequencies(unicodedata.name(word[0], "").partition(" ")[0])
    return bool(frequencies) and frequencies.get(word.casefold(), 0) < (RARE_NAME_BELOW if is_a_name else RARE_BELOW)


@cache
def _frequencies(script: str) -> dict[str, float]:
    """The highest that each word has in any language. The lists leave out whatever is below 3."""
    import wordfreq  # Slow to import, and only a deletion needs it.

    frequencies: dict[str, float] = {}
    lists = [wordfreq.read_cBpack(wordfreq.available_languages("small")[name]) for name in LANGUAGES.get(script, ())]
    for centibels in reversed(range(max(map(len, lists), default=0))):
        for bands in lists:
            frequencies |= dict.fromkeys(bands[centibels] if centibels < len(bands) else (), 9 - centibels / 100)
    return frequencies


def _as_a_number(digits: str) -> Pattern:
    """A long one is known by its end, since a telephone number may be written with or without its country's code."""
    end = digits[-_LONG_NUMBER:]
    spaced = "[ ./,-]?".join(f"[{''.join(chr(ord(zero) + int(digit)) for zero in _ZEROS)}]" for digit in end)
    return Pattern(spaced) if len(end) == _LONG_NUMBER else Pattern(spaced, "(?:^|[^0-9])", "(?:[^0-9]|$)")


def _as_a_word(word: str) -> Pattern:
    """In a tool's JSON, it may follow an escaped line break."""
    return Pattern(_spelt(word), r"(?:^|[^a-z0-9]|\\[nt])", "(?:[^a-z]|$)" if len(word) <= 64 else "", _clue_in(word))


def _clue_in(word: str) -> str:
    return str(max(re.findall("[a-zA-Z0-9]*", word[:64]), key=len)).lower()


def _spelt(word: str) -> str:
    """A letter outside ASCII is spelt out in both cases, since a database may know only one, and without its accent."""

    def either_way(sign: str) -> str:
        if sign.isascii():
            return sign.lower() if sign.isalnum() else f"\\{sign}"
        forms = {sign, unicodedata.normalize("NFD", sign)[0]}
        cases = {case for form in forms for case in (form, form.lower(), form.upper()) if len(case) == 1}
        return f"[{''.join(sorted(cases))}]"

    return "".join(map(either_way, word[:64]))
