"""What a writer asks to have remembered."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from memoryportal.core.assertions import Place, Reference
from memoryportal.core.canonical import canonical
from memoryportal.core.limits import (
    TURN_LENGTH,
    ConversationId,
    Count,
    Data,
    Input,
    Label,
    Metadata,
    Moment,
    SourceType,
    Text,
)
from memoryportal.core.redaction import redacted

DEFAULT_NAMESPACE = "default"

ScopeName = Literal["user", "org"]
DerivationName = Literal["stated", "inferred", "unknown"]
Offset = Annotated[int, Field(strict=True, ge=0, le=TURN_LENGTH)]


def as_list(value: object) -> object:
    if value is None:
        return []
    return [value] if isinstance(value, dict) else value


class EvidenceRef(Input):
    conversation_id: ConversationId
    turn: Count | None = None
    start: Offset | None = Field(None, description="Where the quote starts in the turn, in code points.")
    end: Offset | None = None

    @model_validator(mode="after")
    def _picks_something(self) -> Self:
        if self.turn is None and (self.start is not None or self.end is not None):
            raise ValueError("start and end need a turn")
        if self.end is not None and self.end <= (self.start or 0):
            raise ValueError("end must be greater than start")
        return self


class Source(Input):
    """The caller's claim about where the fact came from. It is shown as unverified and authorises nothing."""

    type: SourceType
    id: Label | None = None


_EvidenceList = Annotated[list[EvidenceRef], Field(max_length=20)]


class Draft(Input):
    text: Text
    derivation: DerivationName
    evidence: Annotated[
        _EvidenceList, BeforeValidator(as_list, json_schema_input_type=_EvidenceList | EvidenceRef | None)
    ] = []
    written_by: Label | None = None
    scope: ScopeName = "user"
    namespace: Label = DEFAULT_NAMESPACE
    key: Label | None = None
    supersedes: Label | None = None
    external_id: Label | None = None
    event_time: Moment | None = None
    expires_at: Moment | None = None
    metadata: Annotated[Metadata, AfterValidator(redacted)] | None = None
    data: Data = None
    source: Source | None = None

    @model_validator(mode="after")
    def _names_one_predecessor(self) -> Self:
        if self.key and self.supersedes and not self._has_its_own_history():
            raise ValueError("key and supersedes cannot both be given, so leave one out")
        return self

    def _has_its_own_history(self) -> bool:
        return False

    def not_taken(self, **held: object) -> list[str]:
        """The fields that it gave and that the record, which has these values now, did not take."""
        given = dict(self) | {"metadata": self.metadata or None}
        return [name for name, value in held.items() if canonical(given[name]) not in ("null", canonical(value))]

    @property
    def references(self) -> list[Reference]:
        return references_in(self.evidence)


class Amendment(Input):
    """What an application may change of a record without making a new version."""

    metadata: Annotated[Metadata, AfterValidator(redacted)] | None = Field(None, description="It replaces the old.")
    expires_at: Moment | None = Field(None, description="Null means never. Leave it out to keep it as it is.")

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.metadata is None and not self.sets_expiry:
            raise ValueError("give metadata, expires_at or both")
        return self

    @property
    def sets_expiry(self) -> bool:
        return "expires_at" in self.model_fields_set


class Batch(Input):
    records: Annotated[list[Draft], Field(min_length=1, max_length=100)]


def references_in(evidence: Iterable[EvidenceRef]) -> list[Reference]:
    """One for each turn cited."""
    distinct: dict[Place, Reference] = {}
    for ref in evidence:
        reference = Reference(ref.conversation_id, ref.turn, ref.start, ref.end)
        distinct.setdefault(reference.place, reference)
    return list(distinct.values())
