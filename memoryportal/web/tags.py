"""Small pieces of markup that every template uses."""

import json
from typing import Any

from django import template
from django.utils.safestring import SafeString

from memoryportal.memories.visibility import OwnRecord
from memoryportal.web import dates
from memoryportal.web.line_markup import icon, macros
from memoryportal.web.lines import Line
from memoryportal.web.origins import Origin

register = template.Library()


register.simple_tag(icon, name="icon")
register.filter(dates.day)
register.filter(dates.moment)
register.filter(dates.clock)


@register.simple_tag(takes_context=True)
def memory_line(context: template.Context, line: Line) -> str:
    return SafeString(macros().memory_line(line, context["csrf_token"]))


@register.simple_tag
def memory_origin(origin: Origin) -> str:
    return SafeString(macros().origin(origin, False))


@register.simple_tag
def memory_writer(version: OwnRecord, *, to_staff: object) -> str:
    return SafeString(macros().writer(version, to_staff))


@register.filter
def initials(name: str) -> str:
    return "".join(word[0] for word in name.split()[:2]).upper()


@register.filter
def as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
