"""A record's own page, and the actions on a line. Each is a plain form; htmx only spares the reload."""

import re
from typing import Any

from django.contrib import messages
from django.forms import Form
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRefresh

from memoryportal.accounts.principal import Ability
from memoryportal.core.errors import Conflict, Forbidden, Invalid
from memoryportal.core.limits import LARGEST_INTEGER
from memoryportal.deletion import on_request
from memoryportal.deletion.of_records import OneRecord
from memoryportal.memories.annotated_transcripts import with_citations_of
from memoryportal.memories.history import History, get_record
from memoryportal.memories.lookup import not_yours
from memoryportal.memories.visibility import OwnRecord, VisibleRecord, with_fetched_quotes
from memoryportal.memories.write import confirm_record, correct_record, restore_version
from memoryportal.web.failures import explain
from memoryportal.web.forms import TextForm
from memoryportal.web.glance import Glance
from memoryportal.web.lines import Line
from memoryportal.web.listing import Listing
from memoryportal.web.offers import Offer, as_ticked, offer_with
from memoryportal.web.pages import PortalRequest, page, way_back, way_to_list
from memoryportal.web.story import SOURCES_OF_AN_EARLIER_VERSION, history_context, window_of

_BESIDE = re.compile(r"(?:([0-9]{1,10})|all)@([A-Za-z0-9._:-]+)")


@page("GET")
def record(request: PortalRequest, id: str) -> HttpResponse:
    return _show(request, _history(request, id))


@page("GET", "POST")
def correct(request: PortalRequest, id: str) -> HttpResponse:
    request.principal.require(Ability.WRITE)
    if request.method != "POST":
        history = _history(request, id)
        if not isinstance(history.current, OwnRecord):
            raise not_yours()
        return _show(request, history, panel="correct", form=TextForm(initial={"text": history.current.text}))
    form = TextForm(request.POST)
    if form.is_valid():
        try:
            corrected = correct_record(request.principal, id, text=form.cleaned_data["text"], evidence_limit=0)
        except (Conflict, Forbidden, Invalid) as refusal:
            if refusal.code == "not_author":
                raise
            form.add_error("text", explain(refusal))  # In the form, so that what was typed is not lost.
        else:
            return _changed(request, corrected, what_correcting_did(id, corrected))
    return _show(request, _history(request, id), panel="correct", form=form)


def what_correcting_did(version_id: str, corrected: OwnRecord) -> str:
    if corrected.id == version_id:
        return _("Nothing was changed, so it is marked as right.")
    if corrected.assertion_count > 1:  # A new version has only the correction's.
        return _("Another memory already said that, so the two are now one, and share their earlier wordings.")
    return _("Memory changed.")


@page("POST")
def confirm(request: PortalRequest, id: str) -> HttpResponse:
    return _changed(request, confirm_record(request.principal, id, evidence_limit=0), _("Marked as right."))


@page("POST")
def restore(request: PortalRequest, id: str) -> HttpResponse:
    return _changed(
        request, restore_version(request.principal, id, evidence_limit=0), _("The earlier wording is back.")
    )


@page("GET", "POST")
def delete(request: PortalRequest, id: str) -> HttpResponse:
    request.principal.require(Ability.DELETE)
    if request.method != "POST":
        return _ask_to_delete(request, id)
    asked = as_ticked(OneRecord(id), request.POST)
    try:
        receipt = on_request.delete(request.principal, asked, seal=request.POST.get("seal"))
    except on_request.PlanChanged:
        return _ask_to_delete(request, id, changed=True)
    if not request.htmx:
        return redirect("receipt", receipt.receipt_id)
    if receipt.turns_deleted or asked.others or "beside" in request.POST:  # Other lines may show those words.
        link = reverse("receipt", args=[receipt.receipt_id])
        messages.success(request, format_html('{} <a href="{}">{}</a>', _("Memory deleted."), link, _("View receipt")))
        return HttpResponseClientRefresh()
    return _swap(request, receipt=receipt, status_text=_("Memory deleted."))


def _ask_to_delete(request: PortalRequest, id: str, *, changed: bool = False) -> HttpResponse:
    """The offer comes first. If the record changes in between, the seal is the older and the deletion asks again."""
    offer = offer_with(request.principal, OneRecord(id), changed=changed)
    return _show(request, _history(request, id), panel="delete", offer=offer)


def _history(request: PortalRequest, id: str) -> History:
    window = window_of(request.GET)
    return get_record(request.principal, id, evidence_limit=SOURCES_OF_AN_EARLIER_VERSION, window=window)


def _line(request: PortalRequest, shown: VisibleRecord, **state: Any) -> Line:
    beside = _BESIDE.fullmatch(request.POST.get("beside") or request.GET.get("beside", "")) if request.htmx else None
    if beside and isinstance(shown, OwnRecord):
        turn = min(int(beside[1]), LARGEST_INTEGER) if beside[1] else None
        (shown,) = with_citations_of(request.principal, [shown], beside[2], [turn])
    back = way_back(request, default=reverse("record", args=[shown.id]))
    listing = Listing.at(back) if request.htmx else None
    return Line(
        request.principal,
        shown,
        back=back,
        beside=beside[0] if beside else "",
        in_place=bool(request.htmx),
        is_compact=bool(listing and listing.is_compact),
        hides_secrets=bool(listing) and "show" not in request.GET and state.get("panel") != "correct",
        **state,
    )


def _show(
    request: PortalRequest, history: History, *, panel: str = "", form: Form | None = None, offer: Offer | None = None
) -> HttpResponse:
    line = _line(request, history.current, panel=panel, form=form, offer=offer, focus=bool(request.htmx) and not panel)
    status = 422 if form and form.errors else 200
    if request.htmx:
        return render(request, "memories/swap.html", {"line": line}, status=status)
    context = {
        "line": line,
        "list_address": way_to_list(request),
        **history_context(history, request.principal, request.GET),
    }
    return render(request, "memories/record.html", context, status=409 if offer and offer.changed else status)


def _changed(request: PortalRequest, changed: OwnRecord, status_text: str) -> HttpResponse:
    line = _line(request, with_fetched_quotes(request.principal, [changed])[0], focus=True)
    if request.htmx and request.htmx.target in (None, line.anchor) and not line.beside:
        return _swap(request, line=line, status_text=status_text)
    messages.success(request, status_text)
    if request.htmx:  # It may stand beside other turns too, or have joined another record that is on the page.
        return HttpResponseClientRefresh()
    address, _hash, fragment = line.back.partition("#")
    return redirect(f"{address}#{fragment or line.anchor}" if Listing.at(address) or fragment else address)


def _swap(request: PortalRequest, **context: Any) -> HttpResponse:
    """The line's replacement, with fresh counts if it stands in a statement."""
    listing = Listing.at(way_back(request, default="/memories"))
    glance = listing and Glance(request.principal, listing)
    figures = {"listing": listing, "glance": glance, "total": glance.total} if glance else {}
    return render(request, "memories/swap.html", {**figures, **context})
