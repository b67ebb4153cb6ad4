"""A person's settings, and who looked at their memories."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from memoryportal.accounts.access_log import list_staff_visits, list_visits
from memoryportal.accounts.addresses import address_link, confirm_address
from memoryportal.accounts.consent import decide_consent, get_consent
from memoryportal.accounts.language_models import model_of
from memoryportal.accounts.models import Consent
from memoryportal.accounts.passwords import needs_current_password, set_password
from memoryportal.accounts.people import set_time_zone
from memoryportal.accounts.principal import Ability
from memoryportal.accounts.tokens import create_personal_token, list_personal_tokens, revoke_personal_token
from memoryportal.core.errors import Conflict, Forbidden, Invalid, RateLimited
from memoryportal.core.limits import Label, checked
from memoryportal.host.home import public_url
from memoryportal.memories.guard import clear_guards, count_guards
from memoryportal.transfer.export.as_csv import csv_export_response
from memoryportal.transfer.export.as_json import export_response
from memoryportal.web.dates import time_zones
from memoryportal.web.failures import explain
from memoryportal.web.forms import PasswordForm, TokenForm
from memoryportal.web.pages import PortalRequest, page, way_back

_REGIONS = ("Africa/", "America/", "Antarctica/", "Asia/", "Atlantic/", "Australia/", "Europe/", "Indian/", "Pacific/")


@page("GET")
def settings(request: PortalRequest) -> HttpResponse:
    return _settings(request)


@page("POST")
def password(request: PortalRequest) -> HttpResponse:
    request.principal.require(Ability.SET_PASSWORD)
    form = PasswordForm(request.POST)
    if form.is_valid():
        try:
            is_pending = set_password(request.principal, **form.cleaned_data)
        except (Conflict, Forbidden, RateLimited) as refusal:
            form.add_error("address" if isinstance(refusal, Conflict) else "current", explain(refusal))
        else:
            messages.success(request, _("Password saved. Your other sign-ins have ended."))
            if is_pending:
                messages.success(
                    request, _("Open the link that we are mailing to that address. It signs in from then on.")
                )
            return redirect("settings")
    return _settings(request, password_form=form, status=422)


@page("GET", "POST")
def address(request: PortalRequest, secret: str) -> HttpResponse:
    request.principal.require(Ability.MANAGE_TOKENS)
    if request.method != "POST":
        return render(request, "accounts/address.html", {"address": address_link(request.principal, secret).name})
    confirm_address(request.principal, secret)
    messages.success(request, _("You can now sign in with that address."))
    return redirect("settings")


@page("GET")
def export(request: PortalRequest) -> HttpResponseBase:
    return export_response(request.principal)


@page("GET")
def export_as_csv(request: PortalRequest) -> HttpResponseBase:
    return csv_export_response(request.principal)


@page("POST")
def consent(request: PortalRequest) -> HttpResponse:
    state = request.POST.get("state")
    if state not in (Consent.GRANTED, Consent.WITHDRAWN):
        raise Invalid("state: must be granted or withdrawn.")
    decide_consent(request.principal, Consent(state))
    messages.success(request, _("Memory is on.") if state == Consent.GRANTED else _("Memory is off."))
    return redirect(way_back(request, default="/settings"))


@page("POST")
def processor(request: PortalRequest) -> HttpResponse:
    """The form names the processor that it showed, so an old tab cannot allow one that was set since."""
    request.principal.require(Ability.CONSENT)
    name, allowed = checked(Label, request.POST.get("name"), name="name"), set(request.principal.person.processors)
    decide_consent(
        request.principal, None, processors=allowed | {name} if "allow" in request.POST else allowed - {name}
    )
    return redirect("/settings#learning")


@page("POST")
def time_zone(request: PortalRequest) -> HttpResponse:
    request.principal.require(Ability.MANAGE_TOKENS)  # As for the page that has this form.
    zone = request.POST.get("zone", "")
    if zone and zone not in time_zones():
        raise Invalid("zone: must be a name such as Europe/Lisbon.")
    set_time_zone(request.principal.person, zone)
    messages.success(request, _("Time zone saved."))
    return redirect("settings")


@page("GET", "POST")
def clear_all_guards(request: PortalRequest) -> HttpResponse:
    request.principal.require(Ability.CLEAR_GUARDS)
    if request.method != "POST":
        return render(request, "accounts/ask_to_unblock.html")
    clear_guards(request.principal)
    messages.success(request, _("The assistant may learn these things again."))
    return redirect("settings")


@page("POST")
def create_token(request: PortalRequest) -> HttpResponse:
    request.principal.require(Ability.MANAGE_TOKENS)
    form = TokenForm(request.POST)
    if not form.is_valid():
        return _settings(request, form=form, status=422)
    # No redirect: the secret would have to be kept somewhere until the next page.
    issued = create_personal_token(request.principal, name=form.cleaned_data["name"])
    return _settings(request, issued=issued)


@page("POST")
def revoke_token(request: PortalRequest, id: str) -> HttpResponse:
    revoke_personal_token(request.principal, id)
    messages.success(request, _("Token revoked."))
    return redirect("settings")


@page("GET")
def who_looked(request: PortalRequest) -> HttpResponse:
    visits = list_visits(request.principal, cursor=request.GET.get("after"), with_own="own" in request.GET)
    return render(
        request, "accounts/who_looked.html", {"page": visits, "staff_visits": list_staff_visits(request.principal)}
    )


def _settings(request: PortalRequest, *, status: int = 200, **context: Any) -> HttpResponse:
    principal = request.principal
    principal.require(Ability.MANAGE_TOKENS)
    context = {
        "form": TokenForm(),
        "password_form": PasswordForm(initial={"address": principal.person.email}),
        "needs_current_password": needs_current_password(principal),
        "consent": get_consent(principal),
        "model": model_of(principal.organisation),
        "tokens": list_personal_tokens(principal),
        "address": public_url(),
        "time_zones": sorted(zone for zone in time_zones() if zone == "UTC" or zone.startswith(_REGIONS)),
        "guards": count_guards(principal),
        **context,
    }
    return render(request, "accounts/settings.html", context, status=status)
