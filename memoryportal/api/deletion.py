"""Deleting, and receipts."""

from typing import Literal, Self

from django.http import HttpResponse
from ninja import Query
from pydantic import StrictBool, model_validator

from memoryportal.answers.base import Answer
from memoryportal.answers.receipts import Receipt, receipt_response
from memoryportal.api.routing import ApiRequest, ApplicationKey, Paging, StrictRouter
from memoryportal.core.limits import Ids, Input, Label
from memoryportal.deletion import delete
from memoryportal.deletion.receipts import get_receipt, list_receipts, retry_receipt
from memoryportal.deletion.stages import complete_job
from memoryportal.transfer.undoing import undo_import

router = StrictRouter(tags=["Deletion"])

KeepOrDelete = Literal["keep", "delete"]


class RecordDeletion(Input):
    relearn: Literal["block", "allow"] = "block"
    evidence: KeepOrDelete = "keep"
    only_this_version: StrictBool = False


class BulkDeletion(Input):
    ids: Ids | None = None
    namespace: Label | None = None
    import_id: Label | None = None
    all: StrictBool = False
    conversations: KeepOrDelete | None = None
    relearn: Literal["block", "allow"] | None = None

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if sum(map(bool, (self.ids, self.namespace, self.import_id, self.all))) != 1:
            raise ValueError("give exactly one of ids, namespace, import_id and all: true")
        if self.conversations and not self.all:
            raise ValueError("conversations goes only with all: true")
        if self.import_id and self.relearn == "block":
            raise ValueError("relearn: undoing an import guards nothing, so leave it out")
        return self


class ConversationDeletion(Input):
    memories: KeepOrDelete = "keep"


class Job(Answer):
    job_id: str
    status: str


class Receipts(Answer):
    receipts: list[Receipt]
    next_cursor: str | None


@router.post("/memory/delete", response=Receipt, summary="Delete several memories")
def delete_many(request: ApiRequest, body: BulkDeletion) -> HttpResponse:
    """One's own only: a single foreign id refuses the whole request."""
    principal, block = request.auth, body.relearn != "allow"
    if body.ids:
        receipt = delete.delete_selection(principal, body.ids, block_relearning=block)
    elif body.import_id:
        receipt = undo_import(principal, body.import_id)
    elif body.namespace:
        receipt = delete.delete_namespace(principal, body.namespace, block_relearning=body.relearn == "block")
    else:
        with_conversations = body.conversations == "delete"
        receipt = delete.delete_everything(principal, with_conversations=with_conversations, block_relearning=block)
    return receipt_response(receipt)


@router.post("/memory/{id}/delete", response=Receipt, summary="Delete a memory")
def delete_one(request: ApiRequest, id: str, body: RecordDeletion = RecordDeletion()) -> HttpResponse:
    """Any version's id deletes the record with all its versions. Asking again answers the same receipt."""
    receipt = delete.delete_record(
        request.auth,
        id,
        block_relearning=body.relearn == "block",
        with_cited_turns=body.evidence == "delete",
        only_this_version=body.only_this_version,
    )
    return receipt_response(receipt)


@router.post("/conversations/{id}/delete", response=Receipt, summary="Delete a conversation")
def delete_conversation(
    request: ApiRequest, id: str, body: ConversationDeletion = ConversationDeletion()
) -> HttpResponse:
    return receipt_response(delete.delete_conversation(request.auth, id, with_memories=body.memories == "delete"))


@router.get("/receipts", response=Receipts, summary="List receipts")
def receipts(request: ApiRequest, query: Query[Paging]) -> HttpResponse:
    page = list_receipts(request.auth, cursor=query.cursor, limit=query.limit)
    return Receipts.model_validate({"receipts": page.items, "next_cursor": page.next_cursor}).response()


@router.get("/receipts/{id}", response=Receipt, summary="Read a receipt")
def receipt(request: ApiRequest, id: str) -> HttpResponse:
    return receipt_response(get_receipt(request.auth, id))


@router.post("/receipts/{id}/retry", response=Receipt, summary="Try a receipt's failed stages again")
def retry(request: ApiRequest, id: str) -> HttpResponse:
    return receipt_response(retry_receipt(request.auth, id))


@router.post("/deletion-jobs/{job_id}/complete", response=Job, auth=ApplicationKey(), summary="Report a purge")
def complete(request: ApiRequest, job_id: str) -> HttpResponse:
    """For a webhook that answered 202. The stage is purged once each of its calls is."""
    return Job(job_id=job_id, status=complete_job(request.auth, job_id)).response()
