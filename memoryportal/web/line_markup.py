"""Draws a memory's line with Jinja. Django's own templates take ten times as long, and a statement has 50 lines."""

import re
from functools import cache, partial
from typing import Any

from django.conf import settings
from django.utils import translation
from jinja2 import Environment, StrictUndefined
from jinja2.runtime import Context
from markupsafe import Markup, escape

from memoryportal.web.dates import day


class _PlainCalls(Context):
    def call(self, function: Any, /, *arguments: Any, **named: Any) -> Any:
        """Jinja's own asks each function whether it wants the context, which none here does."""
        return function(*arguments, **named)


def macros() -> Any:
    return _macros_in(translation.get_language())


@cache
def icon(name: str) -> Markup:
    return Markup('<svg class="icon icon--{0}" aria-hidden="true"><use href="#i-{0}"/></svg>').format(name)


@cache
def _macros_in(language: str) -> Any:
    """They are called only while that language is active. Fixed words and icons go in before it is compiled."""
    source = (settings.ASSETS / "templates" / "memories" / "line.jinja").read_text(encoding="utf-8")
    source = re.sub(r'\{\{ _\("([^"]*)"\) \}\}', lambda words: escape(translation.gettext(words[1])), source)
    source = re.sub(r'\{\{ icon\("(\w+)"\) \}\}', lambda name: icon(name[1]), source)
    source = re.sub(r"\n\s+", "\n", source)
    helpers = {
        "_": cache(lambda text: Markup(translation.gettext(text))),
        "day": partial(day, language=language),
        "icon": icon,
    }
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    environment.context_class = _PlainCalls
    return environment.from_string(source, helpers).module
