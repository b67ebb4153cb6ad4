"""Deletions of more than one line. Each says first how much would go, on a page of its own."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render

from memoryportal.accounts.principal import Ability
from memoryportal.accounts.trails import log_if_staff
from memoryportal.core.errors import Conflict, Invalid
from memoryportal.core.limits import Ids, checked
from memoryportal.deletion import delete
from memoryportal.deletion.preview import count_conversations, find_matches, preview_conversation
from memoryportal.deletion.receipts import ReceiptView
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.lookup import no_such_record
from memoryportal.memories.read import get_record, get_selection
from memoryportal.transfer.undoing import preview_undo, undo_import
from memoryportal.web.pages import PortalRequest, page, way_back
from memoryportal.web.statement import Listing


@page("GET", "POST")
def selected(request: PortalRequest) -> HttpResponse:
    request.principal.require(Ability.DELETE)
    if request.method == "POST":
        ids: list[str] = checked(Ids, request.POST.getlist("memory"))
        return _done(delete.delete_selection(request.principal, ids, block_relearning=_blocks(request)))
    return _ask(request, "selected", records=get_selection(request.principal, request.GET.getlist("memory")))


@page("GET", "POST")
def matching(request: PortalRequest) -> HttpResponse:
    request.principal.require(Ability.DELETE)
    wanted = Listing(False, request.GET).matching
    if not wanted.model_fields_set:
        return redirect("delete-everything")
    changed = False
    if request.method == "POST":
        try:
            seal, block = request.POST.get("seal", ""), _blocks(request)
            return _done(delete.delete_matching(request.principal, wanted, seal=seal, block_relearning=block))
        except Conflict:
            changed = True
    return _ask(request, "matching", matching=wanted, matches=find_matches(request.principal, wanted), changed=changed)


@page("GET", "POST")
def everything(request: PortalRequest) -> HttpResponse:
    principal = request.principal
    if request.method == "POST":
        options = {"with_conversations": "conversations" in request.POST, "block_relearning": _blocks(request)}
        return _done(delete.delete_everything(principal, **options))
    matches = find_matches(principal, RecordFilter())
    return _ask(request, "everything", matches=matches, conversations=count_conversations(principal))


@page("GET", "POST")
def version(request: PortalRequest, id: str) -> HttpResponse:
    request.principal.require(Ability.DELETE)
    if request.method == "POST":
        options = {"only_this_version": True, "block_relearning": _blocks(request)}
        return _done(delete.delete_record(request.principal, id, **options))
    for earlier in get_record(request.principal, id).earlier:
        if earlier.id == id:
            return _ask(request, "version", version=earlier)
    raise no_such_record()


@page("GET", "POST")
def conversation(request: PortalRequest, id: str) -> HttpResponse:
    if request.method != "POST":
        return _ask(request, "conversation", preview=preview_conversation(request.principal, id))
    memories = request.POST.get("memories", "keep")
    if memories not in ("keep", "delete"):
        raise Invalid("memories: must be keep or delete.")
    return _done(delete.delete_conversation(request.principal, id, with_memories=memories == "delete"))


@page("GET", "POST")
def an_import(request: PortalRequest, id: str) -> HttpResponse:
    if request.method == "POST":
        return _done(undo_import(request.principal, id))
    return _ask(request, "import", imported=preview_undo(request.principal, id))


def _blocks(request: PortalRequest) -> bool:
    return "block" in request.POST


def _ask(request: PortalRequest, what: str, **context: Any) -> HttpResponse:
    request.principal.require(Ability.DELETE)
    if what not in ("selected", "version"):  # Those show records, and reading them was logged.
        log_if_staff(request.principal)
    status = 409 if context.get("changed") else 200
    return render(request, f"deletion/ask_{what}.html", {"back": way_back(request), **context}, status=status)


def _done(receipt: ReceiptView) -> HttpResponse:
    return redirect("receipt", receipt.receipt_id)
