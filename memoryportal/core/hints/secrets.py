"""Finds passwords, keys and card or account numbers: by a known shape, or by a word that announces one."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise

from memoryportal.core.hints.lexicon import Found, lexicon, plain_words, words_in

Span = tuple[int, int]

MASK = "••••••"
CUES = frozenset({"password", "code"})  # The first can be any words. The second has digits.
_REACH = 12  # How many words may stand between a cue and its value.
_LONGEST_KEY_READ = 400  # Some of the library's patterns take quadratic time.

_DIGITS_OR_A_SIGN = re.compile(r"[\d!#$%&*](?:(?<=\d)\d|(?<=\w\W))")  # It begins with a class, which is found fast.
_SHORTEST_KEY = 20
_LONG_RUN = re.compile(rf"\S{{{_SHORTEST_KEY},}}")
_PRIVATE_KEY = re.compile(r"-*BEGIN [A-Z0-9 ]{0,12}PRIVATE KEY.*", re.DOTALL)
_NEWER_KEYS = re.compile(r"\b(?:sk-|[sr]k_test_|github_pat_|hf_|AIza|mp_[a-z]{2,13}_)(?=[\w-]*\d)[\w-]{20,}", re.ASCII)
# Letters of both cases, a digit and a sign, as rules for passwords ask.
_LIKE_A_PASSWORD = re.compile(
    r"(?<!\S)(?=\S{0,30}\d)(?=\S{0,30}[a-z]{2})(?=\S{0,30}[A-Z])(?=\S{1,30}[!#$%&*])[\w!#$%&*@-]{8,30}(?=[.,;]?(?!\S))",
    re.ASCII,
)
_NUMBER = re.compile(r"(?<![\w-])\d(?:[ \u00a0.-]?\d){8,40}(?!\d)")
_CARD = re.compile(r"4\d{12}(?:\d{3}){0,2}|(?:5[1-5]|2[2-7]|6\d|35)\d{14}|3[47]\d{13}|3[068]\d{12}")
_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?:[ \u00a0-]?[A-Z0-9]){11,30}", re.IGNORECASE)
_SPANISH_ID = re.compile(r"\b(?:\d{8}|[XYZ]\d{7})-?[A-Z]\b")
_AMERICAN_ID = re.compile(r"(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])")

# Digits in groups are one value, and `password=x` is three pieces.
_PIECE = re.compile(r"\d+(?:[ -]\d+)+(?!\w)|\d\d?(?::\d\d)+|https?://\S+|[:=]|[^\s:=]+")
_AROUND = "\"'“”„‘’«»()[],.;،؛?"
_ORDINARY = re.compile(
    r"""(?:19|20)\d\d(?:s|[-/]\d+)*|\d\d?[/.]\d\d?[/.]\d{2,4}|\d\d?(?:[:.]\d\d)+(?:[ap]m)?(?:-.*)?  # A date or time,
    |[$€£]\d[\d,.]*\w?|\d[\d,.]*[$€£%]|\d{1,3}(?:,\d{3})+|v?\d+(?:\.\d+)+  # an amount or a version,
    |\d+-?[A-Za-z][a-z-]*|[A-Za-z]+-?\d\d?[a-z]?|[A-Z]+[- ]?\d{1,3}  # a measure or a product,
    |https?://.*|[\w.+-]+@[\w-]+\.[a-z.]+  # or an address.""",
    re.VERBOSE,
)
_WORD_AND_DIGITS = re.compile(r"[A-Za-z]{5,}\d+[a-z]?")  # Without a password's cue, it is taken for a product.
_DIGITS_AND_GAPS = re.compile(r"[\d #*-]+")
_WORD_OR_WORDS = re.compile(r"[^\W\d_]+(?:[-'’/][^\W\d_]+)*!?")
_QUOTED = re.compile(r'(?<=["“„«])[^\s"“”«»][^"“”«»]{3,80}(?=["“”»])')
_SENTENCE_END = re.compile(r"[.;،؛,](?=\s|$)|$")


def has_secret(text: str, *, has_cue: bool) -> bool:
    return any(_by_shape(text)) or (has_cue and any(_by_cue(text)))


def secrets_in(text: str) -> list[str]:
    return [text[start:end] for start, end in (*_by_shape(text), *_by_cue(text))]


def masked(text: str, known: Iterable[str] = ()) -> str:
    """Without its own secrets, and without those that are `known` from a text beside it."""
    for secret in sorted({*known, *secrets_in(text)}, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def _may_have_a_shape(text: str) -> bool:
    longest = max(map(len, text.split()), default=0)
    return longest >= _SHORTEST_KEY or "PRIVATE KEY" in text or _DIGITS_OR_A_SIGN.search(text) is not None


def _by_shape(text: str) -> Iterator[Span]:
    if not _may_have_a_shape(text):
        return
    yield from (found.span() for pattern in (_PRIVATE_KEY, _LIKE_A_PASSWORD) for found in pattern.finditer(text))
    for run in _LONG_RUN.finditer(text):
        if any(pattern.search(run[0][:_LONGEST_KEY_READ]) for pattern in _key_patterns()):
            yield _trimmed(run)
    yield from _checked_numbers(text)


@cache
def _key_patterns() -> list[re.Pattern[str]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class  # A fifth of a second.

    # Addresses of machines are no secrets, and Artifactory's pattern takes ordinary words in capitals.
    unwanted = ("IPPublicDetector", "ArtifactoryDetector")
    known: dict[str, type] = get_mapping_from_secret_type_to_class()
    detectors = [each for each in known.values() if each.__name__ not in unwanted]
    return [_NEWER_KEYS, *(pattern for each in detectors for pattern in getattr(each(), "denylist", ()))]


def _checked_numbers(text: str) -> Iterator[Span]:
    from stdnum import iban, luhn
    from stdnum.es import nif
    from stdnum.us import ssn

    def is_card(number: str) -> bool:
        digits = "".join(str(int(each)) for each in number if each.isdecimal())
        return bool(_CARD.fullmatch(digits)) and luhn.is_valid(digits)

    def is_iban(number: str) -> bool:
        return iban.is_valid("".join(filter(str.isalnum, number)), check_country=False)

    checks = (_NUMBER, is_card), (_IBAN, is_iban), (_SPANISH_ID, nif.is_valid), (_AMERICAN_ID, ssn.is_valid)
    for pattern, is_valid in checks:
        for found in pattern.finditer(text):
            # A pattern may run on into the next word or an expiry date, so each shorter reading is tried.
            ends = [gap.start() for gap in re.finditer(r"\s|$", found[0])]
            if end := next((end for end in reversed(ends) if end > 8 and is_valid(found[0][:end])), None):
                yield found.start(), found.start() + end


def _by_cue(text: str) -> Iterator[Span]:
    pieces = list(_PIECE.finditer(text))
    owners = [(word, number) for number, piece in enumerate(pieces) for word in words_in(piece[0])]
    for cue in lexicon("flags", "secrets").find([word for word, _ in owners]):
        if cue.label in CUES:
            first, last = owners[cue.start][1], owners[cue.end - 1][1]
            before, after = pieces[max(first - 4, 0) : first], pieces[last + 1 : last + 1 + _REACH]
            values = [_trimmed(piece) for piece in (*before, *after) if _is_a_value(piece[0].strip(_AROUND))]
            if cue.label == "password":
                values += [_trimmed(piece) for piece in after if _WORD_AND_DIGITS.fullmatch(piece[0].strip(_AROUND))]
            if cue.label == "password" and not values:
                values = [found.span() for found in _QUOTED.finditer(text)][:1]
            yield from {*values, *_announced(text, cue, after, has_value=bool(values))}


def _announced(text: str, cue: Found, after: list[re.Match[str]], *, has_value: bool) -> Iterator[Span]:
    """What follows "is": a PIN even if it could be a year, and a password even if it is plain words."""
    if cue.label == "password" and after and (bare := after[0][0].strip(_AROUND)).isdecimal() and len(bare) > 2:
        yield _trimmed(after[0])
    for link, value in pairwise(after):
        if link[0] in ":=" or plain_words("copulas").intersection(words_in(link[0])[-1:]):
            bare = value[0].strip(_AROUND)
            if bare.isdecimal() and len(bare) > 2:
                yield _trimmed(value)
            elif not has_value and bare and (_is_spelt_out(text[value.start() :]) or _is_a_password(cue, bare)):
                end = _SENTENCE_END.search(text, value.start())
                yield _trimmed(value)[0], len(text[: end.start() if end else None].rstrip(_AROUND))
            return
        if link[0][-1] in ".;":
            return


def _is_spelt_out(rest: str) -> bool:
    words = words_in(rest[:60])[:3]
    return len(words) == 3 and plain_words("numbers").issuperset(words)


def _is_a_password(cue: Found, word: str) -> bool:
    """It is none in "the password is stored in a vault"."""
    words = words_in(word)
    is_plain = len(words) == 1 and (words[0] in plain_words("stop") or words[0] in plain_words("about_a_password"))
    describes = not words or is_plain or words[0] in plain_words("negations") or word.isdecimal()
    return cue.label == "password" and not describes


def _is_a_value(piece: str) -> bool:
    if _ORDINARY.fullmatch(piece) or _WORD_OR_WORDS.fullmatch(piece):
        return False
    digits = sum(map(str.isdecimal, piece))
    return digits > 3 if _DIGITS_AND_GAPS.fullmatch(piece) else len(piece) > 5 and (digits > 0 or len(piece) > 11)


def _trimmed(piece: re.Match[str]) -> Span:
    start = piece.end() - len(piece[0].lstrip(_AROUND))
    return start, start + len(piece[0].strip(_AROUND))
