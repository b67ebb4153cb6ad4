"""Between a LangGraph value, which is any JSON object, and the sentence that a person reads."""

import json
import operator
from collections.abc import Mapping
from typing import Any

from memoryportal.client.langgraph_places import ROOT
from memoryportal.client.models import Record
from memoryportal.core.limits import TEXT_LENGTH
from memoryportal.core.wording import is_blank

_TEXT_FIELDS = ("content", "text", "memory", "fact")
_COMPARISONS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def describe(value: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The text to show, and the shape into which the person's correction of it will go."""
    content = value.get("content")
    if isinstance(content, dict):  # LangMem's. Free text fits no schema, so a correction becomes its plain Memory.
        return describe(content)[0], {}
    named = [name for name in _TEXT_FIELDS if isinstance(value.get(name), str)] or list(value)[: len(value) == 1]
    if named and isinstance(value[named[0]], str) and not is_blank(value[named[0]]):
        return value[named[0]][:TEXT_LENGTH], {"field": named[0]}
    parts = (
        f"{name}: {item if isinstance(item, str) else json.dumps(item, ensure_ascii=False)}"
        for name, item in value.items()
    )
    return "; ".join(parts)[:TEXT_LENGTH] or "{}", {}


def notes_on(record: Record) -> dict[str, Any]:
    """What the store keeps beside a value."""
    notes = record.metadata.get(ROOT)
    return notes if isinstance(notes, dict) else {}


def value_of(record: Record) -> dict[str, Any]:
    """A correction drops `data`, and a record that the person typed never had any."""
    if isinstance(record.data, dict):
        return record.data
    field = notes_on(record).get("field")
    return {"kind": "Memory", "content": {"content": record.text}} if field is None else {field: record.text}


def passes(value: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    return all(matches(_at(value, name), item) for name, item in wanted.items())


def _at(value: Any, name: str) -> Any:
    """A name with dots is a path, as in SqliteStore, unless the value has that very key."""
    for step in [name] if name in value else name.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def matches(value: Any, wanted: Any) -> bool:
    """LangGraph's filter language."""
    if isinstance(wanted, dict):
        if any(name.startswith("$") for name in wanted):
            return all(_compare(value, name, operand) for name, operand in wanted.items())
        return isinstance(value, dict) and all(matches(value.get(name), item) for name, item in wanted.items())
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(matches, value, wanted))
    return bool(value == wanted)


def _compare(value: Any, name: str, operand: Any) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == operand) == (name == "$eq")
    if name not in _COMPARISONS:
        raise ValueError(f"Unsupported operator: {name}")
    try:
        return bool(_COMPARISONS[name](float(value), float(operand)))
    except (
        TypeError,
        ValueError,
    ):  # As PostgresStore does: text compares as text, and a missing field matches nothing.
        return isinstance(value, str) and isinstance(operand, str) and bool(_COMPARISONS[name](value, operand))
