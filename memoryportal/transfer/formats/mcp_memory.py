"""The MCP reference memory server's `memory.jsonl`, and its look-alikes'. An entity is never an account."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field

from memoryportal.core.errors import Invalid
from memoryportal.core.limits import TEXT_LENGTH
from memoryportal.transfer.documents import Document
from memoryportal.transfer.formats.foreign import Foreign, Row, each, memory
from memoryportal.transfer.lines import Place
from memoryportal.transfer.rows import Rows

PRODUCT = "MCP memory server"
_RELATION = ("relationType", "relation_type", "relationship")


def _texts(observations: object) -> object:
    """Some servers keep a date beside each."""
    listed = observations if isinstance(observations, list) else [observations or ""]
    return [each.get("content") or each.get("text") or "" if isinstance(each, dict) else each or "" for each in listed]


class Entry(Foreign):
    """An entity, a relation or a whole graph. Servers differ in `type`, so its fields tell which."""

    name: str | None = Field(None, max_length=TEXT_LENGTH)  # It is repeated in every observation.
    observations: Annotated[list[str], BeforeValidator(_texts)] = []
    start: str | None = Field(None, validation_alias=AliasChoices("from", "source", "from_entity"))
    relation: str | None = Field(None, validation_alias=AliasChoices(*_RELATION))
    to: str | None = Field(None, validation_alias=AliasChoices("to", "target", "to_entity"))
    entities: list["Entry"] = []
    relations: list["Entry"] = []


def kind_of(row: Row) -> str | None:
    is_typed = str(row.get("type")).lower() in ("entity", "relation")
    is_shaped = {"name", "observations"} <= row.keys() or row.keys() & set(_RELATION)
    is_a_graph = isinstance(row.get("entities"), list) and not row.keys() & {"text", "memory"}
    return "graph" if is_typed or is_shaped or is_a_graph else None


def read(documents: Mapping[str, Sequence[Document]]) -> Rows:
    return each(documents["graph"], Entry, _facts)


def _facts(place: Place, entry: Entry) -> Iterator[Any]:
    if entry.entities or entry.relations:
        yield from (fact for part in (*entry.entities, *entry.relations) for fact in _facts(place, part))
    elif entry.start and entry.relation and entry.to:
        yield memory(PRODUCT, None, f"{entry.start} {entry.relation} {entry.to}")
    elif entry.name and (observed := [text for text in entry.observations if text.strip()]):
        yield from (memory(PRODUCT, None, f"{entry.name}: {text}") for text in observed)
    else:
        yield Invalid("This entity has no observations, or this relation lacks a part.", code="no_text")
