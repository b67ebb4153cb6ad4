"""Dates as files spell them. One that could be read in two ways is refused, never guessed."""

import re
from datetime import UTC, datetime
from functools import partial
from typing import Any

from dateutil import parser

_UNREADABLE = "is not a whole date; write it as 2026-01-22 or 2026-01-22T14:06:11Z"
_YEAR_FIRST = re.compile(r"\d{4}\D")
_ALL_DIGITS = re.compile(r"\d+\W\d+\W\d+")
# dateutil reads GMT+2 as POSIX does, two hours behind. People and JavaScript mean ahead, and add the zone's name.
_ZONE_WORDS = re.compile(r"(?:GMT|UTC)\s*(?=[+-]\d)|\s*\(.*\)$", re.IGNORECASE)
_EPOCH_SECONDS = re.compile(r"\d{9,10}(\.\d+)?")
# Parts that a spelling leaves out are taken from a default, so two defaults reveal what is missing.
_DEFAULTS = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))


def read_date(value: object) -> datetime:
    """A time with no offset is in UTC."""
    text = str(value).strip()
    if _EPOCH_SECONDS.fullmatch(text):
        return datetime.fromtimestamp(float(text), UTC)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _spelt_out(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _spelt_out(text: str) -> datetime:
    read = partial(parser.parse, _ZONE_WORDS.sub("", text[:100]), tzinfos=_zone)
    try:
        reading = read(default=_DEFAULTS[0])
        is_whole = reading == read(default=_DEFAULTS[1])
        orders: list[dict[str, Any]] = (
            [] if _YEAR_FIRST.match(text) else [{"dayfirst": True}, {"yearfirst": _ALL_DIGITS.match(text)}]
        )
        others = {read(default=_DEFAULTS[0], **order) for order in orders} - {reading}
    except (ValueError, OverflowError):
        raise ValueError(_UNREADABLE) from None
    if not is_whole:
        raise ValueError(_UNREADABLE)
    if others:
        raise ValueError(f"could be {max(others):%Y-%m-%d} or {reading:%Y-%m-%d}; write dates as year-month-day")
    return reading


def _zone(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise parser.ParserError("An abbreviation such as CST names several zones.")
    return offset or 0
