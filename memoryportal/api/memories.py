"""Writing, reading, recalling and revising records."""

from typing import Annotated, Literal

from django.http import HttpResponse
from ninja import Header, Query
from pydantic import Field

from memoryportal.answers.base import Answer
from memoryportal.answers.policies import RECALL_POLICY, USE_POLICY, WRITE_POLICY, DataPolicy, new_version_policy
from memoryportal.answers.records import Investigation, Record, SharedRecord, any_record, own_record
from memoryportal.api.routing import ApiRequest, Paging, StrictRouter
from memoryportal.core.drafts import Draft
from memoryportal.core.limits import Input, Text
from memoryportal.memories import recall as recalling
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.read import get_record, list_namespaces, list_records
from memoryportal.memories.revise import confirm_record, correct_record, restore_version
from memoryportal.memories.write import Outcome, write_memory

router = StrictRouter(tags=["Memories"])


IdempotencyKey = Annotated[str | None, Header(alias="Idempotency-Key", description="Makes a retry safe for 7 days.")]


class ListQuery(RecordFilter, Paging):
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


class Records(Answer):
    records: list[Record | SharedRecord]
    next_cursor: str | None


class Namespaces(Answer):
    namespaces: list[str]


class Recalled(Answer):
    records: list[Record | SharedRecord]
    request_id: str
    data_policy: DataPolicy = RECALL_POLICY


class Counted(Answer):
    counted: int
    request_id: str
    data_policy: DataPolicy = USE_POLICY


@router.post("/memory", response={200: Written, 201: Written}, summary="Write a memory")
def write(request: ApiRequest, body: Draft, key: IdempotencyKey = None) -> HttpResponse:
    """A duplicate answers 200, and adds its evidence to the record that already says the same."""
    written = write_memory(request.auth, body, idempotency_key=key)
    request.answers_for = written.request_id
    answer = Written(record=own_record(written.record), outcome=written.outcome.value, request_id=written.request_id)
    if written.outcome in (Outcome.DUPLICATE, Outcome.HISTORY):
        answer.data_policy = WRITE_POLICY
    return answer.response(200 if written.outcome == Outcome.DUPLICATE else 201)


@router.get("/memory", response=Records, summary="List memories")
def records(request: ApiRequest, query: Query[ListQuery]) -> HttpResponse:
    """Newest first. Filters on provenance see one's own records only."""
    page = list_records(request.auth, query, after=query.cursor, limit=query.limit)
    return Records(records=[any_record(record) for record in page.items], next_cursor=page.next_cursor).response()


@router.get("/namespaces", response=Namespaces, summary="List the namespaces of one's own memories")
def namespaces(request: ApiRequest) -> HttpResponse:
    return Namespaces(namespaces=list_namespaces(request.auth)).response()


@router.post("/recall", response=Recalled, summary="Recall memories")
def recall(request: ApiRequest, body: recalling.RecallRequest, key: IdempotencyKey = None) -> HttpResponse:
    """Best first, and each counts as retrieved once. An empty cue gives the newest. The cue is stored nowhere."""
    recalled = recalling.recall(request.auth, body, idempotency_key=key)
    request.answers_for = recalled.request_id
    hits = [any_record(hit.record, score=hit.score) for hit in recalled.hits]
    return Recalled(records=hits, request_id=recalled.request_id).response()


@router.post("/memory/used", response=Counted, summary="Report memories that you retrieved yourself")
def used(request: ApiRequest, body: recalling.UseReport) -> HttpResponse:
    return Counted(counted=recalling.report_use(request.auth, body), request_id=request.auth.request_id).response()


@router.get("/memory/{id}", response=Record | SharedRecord, summary="Read a memory with its versions")
def record(request: ApiRequest, id: str) -> HttpResponse:
    """Any version's id gives the current one."""
    history = get_record(request.auth, id)
    answer = any_record(history.current)
    if isinstance(answer, Record):
        answer.versions = [own_record(version) for version in history.earlier]
        answer.investigation = Investigation.model_validate(history.investigation) if history.investigation else None
    return answer.response()


@router.post("/memory/{id}/correct", response=Revised, summary="Correct a memory")
def correct(request: ApiRequest, id: str, body: Correction) -> HttpResponse:
    corrected = correct_record(request.auth, id, text=body.text)
    return Revised(record=own_record(corrected), request_id=request.auth.request_id).response()


@router.post("/memory/{id}/confirm", response=Confirmed, summary="Confirm a memory")
def confirm(request: ApiRequest, id: str) -> HttpResponse:
    return Confirmed(record=own_record(confirm_record(request.auth, id))).response()


@router.post("/memory/{id}/restore", response=Revised, summary="Make an earlier version current again")
def restore(request: ApiRequest, id: str) -> HttpResponse:
    return Revised(record=own_record(restore_version(request.auth, id)), request_id=request.auth.request_id).response()
