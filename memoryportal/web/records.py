"""A record's own page, and the actions on a line. Each is a plain form; htmx only spares the reload."""

import re
from typing import Any

from django.contrib import messages
from django.forms import Form
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from memoryportal.accounts.principal import Ability, Principal
from memoryportal.core.errors import Conflict, Forbidden
from memoryportal.deletion.delete import delete_record
from memoryportal.memories.lookup import not_yours
from memoryportal.memories.read import History, get_record
from memoryportal.memories.revise import confirm_record, correct_record, restore_version
from memoryportal.memories.visibility import OwnRecord, VisibleRecord, with_fetched_quotes
from memoryportal.web.failures import explain
from memoryportal.web.forms import TextForm
from memoryportal.web.lines import Line
from memoryportal.web.origins import Origin, origin_of
from memoryportal.web.pages import PortalRequest, page, way_back
from memoryportal.web.statement import Listing

_BESIDE = re.compile(r"(\d+|all)@[A-Za-z0-9._:-]+")


@page("GET")
def record(request: PortalRequest, id: str) -> HttpResponse:
    return _show(request, get_record(request.principal, id))


@page("GET", "POST")
def correct(request: PortalRequest, id: str) -> HttpResponse:
    request.principal.require(Ability.WRITE)
    if request.method != "POST":
        history = get_record(request.principal, id)
        if not isinstance(history.current, OwnRecord):
            raise not_yours()
        return _show(request, history, panel="correct", form=TextForm(initial={"text": history.current.text}))
    form = TextForm(request.POST)
    if form.is_valid():
        try:
            corrected = correct_record(request.principal, id, text=form.cleaned_data["text"])
        except (Conflict, Forbidden) as refusal:
            if refusal.code == "not_author":
                raise
            form.add_error("text", explain(refusal))  # In the form, so that what was typed is not lost.
        else:
            return _changed(request, corrected, _("Memory corrected."))
    return _show(request, get_record(request.principal, id), panel="correct", form=form)


@page("POST")
def confirm(request: PortalRequest, id: str) -> HttpResponse:
    return _changed(request, confirm_record(request.principal, id), _("Marked as right."))


@page("POST")
def restore(request: PortalRequest, id: str) -> HttpResponse:
    return _changed(request, restore_version(request.principal, id), _("Earlier version restored."))


@page("GET", "POST")
def delete(request: PortalRequest, id: str) -> HttpResponse:
    request.principal.require(Ability.DELETE)
    if request.method != "POST":
        history = get_record(request.principal, id)
        if not _line(request, history.current).can_delete:
            raise not_yours()
        return _show(request, history, panel="delete")
    options = {"block_relearning": "block" in request.POST, "with_cited_turns": "turns" in request.POST}
    receipt = delete_record(request.principal, id, **options)
    if not request.htmx:
        return redirect("receipt", receipt.receipt_id)
    return _swap(request, receipt=receipt, status_text=_("Memory deleted."))


def _line(request: PortalRequest, shown: VisibleRecord, **state: Any) -> Line:
    beside = request.POST.get("beside") or request.GET.get("beside", "")
    return Line(
        request.principal,
        shown,
        back=way_back(request, default=reverse("record", args=[shown.id])),
        beside=beside if request.htmx and _BESIDE.fullmatch(beside) else "",
        in_place=bool(request.htmx),
        **state,
    )


def _show(request: PortalRequest, history: History, *, panel: str = "", form: Form | None = None) -> HttpResponse:
    line = _line(request, history.current, panel=panel, form=form, focus=bool(request.htmx) and not panel)
    status = 422 if form and form.errors else 200
    if request.htmx:
        return render(request, "memories/swap.html", {"line": line}, status=status)
    reader = request.principal
    context = {
        "line": line,
        "sources": [origin_of(line.own, quote, reader) for quote in line.own.more_evidence] if line.own else [],
        "earlier": [(version, _origins(version, reader)) for version in history.earlier],
        "investigation": history.investigation,
    }
    return render(request, "memories/record.html", context, status=status)


def _origins(version: OwnRecord, reader: Principal) -> list[Origin]:
    return [origin_of(version, quote, reader) for quote in version.all_evidence] or [origin_of(version, None, reader)]


def _changed(request: PortalRequest, changed: OwnRecord, status_text: str) -> HttpResponse:
    line = _line(request, with_fetched_quotes(request.principal, [changed])[0], focus=True)
    if request.htmx:
        return _swap(request, line=line, status_text=status_text)
    messages.success(request, status_text)
    address, _hash, fragment = line.back.partition("#")
    return redirect(f"{address}#{fragment or line.anchor}" if Listing.at(address) or fragment else address)


def _swap(request: PortalRequest, **context: Any) -> HttpResponse:
    """The line's replacement, with fresh counts if it stands in a statement."""
    listing = Listing.at(way_back(request, default="/memories"))
    totals = listing.totals(request.principal) if listing else {}
    return render(request, "memories/swap.html", {**totals, **context})
