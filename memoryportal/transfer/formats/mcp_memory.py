"""The MCP reference memory server's `memory.jsonl`. Its entities are things and other people, and never accounts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from pydantic import Field

from memoryportal.core.errors import Invalid
from memoryportal.core.limits import TEXT_LENGTH
from memoryportal.transfer.documents import Document
from memoryportal.transfer.formats.foreign import Foreign, Row, each, memory
from memoryportal.transfer.lines import Place
from memoryportal.transfer.rows import Rows

PRODUCT = "MCP memory server"


class Entry(Foreign):
    type: Literal["entity", "relation"]
    name: str | None = Field(None, max_length=TEXT_LENGTH)  # It is repeated in every observation.
    observations: list[str] = []
    start: str | None = Field(None, alias="from")
    relation: str | None = Field(None, alias="relationType")
    to: str | None = None


def kind_of(row: Row) -> str | None:
    return "graph" if row.get("type") in ("entity", "relation") else None


def read(documents: Mapping[str, Sequence[Document]]) -> Rows:
    return each(documents["graph"], Entry, _facts)


def _facts(place: Place, entry: Entry) -> Iterator[Any]:
    if entry.type == "relation" and entry.start and entry.relation and entry.to:
        yield memory(PRODUCT, None, f"{entry.start} {entry.relation} {entry.to}")
    elif entry.type == "entity" and entry.name and (observed := [text for text in entry.observations if text.strip()]):
        yield from (memory(PRODUCT, None, f"{entry.name}: {text}") for text in observed)
    else:
        yield Invalid("This entity has no observations, or this relation lacks a part.", code="no_text")
