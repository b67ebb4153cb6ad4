"""What every page has in common: the cookie becomes a Principal, and a refusal becomes a page that explains it."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlencode, urlsplit

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone
from django_htmx.middleware import HtmxDetails

from memoryportal.accounts.credentials import resolve
from memoryportal.accounts.mail import can_send_mail
from memoryportal.accounts.models import Kind, Organisation
from memoryportal.accounts.organisations import organisation_of_visitor
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.rate_limit import rate_limiter
from memoryportal.accounts.single_sign_on import any_issuer
from memoryportal.core.errors import Conflict, Refusal, Unauthenticated, Unavailable
from memoryportal.core.limits import is_local_path
from memoryportal.web.dates import time_zones
from memoryportal.web.failures import refused, wrong_method
from memoryportal.web.forms import SignInForm

SESSION_COOKIE = "memoryportal_session"
# It outlives the session, so that a signed-out visitor can be sent to their own organisation's sign-in.
ORGANISATION_COOKIE = "memoryportal_organisation"
TIME_ZONE_COOKIE = "memoryportal_time_zone"  # The browser's, set by portal.js.

View = Callable[..., HttpResponseBase]


class PortalRequest(HttpRequest):
    principal: Principal
    htmx: HtmxDetails


def public_page(*methods: str) -> Callable[[View], View]:
    allowed = [*methods, "HEAD"] if "GET" in methods else methods

    def decorate(view: View) -> View:
        @wraps(view)
        def handle(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
            if request.method not in allowed:
                return wrong_method(request, allowed)
            try:
                response = view(request, **arguments)
            except Refusal as refusal:
                response = refused(request, refusal)
            except (OperationalError, InterfaceError):
                response = refused(request, Unavailable("The database is not answering."))
            if hasattr(request, "principal"):
                response["X-Request-Id"] = request.principal.request_id
            return response

        return handle

    return decorate


def page(*methods: str, as_oneself: bool = False) -> Callable[[View], View]:
    """A page about one person's data: the visitor's own, or that of whomever they are viewing as."""

    def decorate(view: View) -> View:
        @public_page(*methods)
        @wraps(view)
        def handle(request: PortalRequest, **arguments: Any) -> HttpResponseBase:
            try:
                cookie = request.COOKIES.get(SESSION_COOKIE, "")
                request.principal = resolve(cookie, [Kind.SESSION], as_oneself=as_oneself)
            except Unauthenticated as refusal:
                if request.htmx:
                    raise
                if refusal.code == "impersonation_over":  # Their own memories must not appear in its place unasked.
                    return render(request, "console/viewing_over.html", status=401)
                return _signed_out(request)
            rate_limiter.count(request.principal)
            # In another tab, staff may have begun or ended a viewing since this form was drawn.
            if request.POST.get("about", request.principal.person.public_id) != request.principal.person.public_id:
                raise Conflict("This form is about someone else.", code="stale_form")
            with timezone.override(_time_zone_of(request)):
                return view(request, **arguments)

        return handle

    return decorate


def own_page(*methods: str) -> Callable[[View], View]:
    """A staff page, on which the visitor is always themselves."""
    return page(*methods, as_oneself=True)


def next_path(request: HttpRequest) -> str:
    """Where a sign-in lands."""
    asked = request.POST.get("next") or request.GET.get("next", "")
    return asked if is_local_path(asked) and len(asked) <= 2_000 else "/"


def way_back(request: HttpRequest, default: str = "/") -> str:
    """The page that an action was started from."""
    back = request.POST.get("back") or request.GET.get("back", "")
    return back if is_local_path(back) else default


def way_to_list(request: HttpRequest) -> str:
    """The statement, with its filter and page, or the check-up, from which this page was reached."""
    back = way_back(request, default="")
    return back if urlsplit(back).path in ("/", "/shared", "/check-up") else ""


def sign_in_page(request: HttpRequest, *, then: str, form: SignInForm | None = None, status: int = 200) -> HttpResponse:
    organisation = _visitors_organisation(request)
    context = {
        "form": form or SignInForm(),
        "next": then,
        "application_address": _application_sign_in(organisation, then),
        "sso_organisation": organisation if hasattr(organisation, "issuer") else None,
        "has_sso": any_issuer(),
        "has_mail": can_send_mail(),
    }
    return render(request, "accounts/sign_in.html", context, status=status)


def _time_zone_of(request: PortalRequest) -> str:
    """The reader's own, also when they are viewing as someone else."""
    actor = request.principal.actor
    zone = (actor and actor.time_zone) or request.COOKIES.get(TIME_ZONE_COOKIE, "")
    return zone if zone in time_zones() else "UTC"


def _visitors_organisation(request: HttpRequest) -> Organisation | None:
    named = request.GET.get("organisation", "").strip().lower()
    return organisation_of_visitor(named or request.COOKIES.get(ORGANISATION_COOKIE, ""))


def _application_sign_in(organisation: Organisation | None, then: str) -> str | None:
    if organisation is None or organisation.sign_in_url is None:
        return None
    address = urlsplit(organisation.sign_in_url)
    return address._replace(query="&".join(filter(None, [address.query, urlencode({"next": then})]))).geturl()


def _signed_out(request: HttpRequest) -> HttpResponse:
    # Only the path is carried along: a query can hold what the person searched for.
    then = request.path if request.method == "GET" else "/"
    address = _application_sign_in(_visitors_organisation(request), then)
    # A sign-in from the application is never staff, so it would lead nowhere from a staff page.
    if address and request.method == "GET" and not then.startswith(("/admin", "/support")):
        return redirect(address)
    return sign_in_page(request, then=then, status=401)
