"""The shapes that the API answers with. They are built from the product's own types, field by field."""

from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal

from django.conf import settings
from django.http import HttpResponse
from django.utils import dateformat, translation
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, WithJsonSchema, computed_field

from memoryportal.deletion.receipts import ReceiptView
from memoryportal.memories.visibility import OwnRecord, VisibleRecord


def utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC).isoformat()[:19]}Z"


Time = Annotated[
    datetime,
    PlainSerializer(utc),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


def when_known() -> Any:
    """A field that is left out, not null, when it has no value."""
    return Field(None, exclude_if=lambda value: value is None)


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    def response(self, status: int = 200, content_type: str = "application/json") -> HttpResponse:
        return HttpResponse(self.model_dump_json(), status=status, content_type=content_type)


class DeletionPolicy(Answer):
    private_memory_removed: bool
    operational_history_retained: bool = True


class DataPolicy(Answer):
    """What happened to the data of this one operation."""

    model_config = ConfigDict(frozen=True)  # So that pydantic need not copy it into every answer.

    version: Literal["1"] = "1"
    input: Literal["submitted_text", "recall_cue", "none"]
    private_memory: Literal["retained", "read", "deleted", "blocked_consent", "blocked_storage"]
    derived_representation: Literal["not_created", "created", "deleted"] = "not_created"
    operational_record: Literal["retained_redacted", "not_recorded"] = "retained_redacted"
    aggregate_learning: Literal["not_staged"] = "not_staged"
    external_processors: tuple[str, ...] = ()
    deletion: DeletionPolicy | None = None


WRITE_POLICY = DataPolicy(input="submitted_text", private_memory="retained")
_EMBEDDED_POLICY = WRITE_POLICY.model_copy(update={"derived_representation": "created"})
RECALL_POLICY = DataPolicy(input="recall_cue", private_memory="read")
USE_POLICY = DataPolicy(input="none", private_memory="read")


def new_version_policy() -> DataPolicy:
    """For a write that made a current version, which is when a vector is made."""
    return _EMBEDDED_POLICY if settings.SEMANTIC_MODEL else WRITE_POLICY


class Evidence(Answer):
    conversation_id: str
    turn: int | None
    state: Literal["available", "deleted", "expired", "not_held", "unavailable"]
    role: str | None
    quote: str | None
    deep_link: str | None
    start: int | None = when_known()
    end: int | None = when_known()
    reported: bool = Field(False, exclude_if=lambda reported: not reported)


class Predecessor(Answer):
    id: str
    text: str
    written_at: Time | None


class SourceClaim(Answer):
    type: str
    id: str | None


class Retrieval(Answer):
    at: Time
    rank: int
    request_id: str | None
    conversation_id: str | None
    turn: int | None


class Investigation(Answer):
    opened_at: Time
    ends_at: Time
    reason: str
    total: int
    retrievals: list[Retrieval]


class OperationEvent(Answer):
    request_id: str
    operation: str
    scope: str | None
    namespace: str | None
    status: str
    consent: str
    model: str
    latency_ms: float
    replayed: bool
    at: Time


class SharedRecord(Answer):
    """All that anyone sees of a colleague's shared record."""

    id: str
    text: str
    scope: Literal["user", "org"]
    written_at: Time | None
    score: float | None = when_known()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def visible_to(self) -> str:
        return "you only" if self.scope == "user" else "everyone in your organisation"


class Record(SharedRecord):
    """One's own record, with its provenance."""

    record_id: str
    is_current: bool
    derivation: Literal["stated", "inferred", "unknown"]
    evidence: Evidence | None
    more_evidence: list[Evidence]
    source_conversation: str | None = None
    source_user: str
    origin_note: str | None = None
    written_by: str | None
    last_used_at: Time | None
    use_count: int
    updated_from: Predecessor | None
    namespace: str
    key: str | None
    external_id: str | None
    import_id: str | None
    event_time: Time | None
    expires_at: Time | None
    confirmed_at: Time | None
    pinned: bool
    source: SourceClaim | None
    metadata: dict[str, Any]
    data: Any
    investigated_until: Time | None = when_known()
    investigation: Investigation | None = when_known()
    versions: list["Record"] | None = when_known()


def own_record(record: OwnRecord) -> Record:
    answer = Record.model_validate(record)
    answer.source_conversation = record.evidence.conversation_id if record.evidence else None
    if record.origin_unrecorded:
        answer.origin_note = "origin not recorded"
        if record.imported_from:
            answer.origin_note += f" (imported from {record.imported_from})"
        elif record.predates:
            with translation.override(None):
                answer.origin_note += f" (written before {dateformat.format(record.predates, record.predates_format)})"
    return answer


def any_record(record: VisibleRecord, *, score: float | None = None) -> Record | SharedRecord:
    answer = own_record(record) if isinstance(record, OwnRecord) else SharedRecord.model_validate(record)
    answer.score = score
    return answer


class Stage(Answer):
    store: str
    status: Literal["queued", "purged", "aged_out_by", "failed"]
    basis: Literal["verified", "acknowledged", "rewritten", "declared"] | None = when_known()
    date: Annotated[date | None, when_known()]
    job_id: str | None = when_known()
    removed: int | None = when_known()


class Receipt(Answer):
    receipt_id: str
    requested_at: Time
    requested_by: str | None
    primary_deleted: int
    versions_deleted: int
    turns_deleted: int
    memories_kept: int | None = when_known()
    status: Literal["needs_attention", "in_progress", "ageing_out", "complete"]
    gone_everywhere_by: date | None
    derived: list[Stage]
    retained: list[str]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def data_policy(self) -> DataPolicy:
        removed = bool(self.primary_deleted or self.versions_deleted or self.turns_deleted)
        had_vectors = any(stage.store == "vector_index" and stage.basis == "verified" for stage in self.derived)
        return DataPolicy(
            input="none",
            private_memory="deleted",
            derived_representation="deleted" if had_vectors else "not_created",
            deletion=DeletionPolicy(private_memory_removed=removed),
        )


def receipt(view: ReceiptView) -> HttpResponse:
    return Receipt.model_validate(view).response()
