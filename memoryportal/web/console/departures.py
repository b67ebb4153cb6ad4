"""A leaver's case, and the link by which they fetch their own copy."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from memoryportal.accounts.credentials import find_credential
from memoryportal.accounts.models import Kind
from memoryportal.accounts.principal import Ability
from memoryportal.accounts.sign_in import inspect_link
from memoryportal.departures import cases
from memoryportal.departures.access import open_case_of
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
    return render(request, "console/departures.html", {"cases": found})


@own_page("GET", "POST")
def begin(request: PortalRequest, id: str) -> HttpResponse:
    request.principal.require(Ability.ADMINISTER)
    person = person_with_id(request.principal, id)
    if existing := open_case_of(person):
        return redirect("departure", existing.pk)
    form = ReasonForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        return redirect("departure", cases.open_case(request.principal, id, reason=form.cleaned_data["reason"]).pk)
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
    return render(
        request, "console/departure_link.html", {"link": cases.make_export_link(request.principal, id), "id": id}
    )


@own_page("POST")
def decide(request: PortalRequest, id: str) -> HttpResponse:
    cases.decide(request.principal, id, request.POST.dict(), for_all=request.POST.get("all"))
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
        cases.erase_case(request.principal, id)
        return redirect("departure", id)
    return _show(request, id, "console/departure_erase.html")


@public_page("GET", "POST")
def fetch_export(request: HttpRequest, secret: str) -> HttpResponseBase:
    if is_repeat(request):
        return export_response(cases.resume_export(secret))
    if request.method == "POST":
        session = find_credential(request.COOKIES.get(SESSION_COOKIE, ""), [Kind.SESSION])
        return export_response(cases.redeem_export_link(secret, visitor=session.person if session else None))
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
        "done": sum(tasks),
    }
    context |= {
        "own": _round_of(file.own),
        "mentions": _round_of(file.mentions),
        "total": len(everything),
        "decided": len(everything) - file.undecided,
        "kept": sum(each.choice == "keep" for each in file.own),
        "deleted": sum(each.choice == "delete" for each in everything),
    }
    return render(request, template, context)


def _round_of(decisions: list[Decision]) -> list[Decision]:
    """A long list is worked through in rounds, the undecided first."""
    if len(decisions) <= DECISIONS_SHOWN:
        return decisions
    return sorted(decisions, key=lambda each: each.choice is not None)[:DECISIONS_SHOWN]
