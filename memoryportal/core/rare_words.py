"""Picks out what would give a text away wherever else it stood: a secret, a number, an unusual word.

Each comes as a pattern that Python and PostgreSQL read alike, to be matched without regard to case.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache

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

_NUMBER = re.compile(r"(?<![a-zA-Z0-9])[0-9](?:[ ./,-]?[0-9])+(?![a-zA-Z0-9])")
_YEAR_OR_ROUND = re.compile(r"(19|20)[0-9][0-9]|[0-9]{1,2}0{2,}")
_SPEAKS_OF_A_CODE = re.compile(r"code\b|\bpin\b|pass(word|wort)|kennwort|código|clave|contraseña|رمز", re.IGNORECASE)
_PASSWORD = re.compile(
    r"(?:pass(?:word|wort|phrase|code)|kennwort|contraseña)[^.:=]{0,40}?(?: (?:is|ist|lautet|es):? |[:=])\W*(\w{4,})",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+")
_LETTERS_AND_DIGITS = re.compile(r"[a-zA-Z0-9]{4,}")
_MEASURE = re.compile(r"[0-9]+|[a-z]+|[0-9]{1,4}[a-z]{1,3}", re.IGNORECASE)  # Or one kind of sign alone.
_WORD = re.compile(r"(?<![^\W_])[^\W\d_]{4,64}(?![^\W_]|['’]t)")
_LATIN_WORD = re.compile(r"(?<=[^\0-\u2e7f])[a-zA-Z]{4,64}|[a-zA-Z]{4,64}(?=[^\0-\u2e7f])")  # Amid Chinese, say.


def rare_patterns(texts: Iterable[str], *, but: Iterable[str] = ()) -> list[str]:
    """`but` are texts whose words give nothing away, such as the person's own name."""
    known = {word.casefold() for text in but for word in _WORD.findall(text)}
    found = (pattern for text in texts for pattern in _patterns_in(unicodedata.normalize("NFC", text), known))
    return list(dict.fromkeys(found))


def _patterns_in(text: str, known: set[str]) -> Iterator[str]:
    any_number_counts = _SPEAKS_OF_A_CODE.search(text)
    for number in _NUMBER.findall(text):
        groups = re.findall("[0-9]+", number)
        for digits in ("".join(groups)[:64], *(group[:64] for group in groups if len(group) > 3)):
            if len(digits) > 2 and (any_number_counts or not _YEAR_OR_ROUND.fullmatch(digits)):
                yield f"(^|[^0-9]){'[ ./,-]?'.join(digits)}{'([^0-9]|$)' if len(digits) < 64 else ''}"
    codes = [token for token in _LETTERS_AND_DIGITS.findall(text) if not _MEASURE.fullmatch(token)]
    words = [match for pattern in (_WORD, _LATIN_WORD) for match in pattern.finditer(text)]
    unusual = [match[0] for match in words if match[0].casefold() not in known and _is_unusual(match)]
    yield from map(_as_a_word, [*_PASSWORD.findall(text), *_ADDRESS.findall(text), *codes, *unusual])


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


def _as_a_word(word: str) -> str:
    """Both cases of a letter outside ASCII are spelt out, since a database may know only one."""

    def spelt(sign: str) -> str:
        if sign.isascii():
            return sign.lower() if sign.isalnum() else f"[{sign}]"
        return f"[{''.join(sorted(each for each in {sign, sign.lower(), sign.upper()} if len(each) == 1))}]"

    return f"(^|[^a-z0-9]){''.join(map(spelt, word[:64]))}{'([^a-z]|$)' if len(word) <= 64 else ''}"
