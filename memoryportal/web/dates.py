"""Dates and times in the reader's language and time zone."""

from datetime import date, datetime
from functools import cache, lru_cache
from zoneinfo import available_timezones

from django.utils import dateformat, timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import get_language, gettext, pgettext


@cache
def time_zones() -> frozenset[str]:
    return frozenset(available_timezones() - {"localtime", "Factory"})


def day(value: date, *, language: str | None = None) -> SafeString:
    if isinstance(value, datetime):
        value = value.astimezone(timezone.get_current_timezone()).date()
    return _day_in(language or get_language(), value)


def moment(value: datetime) -> SafeString:
    return _with_zone(timezone.localtime(value), pgettext("date format", "j F Y, H:i"))


def clock(value: datetime) -> SafeString:
    return _with_zone(timezone.localtime(value), pgettext("date format", "H:i"))


def _with_zone(local: datetime, pattern: str) -> SafeString:
    zone = gettext("world time") if local.tzname() == "UTC" else local.tzname()
    return _time_element(local, pattern, after=f" {zone}")


@lru_cache(4_096)
def _day_in(language: str, value: date) -> SafeString:
    return _time_element(value, pgettext("date format", "j F Y"))


def _time_element(value: date, pattern: str, *, after: str = "") -> SafeString:
    machine = value.isoformat(timespec="minutes") if isinstance(value, datetime) else value.isoformat()
    return format_html('<time datetime="{}">{}</time>', machine, dateformat.format(value, pattern) + after)
