"""What every page has in common: the cookie becomes a Principal, and a refusal becomes a page that explains it."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlencode, urlsplit

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods
from django_htmx.middleware import HtmxDetails

from memoryportal.accounts.credentials import resolve
from memoryportal.accounts.models import Kind
from memoryportal.accounts.organisations import organisation_of_visitor
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.rate_limit import rate_limiter
from memoryportal.errors import Refusal, Unauthenticated, Unavailable
from memoryportal.limits import is_local_path
from memoryportal.web.failures import refused

SESSION_COOKIE = "memoryportal_session"
# It outlives the session, so that a signed-out visitor can be sent to their own organisation's sign-in.
ORGANISATION_COOKIE = "memoryportal_organisation"

View = Callable[..., HttpResponse]


class PortalRequest(HttpRequest):
    principal: Principal
    htmx: HtmxDetails


def public_page(*methods: str) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        @require_http_methods([*methods, "HEAD"] if "GET" in methods else list(methods))
        def handle(request: HttpRequest, **arguments: Any) -> HttpResponse:
            try:
                return view(request, **arguments)
            except Refusal as refusal:
                return refused(request, refusal)
            except (OperationalError, InterfaceError):
                return refused(request, Unavailable("The database is not answering."))

        return handle

    return decorate


def page(*methods: str) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @public_page(*methods)
        @wraps(view)
        def handle(request: PortalRequest, **arguments: Any) -> HttpResponse:
            try:
                request.principal = resolve(request.COOKIES.get(SESSION_COOKIE, ""), [Kind.SESSION])
            except Unauthenticated:
                if request.htmx:
                    raise
                return _signed_out(request)
            rate_limiter.count(request.principal)
            return view(request, **arguments)

        return handle

    return decorate


def way_back(request: HttpRequest, default: str = "/") -> str:
    """The page that an action was started from."""
    back = request.POST.get("back") or request.GET.get("back", "")
    return back if is_local_path(back) else default


def sign_in_address(request: HttpRequest, next_path: str) -> str | None:
    organisation = organisation_of_visitor(request.COOKIES.get(ORGANISATION_COOKIE, ""))
    if organisation is None or organisation.sign_in_url is None:
        return None
    address = urlsplit(organisation.sign_in_url)
    return address._replace(query="&".join(filter(None, [address.query, urlencode({"next": next_path})]))).geturl()


def _signed_out(request: HttpRequest) -> HttpResponse:
    # Only the path goes to the other site: a query can hold what the person searched for.
    address = sign_in_address(request, request.path if request.method == "GET" else "/")
    if address and request.method == "GET":
        return redirect(address)
    return render(request, "accounts/signed_out.html", {"sign_in_address": address}, status=401)
