"""The three kinds of line in our data file. A reader of any format produces these."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StrictBool, ValidationError, model_validator

from memoryportal.conversations.write import NewTurn
from memoryportal.errors import Invalid
from memoryportal.limits import ConversationId, Count, Email, Input, Label, Moment, describe
from memoryportal.memories.drafts import DerivationName, Draft
from memoryportal.transfer.dates import read_date


def _digits_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


FileMoment = Annotated[Moment, BeforeValidator(read_date)]
FileId = Annotated[Label, BeforeValidator(_digits_as_text)]


class PersonLine(Input):
    person: FileId
    name: Label | None = None
    email: Email | None = None


class FileTurn(NewTurn):
    at: FileMoment | None = None


class ConversationLine(Input):
    person: FileId
    id: Annotated[ConversationId, BeforeValidator(_digits_as_text)]
    title: Label | None = None
    turns: Annotated[list[FileTurn], Field(min_length=1)]

    @model_validator(mode="after")
    def _one_text_a_number(self) -> Self:
        if len({(turn.turn, turn.text) for turn in self.turns}) != len({turn.turn for turn in self.turns}):
            raise ValueError("turns: two different turns have the same number, so renumber them")
        return self


class MemoryLine(Draft):
    person: FileId
    id: FileId | None = None
    supersedes: FileId | None = None
    external_id: FileId | None = None
    derivation: DerivationName = "unknown"
    written_at: FileMoment | None = None
    event_time: FileMoment | None = None
    expires_at: FileMoment | None = None
    last_used_at: FileMoment | None = None
    confirmed_at: FileMoment | None = None
    use_count: Count | None = None
    pinned: StrictBool = False


Line = PersonLine | ConversationLine | MemoryLine
_OF_TYPE: dict[str, type[Line]] = {"person": PersonLine, "conversation": ConversationLine, "memory": MemoryLine}
_WHOLE_NUMBER = re.compile(r"(\d{1,18})(?:[.,]0+)?")
ALIASES = {"user_id": "person", "memory": "text"}


@dataclass(frozen=True)
class Place:
    file: str
    line: int  # In a JSON array, the item's position, counted from 1.


@dataclass(frozen=True)
class Problem:
    file: str
    line: int
    message: str

    @classmethod
    def at(cls, place: Place, message: str) -> "Problem":
        return cls(place.file, place.line, message)


@dataclass(frozen=True)
class Note:
    """Something about a file that is worth saying and stops nothing."""

    message: str


def parse_line(row: Any, *, default_person: str | None) -> Line:
    if not isinstance(row, Mapping):
        raise Invalid("This is not a JSON object; give one object for each person, conversation or memory.")
    fields = {name: value for name, value in row.items() if value is not None}
    for alias, name in ALIASES.items():
        if alias in fields and name not in fields:
            fields[name] = fields.pop(alias)
    if default_person is not None:
        fields.setdefault("person", default_person)
    if "person" not in fields:
        raise Invalid("person: is required; add it, or give --person.")
    shape = _OF_TYPE.get(str(fields.pop("type", "memory")).lower())
    if shape is None:
        raise Invalid("type: must be person, conversation or memory.")
    try:
        return shape.model_validate(_with_whole_numbers(fields))
    except ValidationError as error:
        raise Invalid(describe(error.errors())) from None


def _with_whole_numbers(value: Any, name: str = "") -> Any:
    """Spreadsheets and data frames write 3 as "3" or 3.0."""
    if name in ("turn", "start", "end", "use_count") and (number := _WHOLE_NUMBER.fullmatch(str(value))):
        return int(number[1])
    if name in ("", "turns", "evidence") and isinstance(value, list):
        return [_with_whole_numbers(item, name) for item in value]
    if name in ("", "turns", "evidence") and isinstance(value, dict):
        return {key: _with_whole_numbers(item, key or "-") for key, item in value.items()}
    return value
