"""A leaver's case, and the link by which they fetch their own copy."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from memoryportal.accounts.credentials import find_credential
from memoryportal.accounts.identities import accounts_of
from memoryportal.accounts.models import Kind, Status
from memoryportal.accounts.principal import Ability
from memoryportal.accounts.sign_in import inspect_link
from memoryportal.accounts.trails import log_access, log_for_organisation
from memoryportal.audit.models import Action
from memoryportal.departures import cases
from memoryportal.departures.access import open_case_of
from memoryportal.departures.export_links import outstanding_link, redeem_export_link, resume_export
from memoryportal.departures.shared_records import Decision
from memoryportal.staff.console import person_with_id
from memoryportal.transfer.export.as_json import export_response
from memoryportal.web.forms import ReasonForm
from memoryportal.web.pages import SESSION_COOKIE, PortalRequest, own_page, public_page
from memoryportal.web.sent_twice import is_repeat

DECISIONS_SHOWN = 200


@own_page("GET")
def departures(request: PortalRequest) -> HttpResponse:
    found = Paginator(cases.list_cases(request.principal), 50).get_page(request.GET.get("page"))
    log_for_organisation(request.principal, Action.PEOPLE, found=len(found))
    return render(request, "console/departures.html", {"cases": found})


@own_page("GET", "POST")
def begin(request: PortalRequest, id: str) -> HttpResponse:
    request.principal.require(Ability.ADMINISTER)
    person = person_with_id(request.principal, id)
    if existing := open_case_of(person):
        return redirect("departure", existing.pk)
    form = ReasonForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        return redirect("departure", cases.open_case(request.principal, id, **form.cleaned_data).pk)
    log_access(request.principal, Action.PEOPLE, subject=person)
    context = {"person": person, "holdings": cases.holdings_of(request.principal, person), "form": form}
    return render(request, "console/departure_begin.html", context, status=422 if form.errors else 200)


@own_page("GET")
def departure(request: PortalRequest, id: str) -> HttpResponse:
    return _show(request, id, "console/departure.html")


@own_page("POST")
def review(request: PortalRequest, id: str) -> HttpResponse:
    cases.review(request.principal, id)
    return redirect("/")


@own_page("POST")
def export_link(request: PortalRequest, id: str) -> HttpResponse:
    link = cases.make_export_link(request.principal, id)
    return render(request, "console/export_link.html", {"link": link, "back": f"/admin/departures/{id}"})


@own_page("POST")
def decide(request: PortalRequest, id: str) -> HttpResponse:
    cases.decide(request.principal, id, request.POST.dict(), for_all=request.POST.get("all"))
    if "erase" in request.POST:
        return redirect("departure-erase", id)
    messages.success(request, _("Decisions saved. Nothing changes until you erase."))
    return redirect("departure", id)


@own_page("POST")
def cancel(request: PortalRequest, id: str) -> HttpResponse:
    cases.cancel(request.principal, id)
    messages.success(request, _("Departure cancelled. Their access is back."))
    return redirect("departure", id)


@own_page("GET", "POST")
def erase(request: PortalRequest, id: str) -> HttpResponse:
    if request.method == "POST":
        cases.erase_case(
            request.principal, id, seal=request.POST.get("seal"), ticket=request.POST.get("ticket", "").strip()
        )
        return redirect("departure", id)
    return _show(request, id, "console/departure_erase.html")


@public_page("GET", "POST")
def fetch_export(request: HttpRequest, secret: str) -> HttpResponseBase:
    if is_repeat(request):
        return export_response(resume_export(secret))
    if request.method == "POST":
        session = find_credential(request.COOKIES.get(SESSION_COOKIE, ""), [Kind.SESSION])
        return export_response(redeem_export_link(secret, visitor=session.person if session else None))
    return render(request, "accounts/export_link.html", {"person": inspect_link(secret, Kind.EXPORT).holder})


def _show(request: PortalRequest, case_id: str, template: str) -> HttpResponse:
    file = cases.get_case(request.principal, case_id)
    case, everything = file.case, file.own + file.mentions
    if case.closed_at and template != "console/departure.html":
        return redirect("departure", case_id)
    erased = case.receipt_id is not None
    tasks = [True, bool(case.reviewed_at), bool(case.exported_at), not file.undecided, erased, erased]
    context: dict[str, Any] = {
        "file": file,
        "case": case,
        "name": case.person.display_name,
        "tasks": tasks,
        "others": accounts_of(case.person).exclude(pk=case.person_id).filter(status=Status.DEACTIVATED),
        "link": outstanding_link(case.person),
        "done": sum(tasks),
    }
    context |= {
        "own": _round_of(file.own),
        "mentions": _round_of(file.mentions),
        "total": len(everything),
        "decided": len(everything) - file.undecided,
        "kept": [each.record for each in file.kept],
        "deleted": [each.record for each in everything if each.choice == "delete"],
    }
    return render(request, template, context)


def _round_of(decisions: list[Decision]) -> list[Decision]:
    """A long list is worked through in rounds, the undecided first."""
    if len(decisions) <= DECISIONS_SHOWN:
        return decisions
    return sorted(decisions, key=lambda each: each.choice is not None)[:DECISIONS_SHOWN]
