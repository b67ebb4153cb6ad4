"""Dates as files spell them. One that could be read in two ways is refused, never guessed."""

import re
from datetime import UTC, datetime

from dateutil import parser

_UNREADABLE = "is not a whole date; write it as 2026-01-22 or 2026-01-22T14:06:11Z"
_YEAR_FIRST = re.compile(r"\d{4}\D")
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
    try:
        month_first, with_other_default = (parser.parse(text[:100], default=d, tzinfos=_zone) for d in _DEFAULTS)
        day_first = parser.parse(text[:100], default=_DEFAULTS[0], tzinfos=_zone, dayfirst=not _YEAR_FIRST.match(text))
    except (parser.ParserError, OverflowError):
        raise ValueError(_UNREADABLE) from None
    if month_first != with_other_default:
        raise ValueError(_UNREADABLE)
    if month_first != day_first:
        readings = f"{day_first:%Y-%m-%d} or {month_first:%Y-%m-%d}"
        raise ValueError(f"could be {readings}; write dates with the year first")
    return month_first


def _zone(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise parser.ParserError("An abbreviation such as CST names several zones.")
    return offset or 0
