"""Three of Django's template tags, for Jinja. They do their work when a template is compiled, once a language."""

from functools import cache

from django.utils.translation import gettext
from jinja2 import nodes
from jinja2.ext import Extension
from jinja2.parser import Parser
from markupsafe import Markup

_GAP = "\0"


class DjangoTags(Extension):
    """They are spelt as Django's are, so that `makemessages` finds their words."""

    tags = {"translate", "blocktranslate", "icon"}

    def parse(self, parser: Parser) -> nodes.Output:
        tag = next(parser.stream)
        if tag.value == "blocktranslate":
            return nodes.Output(_sentence(parser), lineno=tag.lineno)
        markup_of = _translated if tag.value == "translate" else icon
        return nodes.Output([nodes.TemplateData(markup_of(parser.stream.expect("string").value))], lineno=tag.lineno)


@cache
def icon(name: str) -> Markup:
    return Markup('<svg class="icon icon--{0}" aria-hidden="true"><use href="#i-{0}"/></svg>').format(name)


def _translated(english: str) -> str:
    return gettext(english.replace("%", "%%")) % {}  # The catalogue has a template's % doubled.


def _sentence(parser: Parser) -> list[nodes.Expr]:
    """The translation's words, with the values between them. Jinja escapes those as it does any other."""
    values = {}
    parser.stream.expect("name:with")
    while not parser.stream.current.test("block_end"):
        name = parser.stream.expect("name").value
        parser.stream.expect("assign")
        values[name] = parser.parse_expression()
    (body,) = parser.parse_statements(("name:endblocktranslate",), drop_needle=True)
    english = "".join(map(_as_in_the_catalogue, body.iter_child_nodes()))
    pieces = (gettext(english) % {name: f"{_GAP}{name}{_GAP}" for name in values}).split(_GAP)
    return [values[piece] if place % 2 else nodes.TemplateData(piece) for place, piece in enumerate(pieces)]


def _as_in_the_catalogue(piece: nodes.Node) -> str:
    if isinstance(piece, nodes.Name):
        return f"%({piece.name})s"
    assert isinstance(piece, nodes.TemplateData)
    return piece.data.replace("%", "%%")
