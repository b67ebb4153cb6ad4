"""Text copied from a "Manage memories" screen, one memory a line."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from memoryportal.transfer.documents import Document
from memoryportal.transfer.formats.foreign import memory
from memoryportal.transfer.lines import Place
from memoryportal.transfer.rows import Rows, lines_of

# A number before a date in brackets is always the list's.
_NUMBER = re.compile(r"\d+[.)]\s+(?=\[\d{4}-)|(\d{1,3})[.)]\s+")
_ENTRY = re.compile(r"(?:[-*•–·]\s+)?(?:\[(\d{4}-\d\d-\d\d)\]\s*[.\-–:]?\s*)?(.*)", re.DOTALL)
_NO_MEMORY = re.compile(r"```\w*|[-*•_=]*|[#*\s]*(?:(?:saved|manage|my|your) )?memor(?:y|ies)[:*\s]*", re.IGNORECASE)


def entry(listed: str, person: str | None, *, is_numbered: bool = True) -> dict[str, Any]:
    number = _NUMBER.match(listed := listed.strip())
    day, text = _ENTRY.findall(listed[number.end() :] if number and (is_numbered or not number[1]) else listed)[0]
    return memory("ChatGPT", person, text, written_at=day or None)


def read(documents: Mapping[str, Sequence[Document]]) -> Rows:
    for document in documents["rows"]:
        is_numbered = _is_a_numbered_list(line for _, line in _entries(document))
        for place, line in _entries(document):
            yield place, entry(line, None, is_numbered=is_numbered)


def _entries(document: Document) -> Iterator[tuple[Place, str]]:
    return ((place, line.strip()) for place, line in lines_of(document) if not _NO_MEMORY.fullmatch(line.strip()))


def _is_a_numbered_list(lines: Iterable[str]) -> bool:
    """Otherwise a number that begins a line is part of what it says."""
    starts = [_NUMBER.match(line) for line in islice(lines, 1_000)]
    numbers = [start[1] for start in starts if start]
    return 2 * len(numbers) > len(starts) and (len(numbers) > 1 or numbers[0] in ("1", None))
