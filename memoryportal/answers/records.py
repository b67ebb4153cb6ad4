from typing import Any, Literal

from django.utils import dateformat, translation
from pydantic import Field, computed_field

from memoryportal.answers.base import Answer, Time, when_known
from memoryportal.core.drafts import DerivationName
from memoryportal.core.hints.flags import Flag
from memoryportal.memories.recall import Hit, Match
from memoryportal.memories.visibility import OwnRecord, VisibleRecord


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


class MoreEvidence(Evidence):
    derivation: DerivationName = Field(description="That of the write which cited it; unknown if that was not kept.")


class Predecessor(Answer):
    id: str
    text: str
    written_at: Time | None


class SourceClaim(Answer):
    type: str
    id: str | None


class Assertion(Answer):
    """One occasion on which the fact was written."""

    derivation: DerivationName
    written_at: Time | None
    written_by: str | None
    source: SourceClaim | None
    evidence: list[Evidence]
    act: Literal["written", "corrected", "restored", "also_cited", "kept"]
    typed: bool
    event_time: Time | None
    expires_at: Time | None
    import_id: str | None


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
    derivation: DerivationName
    evidence: Evidence | None
    more_evidence: list[MoreEvidence]
    assertion_count: int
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
    flags: list[Flag] = Field(description="Hints at what the text may hold, from word lists and patterns.")
    source: SourceClaim | None
    metadata: dict[str, Any]
    data: Any
    matched: list[Match] | None = when_known()
    investigated_until: Time | None = when_known()
    investigation: Investigation | None = when_known()
    assertions: list[Assertion] | None = when_known()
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
    if score is not None:
        answer.score = score
    return answer


def recalled_record(hit: Hit) -> Record | SharedRecord:
    answer = any_record(hit.record, score=hit.score)
    if isinstance(answer, Record):
        answer.matched = hit.matched
    return answer
