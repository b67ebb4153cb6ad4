"""Draws a memory's line with Jinja. Django's own templates take ten times as long, and a statement has 50 lines."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

from django.conf import settings
from django.utils import timezone, translation
from django.utils.formats import number_format
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from jinja2.runtime import Context

from memoryportal.web.dates import day_in
from memoryportal.web.jinja_tags import DjangoTags, icon


def macros() -> Any:
    """For the active language and time zone. Looking those up takes long, so no line does it."""
    language = translation.get_language()
    return _template_in(language).make_module({"day": partial(day_in, language, timezone.get_current_timezone())})


class _PlainCalls(Context):
    """No helper here wants the template's context, and asking each whether it does takes a fifth of a line's time."""

    def call(self, function: Callable[..., Any], /, *arguments: Any, **_variables_of_loops: Any) -> Any:
        return function(*arguments)


@cache
def _template_in(_active_language: str) -> Template:
    helpers = {
        "icon": icon,
        "number": lru_cache(1_024)(number_format),
        "with_query": _with_query,
    }
    loader = FileSystemLoader(settings.ASSETS / "templates")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, lstrip_blocks=True)
    environment.add_extension(DjangoTags)
    environment.context_class = _PlainCalls
    environment.getattr = getattr  # type: ignore[assignment]  # A dot never stands for a key here.
    return environment.get_template("memories/line.jinja", globals=helpers)


def _with_query(address: str, query: str) -> str:
    path, mark, fragment = address.partition("#")
    return f"{path}{'&' if '?' in path else '?'}{query}{mark}{fragment}" if query else address
