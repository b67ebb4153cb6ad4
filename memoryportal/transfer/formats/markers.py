"""Takes out the marks that a chat product shows as links and cards. They travel on into other products' exports."""

import re

from pydantic_core import from_json

_BRACKETED = r"【[^【】†\n]{0,40}†[^【】\n]{0,200}】|【oaicite:\d+】|:contentReference\[oaicite:\d+\]\{index=\d+\}"
_CITATION = re.compile(
    rf"(?:&#8203;|\u200b)?(?P<ticks>`{{0,2}})(?:{_BRACKETED})(?P=ticks)(?:&#8203;|\u200b)?"
    r"""|(?:file)?cite(?:turn\d+[a-z]+\d+)+"""
)
_CITED = re.compile(r'<((?:\w+:)?cite) index="[^"<>]{1,80}">([^<]*)</\1>')
_MARKER = re.compile("\ue200([^\ue200\ue201]*)\ue201")
_STRAY_SIGNS = re.compile("[\ue200-\ue206]")


def without_markers(text: str) -> str:
    return _CITATION.sub("", _STRAY_SIGNS.sub("", _MARKER.sub(_shown_as, _CITED.sub(r"\2", text)))).strip()


def _shown_as(marker: re.Match[str]) -> str:
    """An entity is its kind, its name and more; a link is its words and its target. The rest stand for no words."""
    kind, _, rest = str(marker[1]).partition("\ue202")
    first = rest.partition("\ue202")[0]
    if kind.endswith("entity"):
        try:
            name = from_json(first)[1]
        except (ValueError, LookupError, TypeError):
            return ""
        return name.replace("\0", "") if isinstance(name, str) else ""
    return first if kind in ("url", "link", "link_title", "video") else ""
