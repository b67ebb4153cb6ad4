"""The statement, and the Shared page, which is the same list with colleagues' records in it."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.formats import number_format
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from memoryportal.accounts.principal import Ability, Principal
from memoryportal.core.drafts import DEFAULT_NAMESPACE, Draft
from memoryportal.core.errors import Forbidden, Invalid
from memoryportal.core.limits import Ids, checked
from memoryportal.db.batching import batched
from memoryportal.db.paging import Page
from memoryportal.memories.read import ask_to_list
from memoryportal.memories.visibility import VisibleRecord
from memoryportal.memories.write import Outcome, confirm_records, write_memory
from memoryportal.transfer.everything import holds_more_than_records
from memoryportal.web.failures import explain
from memoryportal.web.forms import AddForm
from memoryportal.web.glance import Glance
from memoryportal.web.lines import Line, Rights
from memoryportal.web.listing import Listing
from memoryportal.web.pages import PortalRequest, page, way_back


@page("GET")
def statement(request: PortalRequest) -> HttpResponse:
    return _show(request, Listing(False, request.GET), AddForm())


@page("GET")
def shared(request: PortalRequest) -> HttpResponse:
    return _show(request, Listing(True, request.GET), AddForm())


@page("POST")
def add(request: PortalRequest) -> HttpResponse:
    request.principal.require(Ability.WRITE)
    form, listing = AddForm(request.POST), Listing.at(way_back(request)) or Listing(False, QueryDict())
    if form.is_valid():
        try:
            written = write_memory(request.principal, _draft(form), evidence_limit=0)
        except (Forbidden, Invalid) as refusal:
            form.add_error("text", explain(refusal))
        else:
            is_new = written.outcome != Outcome.DUPLICATE
            messages.success(
                request, _("Memory added.") if is_new else _("You already had that memory. It is now marked as right.")
            )
            return redirect(listing.here)
    return _show(request, listing, form, status=422)


@page("POST")
def selected(request: PortalRequest) -> HttpResponse:
    """What is done with the ticked lines. A deletion asks first, on a page of its own."""
    ids, back = request.POST.getlist("memory"), way_back(request)
    if "delete" in request.POST:
        request.principal.require(Ability.DELETE)
        return redirect(f"{reverse('delete-selected')}?{urlencode({'back': back, 'memory': ids}, doseq=True)}")
    request.principal.require(Ability.WRITE)
    if not ids:
        messages.info(request, _("Nothing is selected. Tick the box beside each memory that is right."))
        return redirect(back)
    done = confirm_records(request.principal, checked(Ids, ids), those_left=True)
    if done:
        said = ngettext("One memory is marked as right.", "%(number)s memories are marked as right.", done)
        messages.success(request, said % {"number": number_format(done)})
    if done < len(set(ids)):
        messages.info(request, _("Some had been changed or deleted since you ticked them, and were left as they are."))
    return redirect(back)


def _draft(form: AddForm) -> Draft:
    fields = {
        "text": form.cleaned_data["text"],
        "derivation": "stated",
        "scope": "org" if form.cleaned_data["shared"] else "user",
        "namespace": form.cleaned_data["namespace"] or DEFAULT_NAMESPACE,
        "source": {"type": "direct_user_input"},
    }
    draft: Draft = checked(Draft, fields)
    return draft


def _lines(principal: Principal, listing: Listing, glance: Glance) -> tuple[Page[VisibleRecord], list[Line]]:
    """The database lists the records while we review them, and keeps the review's counts while we make the lines."""
    place: dict[str, Any] = {"after": listing.query.get("after"), "before": listing.query.get("before")}
    look: dict[str, Any] = {
        "back": listing.here,
        "is_compact": listing.is_compact,
        "is_ticked": "ticked" in listing.query,
        "hides_secrets": True,
        "rights": Rights.of(principal),
    }
    with batched():
        if not listing.is_shared:
            glance.ask_ahead()
        listed = ask_to_list(
            principal, listing.matching, own_only=not listing.is_shared, order=listing.order, evidence_limit=0, **place
        )
        flags = {} if listing.is_shared else glance.overview.flags
        found = listed()
        return found, [Line(principal, record, known_flags=flags, **look) for record in found.items]


def _show(request: PortalRequest, listing: Listing, form: AddForm, *, status: int = 200) -> HttpResponse:
    principal, glance = request.principal, Glance(request.principal, listing)
    found, lines = _lines(principal, listing, glance)
    context = {
        "listing": listing,
        "glance": glance,
        "total": glance.total,
        "page": found,
        "lines": lines,
        "can_add": principal.can(Ability.WRITE) and glance.memory_is_on and not listing.is_shared,
        "form": form,
        "add_to": form["namespace"].value() or listing.searched.namespace,
        "holds_more": not (glance.total or listing.is_narrowed) and holds_more_than_records(principal.person),
    }
    return render(request, "memories/statement.html", context, status=status)
