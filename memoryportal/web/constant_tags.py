"""Tags whose one argument is a literal are drawn once for each language. A statement has some seventy of them."""

import re
from collections.abc import Callable

from django.template import Context, Library, Node
from django.template.base import Parser, Token
from django.template.defaulttags import url
from django.templatetags.i18n import do_translate
from django.templatetags.static import do_static
from django.utils.translation import get_language

from memoryportal.web import tags

register = Library()

_ONE_LITERAL = re.compile(r"""\w+ ("[^"]*"|'[^']*')""")


class _DrawnOnce(Node):
    child_nodelists = ()

    def __init__(self, node: Node) -> None:
        self._node, self._drawn = node, dict[str | None, str]()

    def render(self, context: Context) -> str:
        if (language := get_language()) not in self._drawn:
            self._drawn[language] = self._node.render(context)
        return self._drawn[language]


def _once_if_constant(compile_tag: Callable[[Parser, Token], Node]) -> Callable[[Parser, Token], Node]:
    def compile_it(parser: Parser, token: Token) -> Node:
        node = compile_tag(parser, token)
        return _DrawnOnce(node) if _ONE_LITERAL.fullmatch(token.contents) else node

    return compile_it


register.tag("translate", _once_if_constant(do_translate))
register.tag("static", _once_if_constant(do_static))
register.tag("url", _once_if_constant(url))
register.tag("icon", _once_if_constant(tags.register.tags["icon"]))
