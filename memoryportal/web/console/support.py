"""Finding the person whom a ticket is about, and viewing as them."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from memoryportal.accounts.impersonation import Purpose, impersonate_in_session, stop_viewing
from memoryportal.accounts.models import Person, Status
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_for_organisation
from memoryportal.audit.models import Action
from memoryportal.core.errors import NotFound
from memoryportal.core.ids import ids_in
from memoryportal.core.limits import checked
from memoryportal.memories.investigations import end_investigation, investigate
from memoryportal.staff.console import find_people, is_kept_without_author, person_with_id, trace
from memoryportal.web.forms import ReasonForm
from memoryportal.web.pages import PortalRequest, own_page, page

PEOPLE_SHOWN = 30


@own_page("GET")
def console(request: PortalRequest) -> HttpResponse:
    principal, words = request.principal, request.GET.get("q", "").strip()
    principal.require(Ability.IMPERSONATE)
    people, note = [], ""
    if pasted := ids_in(words, "mem", "del"):
        try:
            owner = trace(principal, pasted[0])[0]
        except NotFound:
            note = _("No memory or receipt here has that id.")
        else:
            if owner.status != Status.ERASED:
                return redirect("view-as", pasted[0])
            if is_kept_without_author(principal, pasted[0]):
                messages.success(request, _("Its author has been erased, so it has no author or origin to look at."))
                return redirect("record", pasted[0])
            note = _("That belonged to someone who has since been erased, so there is no origin to look at.")
    elif words:
        people = find_people(principal, words[:255])
    context = {"q": words, "people": people[:PEOPLE_SHOWN], "total": len(people), "note": note}
    return render(request, "console/support.html", context)


@own_page("GET", "POST")
def view_as(request: PortalRequest, id: str) -> HttpResponse:
    """`id` is a person's, a memory's or a receipt's. The owner of the last two is named only once logged."""
    subject, landing = _target(request.principal, id)
    form = ReasonForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        if subject.pk != request.principal.person.pk:
            purpose = checked(Purpose, {name: value for name, value in form.cleaned_data.items() if value})
            impersonate_in_session(request.principal, subject, purpose, way_back="/support")
        return redirect(landing)
    if id.startswith("usr_"):
        log_for_organisation(request.principal, Action.PEOPLE, found=1)
    context = {"form": form, "person": subject if id.startswith("usr_") else None, "id": id}
    return render(request, "console/view_as.html", context, status=422 if form.errors else 200)


@own_page("POST")
def end_viewing(request: PortalRequest) -> HttpResponse:
    session = request.principal.session
    if (
        session.impersonation
        and session.impersonation.is_live
        and request.POST.get("viewing") not in (None, session.impersonation_id)
    ):
        messages.success(request, _("That viewing had already ended. A newer one, begun in another tab, goes on."))
        return redirect("/")
    way_back = session.next_path if session.impersonation_id else "/"
    stop_viewing(request.principal)
    messages.success(request, _("You are no longer viewing as someone else."))
    return redirect(way_back)


@page("POST")
def open_investigation(request: PortalRequest, id: str) -> HttpResponse:
    investigate(request.principal, id, reason=request.POST.get("reason", ""))
    messages.success(request, _("Each look-up of this memory is now listed, for 30 days."))
    return redirect("record", id)


@page("POST")
def close_investigation(request: PortalRequest, id: str) -> HttpResponse:
    end_investigation(request.principal, id)
    messages.success(request, _("The investigation has ended."))
    return redirect("record", id)


def _target(principal: Principal, id: str) -> tuple[Person, str]:
    return (person_with_id(principal, id), "/") if id.startswith("usr_") else trace(principal, id)
