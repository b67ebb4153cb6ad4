"""Writing, reading, recalling and revising records."""

import operator
from typing import Annotated, Literal

from django.http import HttpResponse
from ninja import Header, Query
from pydantic import Field

from memoryportal.answers.base import Answer
from memoryportal.answers.policies import RECALL_POLICY, USE_POLICY, WRITE_POLICY, DataPolicy, new_version_policy
from memoryportal.answers.records import (
    Assertion,
    Investigation,
    Record,
    SharedRecord,
    any_record,
    own_record,
    recalled_record,
)
from memoryportal.api.routing import ApiRequest, Paging, StrictRouter
from memoryportal.core.drafts import Amendment, Batch, Draft
from memoryportal.core.errors import Refusal
from memoryportal.core.limits import LARGEST_INTEGER, Input, Text
from memoryportal.core.write_rules import fields_ignored
from memoryportal.memories import recall as recalling
from memoryportal.memories import write as writing
from memoryportal.memories.appearances import get_appearances
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.history import get_record
from memoryportal.memories.read import list_namespaces, list_records
from memoryportal.memories.write import (
    Outcome,
    amend_record,
    confirm_record,
    correct_record,
    restore_version,
    write_batch,
    write_memory,
)

router = StrictRouter(tags=["Memories"])


IdempotencyKey = Annotated[str | None, Header(alias="Idempotency-Key", description="Makes a retry safe for 7 days.")]


class Shown(Input):
    evidence_limit: Annotated[int, Field(ge=0, le=LARGEST_INTEGER)] | None = Field(
        None, description="Keeps the lead citation and this many of the newest others. By default, all are given."
    )


class ListQuery(RecordFilter, Paging, Shown):
    pass


class Correction(Input):
    text: Text


class Confirmed(Answer):
    record: Record


class Revised(Confirmed):
    request_id: str
    data_policy: DataPolicy = Field(default_factory=new_version_policy)


class Written(Revised):
    outcome: Literal["created", "duplicate", "history", "superseded"]
    ignored: list[str] = Field(
        [], description="Fields that a duplicate gave and the record did not take. Amend it.", exclude_if=operator.not_
    )


class Failure(Answer):
    status: int
    code: str
    detail: str


class Refused(Answer):
    error: Failure


class BatchWritten(Answer):
    results: list[Written | Refused]


class Records(Answer):
    records: list[Record | SharedRecord]
    next_cursor: str | None


class Namespaces(Answer):
    namespaces: list[str]


class Recalled(Answer):
    records: list[Record | SharedRecord]
    request_id: str
    data_policy: DataPolicy = RECALL_POLICY


class TurnAppearance(Answer):
    conversation_id: str
    turn: int
    role: str | None
    cited: bool


class Appearances(Answer):
    turns: list[TurnAppearance]
    records: list[str]


class Counted(Answer):
    counted: int
    request_id: str
    data_policy: DataPolicy = USE_POLICY


@router.post("/memory", response={200: Written, 201: Written}, summary="Write a memory")
def write(request: ApiRequest, body: Draft, query: Query[Shown], key: IdempotencyKey = None) -> HttpResponse:
    """A duplicate answers 200, and adds an assertion to the record that already says the same."""
    written = write_memory(request.auth, body, idempotency_key=key, evidence_limit=query.evidence_limit)
    request.answers_for = written.request_id
    return _written(body, written).response(200 if written.outcome == Outcome.DUPLICATE else 201)


@router.post("/memory/batch", response=BatchWritten, summary="Write several memories")
def write_several(request: ApiRequest, body: Batch, query: Query[Shown], key: IdempotencyKey = None) -> HttpResponse:
    """Each is written by itself, in order. One that is refused has an `error`, and does not stop the others."""
    results = write_batch(request.auth, body, idempotency_key=key, evidence_limit=query.evidence_limit)
    answers = [
        Refused(error=Failure.model_validate(result)) if isinstance(result, Refusal) else _written(draft, result)
        for draft, result in zip(body.records, results, strict=True)
    ]
    return BatchWritten(results=answers).response()


@router.get("/memory", response=Records, summary="List memories")
def records(request: ApiRequest, query: Query[ListQuery]) -> HttpResponse:
    """Newest first. Filters on provenance see one's own records only."""
    page = list_records(request.auth, query, after=query.cursor, limit=query.limit, evidence_limit=query.evidence_limit)
    return Records(records=[any_record(record) for record in page.items], next_cursor=page.next_cursor).response()


@router.get("/namespaces", response=Namespaces, summary="List the namespaces of one's own memories")
def namespaces(request: ApiRequest) -> HttpResponse:
    return Namespaces(namespaces=list_namespaces(request.auth)).response()


@router.post("/recall", response=Recalled, summary="Recall memories")
def recall(
    request: ApiRequest, body: recalling.RecallRequest, query: Query[Shown], key: IdempotencyKey = None
) -> HttpResponse:
    """Best first, and each counts as retrieved once. An empty cue gives the newest. The cue is stored nowhere."""
    recalled = recalling.recall(request.auth, body, idempotency_key=key, evidence_limit=query.evidence_limit)
    request.answers_for = recalled.request_id
    return Recalled(records=list(map(recalled_record, recalled.hits)), request_id=recalled.request_id).response()


class Ranked(Answer):
    scores: dict[str, float] = Field(description="By id, the best first. It has up to 10,000, and only what matched.")


@router.post("/memory/rank", response=Ranked, summary="Rank one's own private memories, retrieving none")
def rank(request: ApiRequest, body: recalling.RankRequest) -> HttpResponse:
    """As a recall would. It gives no text and counts nothing; report what you then use."""
    return Ranked(scores=recalling.rank(request.auth, body)).response()


@router.post("/memory/used", response=Counted, summary="Report memories that you retrieved yourself")
def used(request: ApiRequest, body: recalling.UseReport) -> HttpResponse:
    return Counted(counted=recalling.report_use(request.auth, body), request_id=request.auth.request_id).response()


@router.get("/memory/{id}", response=Record | SharedRecord, summary="Read a memory with its versions")
def record(request: ApiRequest, id: str, query: Query[Shown] = Shown()) -> HttpResponse:
    """Any version's id gives the current one."""
    history = get_record(request.auth, id, evidence_limit=query.evidence_limit)
    answer = any_record(history.current)
    if isinstance(answer, Record):
        answer.assertions = [Assertion.model_validate(each) for each in history.assertions]
        answer.versions = [own_record(version) for version in history.earlier]
        answer.investigation = Investigation.model_validate(history.investigation) if history.investigation else None
    return answer.response()


@router.get("/memory/{id}/appearances", response=Appearances, summary="Find where else a memory's words stand")
def appearances(request: ApiRequest, id: str) -> HttpResponse:
    """One's own turns and other records, still held, that any version cites or that hold its rare words."""
    return Appearances.model_validate(get_appearances(request.auth, id)).response()


@router.post("/memory/{id}/correct", response=Revised, summary="Correct a memory")
def correct(request: ApiRequest, id: str, body: Correction, query: Query[Shown] = Shown()) -> HttpResponse:
    corrected = correct_record(request.auth, id, text=body.text, evidence_limit=query.evidence_limit)
    return Revised(record=own_record(corrected), request_id=request.auth.request_id).response()


@router.post("/memory/{id}/amend", response=Confirmed, summary="Change a memory's metadata or expiry")
def amend(request: ApiRequest, id: str, body: Amendment, query: Query[Shown] = Shown()) -> HttpResponse:
    """It makes no new version, and pins nothing."""
    amended = amend_record(request.auth, id, body, evidence_limit=query.evidence_limit)
    return Confirmed(record=own_record(amended)).response()


@router.post("/memory/{id}/confirm", response=Confirmed, summary="Confirm a memory")
def confirm(request: ApiRequest, id: str, query: Query[Shown] = Shown()) -> HttpResponse:
    confirmed = confirm_record(request.auth, id, evidence_limit=query.evidence_limit)
    return Confirmed(record=own_record(confirmed)).response()


@router.post("/memory/{id}/restore", response=Revised, summary="Make an earlier version current again")
def restore(request: ApiRequest, id: str, query: Query[Shown] = Shown()) -> HttpResponse:
    restored = restore_version(request.auth, id, evidence_limit=query.evidence_limit)
    return Revised(record=own_record(restored), request_id=request.auth.request_id).response()


def _written(draft: Draft, written: writing.Written) -> Written:
    record = written.record
    answer = Written(record=own_record(record), outcome=written.outcome.value, request_id=written.request_id)
    if written.outcome.may_ignore_fields:
        answer.data_policy = WRITE_POLICY
    answer.ignored = fields_ignored(
        draft, written.outcome, metadata=record.metadata, expires_at=record.expires_at, data=record.data
    )
    return answer
