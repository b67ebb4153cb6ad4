"""Small pieces of markup that every template uses."""

import json
from datetime import date, datetime
from typing import Any

from django import template
from django.utils import dateformat, timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import pgettext

register = template.Library()


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon icon--{0}" aria-hidden="true"><use href="#i-{0}"/></svg>', name)


@register.filter
def day(value: date) -> SafeString:
    if isinstance(value, datetime):
        value = timezone.localtime(value).date()
    return _time_element(value, pgettext("date format", "j F Y"))


@register.filter
def moment(value: datetime) -> SafeString:
    return _time_element(timezone.localtime(value), pgettext("date format", "j F Y, H:i T"))


@register.filter
def clock(value: datetime) -> SafeString:
    return _time_element(timezone.localtime(value), pgettext("date format", "H:i T"))


@register.filter
def initials(name: str) -> str:
    return "".join(word[0] for word in name.split()[:2]).upper()


@register.filter
def as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def _time_element(value: date, pattern: str) -> SafeString:
    machine = value.isoformat(timespec="minutes") if isinstance(value, datetime) else value.isoformat()
    return format_html('<time datetime="{}">{}</time>', machine, dateformat.format(value, pattern))
