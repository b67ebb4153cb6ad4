"""Draws a memory's line with Jinja. Django's own templates take ten times as long, and a statement has 50 lines."""

from functools import cache, lru_cache, partial
from typing import Any

from django.conf import settings
from django.utils import translation
from django.utils.formats import number_format
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from memoryportal.web.dates import day


def macros() -> Any:
    return _macros_in(translation.get_language())


@cache
def icon(name: str) -> Markup:
    return Markup('<svg class="icon icon--{0}" aria-hidden="true"><use href="#i-{0}"/></svg>').format(name)


@cache
def _macros_in(language: str) -> Any:
    """They are called only while that language is active."""
    helpers = {
        "_": cache(lambda text: Markup(translation.gettext(text))),
        "day": partial(day, language=language),
        "icon": icon,
        "number": lru_cache(1_024)(number_format),
        "with_query": _with_query,
    }
    loader = FileSystemLoader(settings.ASSETS / "templates")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, lstrip_blocks=True)
    return environment.get_template("memories/line.jinja", globals=helpers).module


def _with_query(address: str, query: str) -> str:
    path, mark, fragment = address.partition("#")
    return f"{path}{'&' if '?' in path else '?'}{query}{mark}{fragment}" if query else address
