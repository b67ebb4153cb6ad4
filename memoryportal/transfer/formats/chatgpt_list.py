"""Text copied from a "Manage memories" screen, one memory a line."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from memoryportal.transfer.documents import Document
from memoryportal.transfer.formats.foreign import memory
from memoryportal.transfer.rows import Rows, lines_of

_ENTRY = re.compile(r"(?:(?:[-*•–·]|\d+[.)])\s+)?(?:\[(\d{4}-\d\d-\d\d)\]\s*[.\-–:]?\s*)?(.*)", re.DOTALL)
_NO_MEMORY = re.compile(r"```\w*|[-*•_=]*|[#*\s]*(?:(?:saved|manage|my|your) )?memor(?:y|ies)[:*\s]*", re.IGNORECASE)


def entry(listed: str, person: str | None) -> dict[str, Any]:
    day, text = _ENTRY.findall(listed.strip())[0]
    return memory("ChatGPT", person, text, written_at=day or None)


def read(documents: Mapping[str, Sequence[Document]]) -> Rows:
    for document in documents["rows"]:
        for place, line in lines_of(document):
            if not _NO_MEMORY.fullmatch(line.strip()):
                yield place, entry(line, None)
