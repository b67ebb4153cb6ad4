"""The list of people, and what an admin can do about one: role, hold and access request."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _

from memoryportal.accounts.holds import holds_on, place_hold, release_hold
from memoryportal.accounts.identities import accounts_of
from memoryportal.accounts.models import Person, Role, Status
from memoryportal.accounts.principal import Ability
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.core.limits import checked
from memoryportal.deletion.ageing import overdue_but_held
from memoryportal.departures.export_links import answer_with_link, outstanding_link, revoke_export_link
from memoryportal.staff.administration import can_use_role, change_role
from memoryportal.staff.console import person_with_id, search_people
from memoryportal.staff.roster import describe, roster
from memoryportal.web.forms import ReasonForm
from memoryportal.web.pages import PortalRequest, own_page, way_back


@own_page("GET")
def people(request: PortalRequest) -> HttpResponse:
    request.principal.require(Ability.ADMINISTER)
    found = search_people(request.principal, request.GET.get("q", ""))
    pages = Paginator(found.exclude(held_since=None) if "held" in request.GET else found, 50)
    shown = pages.get_page(request.GET.get("page"))
    return render(request, "console/people.html", {"pages": shown, "people": roster(request.principal, list(shown))})


@own_page("GET")
def person(request: PortalRequest, id: str) -> HttpResponse:
    return _show(request, _named(request, id))


@own_page("POST")
def role(request: PortalRequest, id: str) -> HttpResponse:
    changed = change_role(
        request.principal, id, checked(Role, request.POST.get("role"), name="role"), was=request.POST.get("was")
    )
    messages.success(request, _("Role saved."))
    if changed.role != Role.MEMBER and not can_use_role(changed):
        messages.warning(
            request,
            _("They cannot use it yet: a link from the assistant gives no role. Ask the operator for a sign-in link."),
        )
    return redirect("/" if id == request.principal.actor_id else way_back(request, default="/admin/people"))


@own_page("POST")
def hold(request: PortalRequest, id: str) -> HttpResponse:
    held, form = _named(request, id), ReasonForm(request.POST, auto_id="hold-%s")
    if not form.is_valid():
        return _show(request, held, hold_form=form, status=422)
    place_hold(request.principal, held, **form.cleaned_data)
    messages.success(request, _("The hold is in place."))
    return redirect("person", id)


@own_page("POST")
def release(request: PortalRequest, id: str) -> HttpResponse:
    if release_hold(request.principal, _named(request, id), hold_id=request.POST.get("hold")):
        messages.success(request, _("The hold is released."))
    else:
        messages.warning(request, _("That hold had been released already, so nothing was changed."))
    return redirect("person", id)


@own_page("POST")
def access_request(request: PortalRequest, id: str) -> HttpResponse:
    asker, form = _named(request, id), ReasonForm(request.POST, auto_id="request-%s")
    if not form.is_valid():
        return _show(request, asker, request_form=form, status=422)
    link = answer_with_link(request.principal, asker, **form.cleaned_data)
    return render(request, "console/export_link.html", {"link": link, "back": f"/admin/people/{id}"})


@own_page("POST")
def revoke_link(request: PortalRequest, id: str) -> HttpResponse:
    if revoke_export_link(request.principal, _named(request, id), link_id=request.POST.get("link")):
        messages.success(request, _("The link no longer works."))
    else:
        messages.warning(request, _("That link had been used, replaced or revoked already."))
    return redirect(way_back(request, default=f"/admin/people/{id}"))


def _named(request: PortalRequest, person_id: str) -> Person:
    request.principal.require(Ability.ADMINISTER)
    return person_with_id(request.principal, person_id)


def _show(request: PortalRequest, shown: Person, *, status: int = 200, **forms: ReasonForm) -> HttpResponse:
    log_access(request.principal, Action.PEOPLE, subject=shown)
    context = {
        "person": shown,
        "listed": describe(request.principal, [shown])[0],
        "others": accounts_of(shown).exclude(pk=shown.pk).exclude(status=Status.ERASED),
        "holds": holds_on(shown),
        "due": shown.holds and overdue_but_held(shown, timezone.now()),
        "link": outstanding_link(shown),
        "hold_form": ReasonForm(auto_id="hold-%s"),
        "request_form": ReasonForm(auto_id="request-%s"),
    }
    return render(request, "console/person.html", context | forms, status=status)
