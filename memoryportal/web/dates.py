"""Dates and times in the reader's language and time zone."""

from datetime import date, datetime, tzinfo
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
    return day_in(language or get_language(), timezone.get_current_timezone(), value)


def day_in(language: str | None, zone: tzinfo, value: date) -> SafeString:
    return _spelt_in(language, value.astimezone(zone).date() if isinstance(value, datetime) else value)


def moment(value: datetime) -> SafeString:
    return _with_zone(timezone.localtime(value), pgettext("date format", "j F Y, H:i"))


def clock(value: datetime) -> SafeString:
    return _with_zone(timezone.localtime(value), pgettext("date format", "H:i"))


def _with_zone(local: datetime, pattern: str) -> SafeString:
    zone = gettext("world time") if local.tzname() == "UTC" else local.tzname()
    return _time_element(local, pattern, after=f" {zone}")


@lru_cache(4_096)
def _spelt_in(_active_language: str | None, value: date) -> SafeString:
    return _time_element(value, pgettext("date format", "j F Y"))


def _time_element(value: date, pattern: str, *, after: str = "") -> SafeString:
    machine = value.isoformat(timespec="minutes") if isinstance(value, datetime) else value.isoformat()
    return format_html('<time datetime="{}">{}</time>', machine, dateformat.format(value, pattern) + after)
