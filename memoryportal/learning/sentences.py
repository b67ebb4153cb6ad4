"""Splits a message into the sentences that its writer says in their own voice. It does no I/O.

Code, quotations, and whatever follows a request to work on some text are someone else's words, or a draft.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_CODE = r"```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|\"\"\".*?(?:\"\"\"|\Z)"
_QUOTED_LINE = r"^(?:[ \t]*>|(?: {4}|\t)(?![-*]))[^\n]*"
# A few words in quotation marks are a title or a nickname, and stay in their sentence.
_QUOTATION = r"""["“„«](?=(?:[^\s"“”«»]+\s){4}|[^"“”«»]{0,60}\b(?:I|[Mm]y)\b)[^"“”«»]{1,4000}["“”»]"""
_IN_SINGLE_MARKS = r"(?<![\w'’])['‘](?=[^\n]{0,60}\b(?:I|[Mm]y)\b)[^\n]{8,600}?['’](?!\w)"
_SET_APART = re.compile("|".join((_CODE, _QUOTED_LINE, _QUOTATION, _IN_SINGLE_MARKS)), re.DOTALL | re.MULTILINE)

_OF_A_TEXT = (
    r"translat|rewrit|reword|rephras|proofread|summar|edit|fix|polish|shorten|tighten|correct|improv|check|review|repl"
    r"|respond|answer|continu|make|turn|convert|draft|wrote|writes|said|says|sent|got|receiv|forward|past|this|these"
    r"|here|below|following|mail|message|letter|post|text|note|error|essay|paragraph|sentence|line|bio|say|write|grammar"
)
_HANDS_OVER = re.compile(
    rf"\b(?:{_OF_A_TEXT})[^.!?\n]{{0,80}}?(?::(?=\s)|\?[ \t]*\n\s*\n)"
    r"|^(?:-{3,}|(?:from|subject|to):\s|dear\s\w|on .{5,80} wrote:|traceback )",
    re.IGNORECASE | re.MULTILINE,
)
_OF_ONESELF = re.compile(r"\b(?:about me|about myself|remember|context|background|keep in mind|fyi|know)\b", re.I)
_PRETENDS = re.compile(
    r"\b(?:pretend|role-?\s?play|imagine (?:that |you|i\b|we\b)|suppos(?:e|ing) (?:that|i|we|my)\b|hypothetical"
    r"|let['’]?s (?:say|play|assume)|(?:^|(?<=[.!?] ))(?:say|assume) (?:that )?(?:i|my|we)\b|act as"
    r"|in character|in this (?:game|story|scenario)"
    r"|you(?: are|['’]re| play| be) (?:a|an|the|my) (?:[\w-]+ ){0,4}?[\w-]+,? and i)",
    re.IGNORECASE,
)
_SHORT_FORMS = "".join(rf"(?<!\b{each})" for each in ("Mr", "Mrs", "Ms", "Dr", "St", "vs", r"e\.g", r"i\.e", "[A-Z]"))
_END = re.compile(rf"(?:{_SHORT_FORMS}\.|[!?؟…])[.!?)\"”]*(?=\s|\Z)|[。！？]|\n|\Z")
_BULLET = re.compile(r"\s*(?:(?:[-*•]|\d\d?[.)])\s+)?")
_GAP = "\0"  # No stored text holds one.


class Sentence(NamedTuple):
    text: str
    start: int
    end: int


def own_sentences(message: str) -> list[Sentence]:
    """A sentence that holds a quotation or code is left out whole."""
    plain = _SET_APART.sub(lambda found: _GAP * len(found[0]), message)
    handing_over = (found for found in _HANDS_OVER.finditer(plain) if not _introduces_the_writer(plain, found))
    ends = [found.start() for found in (next(handing_over, None), _PRETENDS.search(plain)) if found]
    return [each for each in _sentences(plain) if _GAP not in each.text and each.end <= min(ends, default=each.end)]


def _introduces_the_writer(text: str, found: re.Match[str]) -> bool:
    """As "Here is some background about me:" does."""
    return bool(_OF_ONESELF.search(text, max(found.start() - 20, 0), found.end()))


def _sentences(text: str) -> Iterator[Sentence]:
    start = 0
    for found in _END.finditer(text):
        bullet = _BULLET.match(text, start, found.end())
        first = bullet.end() if bullet else start
        if words := text[first : found.end()].rstrip():
            yield Sentence(words, first, first + len(words))
        start = found.end()
