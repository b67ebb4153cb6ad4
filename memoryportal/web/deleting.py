"""Deletions of more than one line. Each says first how much would go, on a page of its own."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from memoryportal.accounts.principal import Ability
from memoryportal.accounts.trails import log_access, log_if_staff
from memoryportal.audit.models import Action
from memoryportal.core.deletion_options import ConversationDeletion
from memoryportal.core.errors import NotFound
from memoryportal.core.limits import Count, Ids, checked
from memoryportal.deletion.of_conversations import OneConversation, SomeTurns
from memoryportal.deletion.of_records import Matching, OneRecord, Selection
from memoryportal.deletion.on_request import PlanChanged, Request, delete, plan_deletion
from memoryportal.memories.appearances import excerpts_of
from memoryportal.memories.history import Window, get_record
from memoryportal.memories.lookup import no_such_record
from memoryportal.memories.read import get_selection
from memoryportal.transfer.everything import Everything
from memoryportal.transfer.undoing import OneImport
from memoryportal.web.glance import filter_label
from memoryportal.web.listing import Listing
from memoryportal.web.offers import as_ticked, offer_with
from memoryportal.web.pages import PortalRequest, page, way_back


@page("GET", "POST")
def selected(request: PortalRequest) -> HttpResponse:
    request.principal.require(Ability.DELETE)
    ids = checked(Ids, request.POST.getlist("memory")) if _is_confirmed(request) else request.GET.getlist("memory")
    if done := _carry_out(request, Selection(ids, _blocks(request))):
        return done
    records = get_selection(request.principal, ids)
    plan = plan_deletion(request.principal, Selection([record.id for record in records]))
    if {record.id for record in records} != {record.id for record in plan.records}:  # Replaced in between.
        records = get_selection(request.principal, ids)
    return _ask(request, "selected", records=records, plan=plan, seal=plan.seal)


@page("GET", "POST")
def matching(request: PortalRequest) -> HttpResponse:
    request.principal.require(Ability.DELETE)
    listing = Listing(False, request.GET)
    wanted = listing.matching
    if not wanted.model_fields_set:
        return redirect("delete-everything")
    if done := _carry_out(request, Matching(wanted, _blocks(request)), without_seal=""):
        return done
    plan = plan_deletion(request.principal, Matching(wanted))
    log_if_staff(request.principal)
    filters = [filter_label(*each) for each in listing.filters.items()]
    return _ask(request, "matching", matching=wanted, filters=filters, plan=plan, seal=plan.seal)


@page("GET", "POST")
def everything(request: PortalRequest) -> HttpResponse:
    """It has no seal: it takes whatever is there by then, and says so."""
    if done := _carry_out(request, Everything("conversations" in request.POST, _blocks(request))):
        return done
    plan = plan_deletion(request.principal, Everything(with_conversations=True))
    log_if_staff(request.principal)
    return _ask(request, "everything", plan=plan)


@page("GET", "POST")
def version(request: PortalRequest, id: str) -> HttpResponse:
    asked = OneRecord(id, only_this_version=True)
    if done := _carry_out(request, as_ticked(asked, request.POST)):
        return done
    request.principal.require(Ability.DELETE)
    named = get_record(request.principal, id, evidence_limit=0, window=Window(slice(0), slice(0))).named
    if named is None:
        raise no_such_record()
    return _ask(request, "version", version=named, offer=offer_with(request.principal, asked))


@page("GET", "POST")
def conversation(request: PortalRequest, id: str) -> HttpResponse:
    options = checked(ConversationDeletion, {name: request.POST[name] for name in {"memories"} & request.POST.keys()})
    if done := _carry_out(request, OneConversation(id, options.with_memories)):
        return done
    alone, plan = (plan_deletion(request.principal, OneConversation(id, too)) for too in (False, True))
    log_if_staff(request.principal)
    seal = f"{alone.seal} {plan.seal}"
    return _ask(request, "conversation", memories=options.memories, alone=alone, plan=plan, seal=seal)


@page("GET", "POST")
def one_turn(request: PortalRequest, id: str, turn: int) -> HttpResponse:
    asked = SomeTurns(id, [checked(Count, turn)])
    if done := _carry_out(request, asked):
        return done
    plan = plan_deletion(request.principal, asked)
    for excerpt in excerpts_of(request.principal, plan.held_turns, [], most=1):
        log_access(request.principal, Action.CONVERSATION)
        back = f"{reverse('conversation', args=[id])}?turn={turn}#turn-{turn}"
        return _ask(request, "turn", plan=plan, excerpt=excerpt, back=back)
    raise NotFound("There is no such turn.")


@page("GET", "POST")
def an_import(request: PortalRequest, id: str) -> HttpResponse:
    if done := _carry_out(request, OneImport(id)):
        return done
    plan = plan_deletion(request.principal, OneImport(id))
    log_if_staff(request.principal)
    return _ask(request, "import", plan=plan, seal=plan.seal)


def _is_confirmed(request: PortalRequest) -> bool:
    return request.method == "POST"


def _blocks(request: PortalRequest) -> bool:
    return "block" in request.POST


def _carry_out(request: PortalRequest, asked: Request, *, without_seal: str | None = None) -> HttpResponse | None:
    """None if the person has yet to confirm it, or must be asked again."""
    if not _is_confirmed(request):
        return None
    try:
        receipt = delete(request.principal, asked, seal=request.POST.get("seal", without_seal))
    except PlanChanged:
        return None
    return redirect("receipt", receipt.receipt_id)


def _ask(request: PortalRequest, what: str, **context: Any) -> HttpResponse:
    changed = _is_confirmed(request)
    context = {"back": way_back(request), "changed": changed, "secrets": [], **context}
    return render(request, f"deletion/ask_{what}.html", context, status=409 if changed else 200)
