from datetime import timedelta

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import rotate_token
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from memoryportal.accounts.credentials import Issued, find_credential
from memoryportal.accounts.impersonation import stop_viewing
from memoryportal.accounts.mail import can_send_mail
from memoryportal.accounts.models import Kind
from memoryportal.accounts.passwords import WhichOrganisation, request_reset, sign_in_with_password
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.sign_in import end_session, inspect_link, redeem_link
from memoryportal.core.errors import RateLimited, Unauthenticated
from memoryportal.web.failures import explain
from memoryportal.web.forms import AddressForm, SignInForm
from memoryportal.web.pages import (
    ORGANISATION_COOKIE,
    SESSION_COOKIE,
    next_path,
    public_page,
    sign_in_page,
)


@public_page("GET", "POST")
def link(request: HttpRequest, secret: str) -> HttpResponse:
    """Only the button signs in, because mail scanners open every link."""
    if request.method != "POST":
        return render(request, "accounts/link.html", {"person": inspect_link(secret).holder})
    return start_session(request, redeem_link(secret))


@public_page("GET", "POST")
def sign_in(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return sign_in_page(request, then=next_path(request))
    form, status = SignInForm(request.POST), 422
    if form.is_valid():
        try:
            session = sign_in_with_password(**form.cleaned_data, client=_client(request), next_path=next_path(request))
        except (Unauthenticated, RateLimited, WhichOrganisation) as refusal:
            if isinstance(refusal, WhichOrganisation):
                form.ask_which([(each.slug, each.name) for each in refusal.organisations])
            form.add_error("password", explain(refusal))
            status = refusal.status
        else:
            return start_session(request, session)
    return sign_in_page(request, then=next_path(request), form=form, status=status)


@public_page("GET", "POST")
def reset_password(request: HttpRequest) -> HttpResponse:
    form = AddressForm(request.POST if request.method == "POST" else None)
    if can_send_mail() and form.is_valid():
        request_reset(form.cleaned_data["address"], client=_client(request))
    context = {"form": form, "has_mail": can_send_mail()}
    return render(request, "accounts/reset.html", context, status=422 if form.errors else 200)


@public_page("POST")
def sign_out(request: HttpRequest) -> HttpResponse:
    _end_current_session(request)
    messages.success(request, _("You are signed out."))
    response = redirect("sign-in")
    response.delete_cookie(SESSION_COOKIE)
    return response


def start_session(request: HttpRequest, session: Issued) -> HttpResponse:
    _end_current_session(request)
    rotate_token(request)
    response = HttpResponseRedirect(session.credential.next_path)
    for name, value, max_age in (
        (SESSION_COOKIE, session.secret, None),
        (ORGANISATION_COOKIE, session.credential.organisation.slug, timedelta(days=365)),
    ):
        response.set_cookie(name, value, max_age, secure=settings.SESSION_COOKIE_SECURE, httponly=True, samesite="Lax")
    return response


def _end_current_session(request: HttpRequest) -> None:
    if session := find_credential(request.COOKIES.get(SESSION_COOKIE, ""), [Kind.SESSION]):
        stop_viewing(Principal.of(session))
        end_session(session)


def _client(request: HttpRequest) -> str:
    return str(request.META.get("REMOTE_ADDR", ""))
