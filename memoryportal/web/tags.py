"""Small pieces of markup that every template uses."""

import json
from typing import Any

from django import template
from django.utils.safestring import SafeString

from memoryportal.core.hints.secrets import masked
from memoryportal.memories.history import ShownAssertion
from memoryportal.memories.visibility import OwnRecord
from memoryportal.web import dates
from memoryportal.web.jinja_tags import icon
from memoryportal.web.line_markup import macros
from memoryportal.web.lines import Line
from memoryportal.web.log_wording import act_of, details_of
from memoryportal.web.origins import Origin

register = template.Library()


register.simple_tag(icon, name="icon")
register.filter(dates.day)
register.filter(dates.moment)
register.filter(dates.clock)


@register.simple_tag(takes_context=True)
def memory_lines(context: template.Context, lines: list[Line]) -> str:
    draw, token = macros().memory_line, str(context["csrf_token"])
    return SafeString("".join(draw(line, token) for line in lines))


@register.simple_tag(takes_context=True)
def memory_line(context: template.Context, line: Line) -> str:
    return memory_lines(context, [line])


@register.simple_tag
def memory_origin(origin: Origin, way_back: str = "") -> str:
    return SafeString(macros().origin(origin, False, way_back))


@register.simple_tag
def memory_facts(line: Line) -> str:
    return SafeString(macros().facts(line))


@register.filter
def without_secrets(text: str, known: list[str] | None = None) -> str:
    return masked(text, known or ())


@register.simple_tag
def memory_writer(version: OwnRecord, *, to_staff: object) -> str:
    return SafeString(macros().writer(version, to_staff, True))


@register.simple_tag
def assertion_writer(assertion: ShownAssertion, *, to_staff: object) -> str:
    return SafeString(macros().writer(assertion, to_staff, False))


@register.filter
def initials(name: str) -> str:
    return "".join(word[0] for word in name.split()[:2]).upper()


@register.filter
def as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


register.filter("act", act_of)
register.filter("particulars", lambda visit: list(details_of(visit)))
