"""The three kinds of line in our data file. A reader of any format produces these."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, ValidationError, model_validator

from memoryportal.core.assertions import Act
from memoryportal.core.drafts import DerivationName, Draft, EvidenceRef, Source, as_list
from memoryportal.core.errors import Conflict, Invalid
from memoryportal.core.limits import ConversationId, Count, Email, Input, Label, Moment, StoredText, describe
from memoryportal.core.turns import Gap, NewTurn, not_yet_stored
from memoryportal.core.wording import is_blank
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
    state: Literal["available"] = Field("available", exclude=True)


class RemovedTurn(Gap):
    at: FileMoment | None = None


class ConversationLine(Input):
    person: FileId
    id: Annotated[ConversationId, BeforeValidator(_digits_as_text)]
    title: Label | None = None
    turns: list[FileTurn] = []
    removed_turns: list[RemovedTurn] = []
    deleted: StrictBool = False

    @property
    def every_turn(self) -> list[FileTurn | RemovedTurn]:
        return [*self.turns, *self.removed_turns]

    @property
    def has_only_marks(self) -> bool:
        return not self.turns

    @model_validator(mode="before")
    @classmethod
    def _removed_turns_apart(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(turns := fields.get("turns"), list):
            return fields
        removed = [turn for turn in turns if isinstance(turn, dict) and turn.get("state") in ("deleted", "expired")]
        return {**fields, "turns": [turn for turn in turns if turn not in removed], "removed_turns": removed}

    @model_validator(mode="after")
    def _one_text_a_number(self) -> Self:
        if not (self.turns or self.removed_turns or self.deleted):
            raise ValueError("turns: is required, with at least one turn")
        if self.deleted and self.turns:
            raise ValueError("deleted: a deleted conversation has no turns with text, so leave out one or the other")
        try:
            not_yet_stored({}, self.turns)
        except Conflict:
            raise ValueError("turns: two different turns have the same number, so renumber them") from None
        return self


class Declined(ConversationLine):
    """An upload's conversation that was not chosen. Whether its memories may cite what is here still depends on it."""


class AssertionLine(Input):
    derivation: DerivationName = "unknown"
    act: Act = Act.WRITTEN
    typed: StrictBool = False
    written_at: FileMoment | None = None
    written_by: Label | None = None
    source: Source | None = None
    event_time: FileMoment | None = None
    expires_at: FileMoment | None = None
    evidence: Annotated[list[EvidenceRef], BeforeValidator(as_list)] = []


class MemoryLine(Draft):
    person: FileId
    text: StoredText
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
    evidence: Annotated[list[EvidenceRef], BeforeValidator(as_list)] = []  # Repeated writes can gather more than 20.
    # Lines with the same `record_id` are the versions of one record, of which one is current.
    record_id: FileId | None = None
    is_current: StrictBool = True
    # In the order of their arrival. If there are any, the line's own origin is only a summary of them.
    assertions: list[AssertionLine] = []

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        """An export comes back whole, though release 0.1.0 took a text of zero-width characters."""
        if is_blank(self.text) and not (self.record_id and self.text.strip()):
            raise ValueError("text: must not be blank")
        return self

    @property
    def label(self) -> str | None:
        """The id by which a later line may name it."""
        return self.record_id or self.id or self.external_id

    @property
    def cited_conversations(self) -> list[str]:
        references = [ref for each in self.assertions for ref in each.evidence] if self.assertions else self.evidence
        return [ref.conversation_id for ref in references]

    def _has_its_own_history(self) -> bool:
        return bool(self.record_id)

    @model_validator(mode="after")
    def _belongs_to_a_record(self) -> Self:
        if not (self.is_current or self.record_id):
            raise ValueError("is_current: an earlier version needs the record_id of its record")
        return self


class Unlisted(MemoryLine):
    """An upload's line that its preview counted as a duplicate. The person has not chosen it, so it may add no text."""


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
    code: str = ""

    @classmethod
    def at(cls, place: Place, message: str, code: str = "") -> "Problem":
        return cls(place.file, place.line, message, code)


@dataclass(frozen=True)
class Note:
    """Something about a file that is worth saying and stops nothing."""

    message: str
    code: str


def parse_line(row: Any, *, default_person: str | None) -> Line:
    if not isinstance(row, Mapping):
        raise Invalid("This is not a JSON object; give one object for each person, conversation or memory.")
    fields = {name: value for name, value in row.items() if value is not None}
    for alias, name in ALIASES.items():
        if alias in fields and name not in fields:
            fields[name] = fields.pop(alias)
    for name in ("derivation", "scope"):
        if isinstance(fields.get(name), str):
            fields[name] = fields[name].strip().lower()
    if isinstance(fields.get("person"), str):  # As a cell is, so that a stray space makes no second person.
        fields["person"] = fields["person"].strip()
    if default_person is not None:
        fields.setdefault("person", default_person)
    if "person" not in fields:
        raise Invalid("person: is required; add it, or give --person.", code="no_person")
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
    if name in ("", "turns", "evidence", "assertions") and isinstance(value, list):
        return [_with_whole_numbers(item, name) for item in value]
    if name in ("", "turns", "evidence", "assertions") and isinstance(value, dict):
        return {key: _with_whole_numbers(item, key or "-") for key, item in value.items()}
    return value
