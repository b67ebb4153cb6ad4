"""Deleting, and receipts."""

from typing import Any

from django.http import HttpResponse
from ninja import Query

from memoryportal.answers.base import Answer
from memoryportal.answers.receipts import Receipt, receipt_response
from memoryportal.api.routing import ApiRequest, ApplicationKey, Paging, StrictRouter
from memoryportal.core.deletion_options import BulkDeletion, ConversationDeletion, RecordDeletion, TurnsDeletion
from memoryportal.deletion.of_conversations import OneConversation, SomeTurns
from memoryportal.deletion.of_records import Namespace, OneRecord, Selection
from memoryportal.deletion.on_request import Request, delete
from memoryportal.deletion.receipts import get_receipt, list_receipts, retry_receipt
from memoryportal.deletion.stages import complete_job
from memoryportal.staff.proof import sign_own
from memoryportal.transfer.everything import Everything
from memoryportal.transfer.undoing import OneImport

router = StrictRouter(tags=["Deletion"])


class Job(Answer):
    job_id: str
    status: str


class Receipts(Answer):
    receipts: list[Receipt]
    next_cursor: str | None


@router.post("/memory/delete", response=Receipt, summary="Delete several memories")
def delete_many(request: ApiRequest, body: BulkDeletion) -> HttpResponse:
    """One's own only: a single foreign id refuses the whole request."""
    return receipt_response(delete(request.auth, _request_in(body)))


@router.post("/memory/{id}/delete", response=Receipt, summary="Delete a memory")
def delete_one(request: ApiRequest, id: str, body: RecordDeletion = RecordDeletion()) -> HttpResponse:
    """Any version's id deletes the record with all its versions. Asking again answers the same receipt."""
    return receipt_response(delete(request.auth, OneRecord.of(id, body)))


@router.post("/conversations/{id}/delete", response=Receipt, summary="Delete a conversation")
def delete_conversation(
    request: ApiRequest, id: str, body: ConversationDeletion = ConversationDeletion()
) -> HttpResponse:
    return receipt_response(delete(request.auth, OneConversation(id, with_memories=body.with_memories)))


@router.post("/conversations/{id}/turns/delete", response=Receipt, summary="Delete turns")
def delete_turns(request: ApiRequest, id: str, body: TurnsDeletion) -> HttpResponse:
    """Memories that cite them stay, without their quotes. Asking again answers the same receipt."""
    return receipt_response(delete(request.auth, SomeTurns(id, body.turns)))


@router.get("/receipts", response=Receipts, summary="List receipts")
def receipts(request: ApiRequest, query: Query[Paging]) -> HttpResponse:
    page = list_receipts(request.auth, cursor=query.cursor, limit=query.limit)
    return Receipts.model_validate({"receipts": page.items, "next_cursor": page.next_cursor}).response()


@router.get("/receipts/{id}", response=Receipt, summary="Read a receipt")
def receipt(request: ApiRequest, id: str) -> HttpResponse:
    return receipt_response(get_receipt(request.auth, id))


@router.get("/receipts/{id}/signed", response=dict[str, Any], summary="Download a receipt as a signed document")
def signed_receipt(request: ApiRequest, id: str) -> HttpResponse:
    """`memoryportal receipt verify` checks it, with no access to this server."""
    return HttpResponse(sign_own(request.auth, id), content_type="application/json")


@router.post("/receipts/{id}/retry", response=Receipt, summary="Try a receipt's failed stages again")
def retry(request: ApiRequest, id: str) -> HttpResponse:
    return receipt_response(retry_receipt(request.auth, id))


@router.post("/deletion-jobs/{job_id}/complete", response=Job, auth=ApplicationKey(), summary="Report a purge")
def complete(request: ApiRequest, job_id: str) -> HttpResponse:
    """For a webhook that answered 202. The stage is purged once each of its calls is."""
    return Job(job_id=job_id, status=complete_job(request.auth, job_id)).response()


def _request_in(body: BulkDeletion) -> Request:
    if body.ids:
        return Selection(body.ids, body.guards)
    if body.import_id:
        return OneImport(body.import_id)
    if body.namespace:
        return Namespace(body.namespace, body.guards)
    return Everything(body.conversations == "delete", body.guards)
