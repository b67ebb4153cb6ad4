"""A person's settings, and who looked at their memories."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from memoryportal.accounts.access_log import list_visits
from memoryportal.accounts.consent import decide_consent, get_consent
from memoryportal.accounts.models import Consent
from memoryportal.accounts.tokens import create_personal_token, list_personal_tokens, revoke_personal_token
from memoryportal.errors import Invalid
from memoryportal.home import public_url
from memoryportal.memories.guard import clear_guards, count_guards
from memoryportal.web.forms import TokenForm
from memoryportal.web.pages import PortalRequest, page, way_back


@page("GET")
def settings(request: PortalRequest) -> HttpResponse:
    return _settings(request, form=TokenForm())


@page("POST")
def consent(request: PortalRequest) -> HttpResponse:
    state = request.POST.get("state")
    if state not in (Consent.GRANTED, Consent.WITHDRAWN):
        raise Invalid("state: must be granted or withdrawn.")
    decide_consent(request.principal, Consent(state))
    messages.success(request, _("Memory is on.") if state == Consent.GRANTED else _("Memory is off."))
    return redirect(way_back(request, default="/settings"))


@page("POST")
def clear_all_guards(request: PortalRequest) -> HttpResponse:
    clear_guards(request.principal)
    messages.success(request, _("Fingerprints cleared."))
    return redirect("settings")


@page("POST")
def create_token(request: PortalRequest) -> HttpResponse:
    form = TokenForm(request.POST)
    if not form.is_valid():
        return _settings(request, form=form, status=422)
    # No redirect: the secret would have to be kept somewhere until the next page.
    issued = create_personal_token(request.principal, name=form.cleaned_data["name"])
    return _settings(request, form=TokenForm(), issued=issued)


@page("POST")
def revoke_token(request: PortalRequest, id: str) -> HttpResponse:
    revoke_personal_token(request.principal, id)
    messages.success(request, _("Token revoked."))
    return redirect("settings")


@page("GET")
def who_looked(request: PortalRequest) -> HttpResponse:
    visits = list_visits(request.principal, cursor=request.GET.get("after"))
    return render(request, "accounts/who_looked.html", {"page": visits})


def _settings(request: PortalRequest, *, status: int = 200, **context: Any) -> HttpResponse:
    principal = request.principal
    context |= {
        "consent": get_consent(principal),
        "tokens": list_personal_tokens(principal),
        "address": public_url(),
        "guards": count_guards(principal),
    }
    return render(request, "accounts/settings.html", context, status=status)
