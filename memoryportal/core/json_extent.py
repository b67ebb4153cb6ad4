"""Whether JSON text is too much to build. Three bytes of it can become a hundred of memory."""

import re
from itertools import islice
from typing import Literal

_TOKEN = re.compile(
    rb'"(?:[^"\\]++|\\.)*+"?|(?P<empty>[\[{]\s*+[\]}])|(?P<opens>[\[{])|(?P<closes>[\]}])|(?P<comma>,)', re.DOTALL
)


def excess_in(text: bytes, *, most_values: int, most_levels: int | None = None) -> Literal["values", "levels"] | None:
    """It stops at the first limit that is passed, and leaves faults of syntax to the parser.

    The parser has no such limits, and a second parser would give up on some text that the first goes on to build.
    """
    brackets = text.count(b"[") + text.count(b"{")
    most_levels = most_levels or brackets
    if brackets <= most_levels and brackets + text.count(b",") < most_values:
        return None
    values, levels = 1, 0
    # A value has at most a comma, a key and two brackets. More tokens are a fault, at which the parser will stop.
    for token in islice(_TOKEN.finditer(text), 4 * most_values):
        kind = token.lastgroup
        values += kind in ("opens", "comma")
        levels += (kind == "opens") - (kind == "closes")
        if values > most_values:
            return "values"
        if levels + (kind == "empty") > most_levels:
            return "levels"
        if levels <= 0:
            break
    return None
