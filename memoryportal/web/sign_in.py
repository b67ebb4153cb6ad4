from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import rotate_token
from django.shortcuts import redirect, render

from memoryportal.accounts.credentials import Issued, find_credential
from memoryportal.accounts.models import Kind
from memoryportal.accounts.sign_in import end_session, inspect_link, redeem_link
from memoryportal.web.pages import ORGANISATION_COOKIE, SESSION_COOKIE, public_page, sign_in_address


@public_page("GET", "POST")
def link(request: HttpRequest, secret: str) -> HttpResponse:
    """Only the button signs in, because mail scanners open every link."""
    if request.method != "POST":
        return render(request, "accounts/link.html", {"person": inspect_link(secret).holder})
    return start_session(request, redeem_link(secret))


@public_page("POST")
def sign_out(request: HttpRequest) -> HttpResponse:
    _end_current_session(request)
    response = redirect("signed-out")
    response.delete_cookie(SESSION_COOKIE)
    return response


@public_page("GET")
def signed_out(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/signed_out.html", {"sign_in_address": sign_in_address(request, "/")})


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
        end_session(session)
