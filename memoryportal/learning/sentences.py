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

_WORK_ON_A_TEXT = (
    r"translat|rewrit|reword|rephras|proofread|summari[sz]|shorten|tighten|polish|anonymi[sz]|classif|fact-check|tl;?dr"
    r"|paraphras|transcri|fill (?:in )?the|excerpt"
)
_A_TEXT = (
    r"e-?mail|message|letter|post|text|note|essay|paragraph|sentence|bio|review|story|draft|comment|cv|poem|script|speech"
    r"|profile|caption|tweet|reply|thread|entry|blog|ad"
)
# Whatever ends in a colon, a question above a block, a mention of a text to work on, or a text's own opening.
_HANDS_OVER = re.compile(
    r"(?:^|(?<=[.!?] ))[^.!?:\n]{1,120}:(?=\s)"
    r"|\?[ \t]*\n\s*\n"
    rf"|\b(?:{_WORK_ON_A_TEXT})|\b(?:this|these|here['’]?s an?|here is|following) (?:\w+ ){{0,2}}(?:{_A_TEXT})s?\b"
    r"|\b(?:wrote|writes|said|says|sent(?: me)?|replied with|opens like|posted) this\b"
    r"|^(?:-{3,}|\*\w|★|dear\s\w|traceback |(?:chapter|day|question|problem|exercise) \w+\b[.\n])",
    re.IGNORECASE | re.MULTILINE,
)
# "Some background about me:" hands nothing over.
_OF_ONESELF = re.compile(
    r"\b(?:about me|myself|remember|context|background|in mind|fyi|know|news|update|btw|ps|guess what|thing|fact)\b"
    r"|^(?:I|my)\b(?!.*\b(?:wrote|got|received|sent|said|says|this)\b)",
    re.IGNORECASE,
)
_PRETENDS = re.compile(
    r"\b(?:pretend|role-?\s?play|imagine (?:that |you|i\b|we\b)|suppos(?:e|ing) (?:that|i|we|my)\b|hypothetical"
    r"|let['’]?s (?:say|play|assume)|(?:^|(?<=[.!?] ))(?:say|assume) (?:that )?(?:i|my|we)\b|act as"
    r"|in character|in this (?:game|story|scenario)|sake of argument|i['’]ll play|you be the|picture (?:it|this)"
    r"|i dreamt|i dreamed|my character|guess who"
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
    handing_over = (found for found in _HANDS_OVER.finditer(plain) if not _OF_ONESELF.search(found[0]))
    ends = [found.start() for found in (next(handing_over, None), _PRETENDS.search(plain)) if found]
    return [each for each in all_sentences(plain) if _GAP not in each.text and each.end <= min(ends, default=each.end)]


def all_sentences(text: str) -> Iterator[Sentence]:
    start = 0
    for found in _END.finditer(text):
        bullet = _BULLET.match(text, start, found.end())
        first = bullet.end() if bullet else start
        if words := text[first : found.end()].rstrip():
            yield Sentence(words, first, first + len(words))
        start = found.end()
