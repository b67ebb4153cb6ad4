"""Says what went wrong in a person's words. The refusals' own details are written for developers."""

from collections.abc import Iterable

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from memoryportal.core.errors import (
    Forbidden,
    Invalid,
    MethodNotAllowed,
    NotFound,
    RateLimited,
    Refusal,
    ServerError,
    TooLarge,
)

_EXPLANATIONS = {
    "unauthenticated": _("You have been signed out, so nothing was changed. Sign in again to carry on."),
    "not_found": _("There is nothing here. It may have been deleted, or the address may be wrong."),
    "method_not_allowed": _("This address cannot be opened by itself. Go back to the page and use its button."),
    "forbidden": _("Your role, or the way you signed in, does not allow this."),
    "only_viewing": _("This cannot be done while you are viewing as someone else. End the viewing first."),
    "not_author": _("A colleague shared this memory. Only they can change it."),
    "consent_required": _("Memory is off, so nothing new can be kept. You can turn it on in Settings."),
    "storage_inactive": _("Your organisation has switched memory off, so nothing new can be kept."),
    "sharing_off": _("Your organisation has switched sharing off."),
    "not_current": _("This memory changed a moment ago. Check the new version, then try again."),
    "moved_on": _("That memory was changed, deleted or settled in the meantime, so nothing was done to it."),
    "refused_by_policy": _(
        "Your organisation does not let the assistant keep this kind of thing, so it was not saved."
    ),
    "still_working": _("This is still being worked on. Wait a moment, then reload the page."),
    "already_current": _("That is already the current version."),
    "link_spent": _("This link has been used or has expired. Ask for a new one where you got it."),
    "leavers_link": _("This link is for someone else, so it does not work while you are signed in."),
    "wrong_password": _("The address or the password is wrong."),
    "wrong_current_password": _("That is not your current password."),
    "too_many_attempts": _("That was too many tries. Wait 15 minutes and try again."),
    "address_taken": _("Someone else here signs in with that address."),
    "no_issuer": _("Single sign-on is not set up under that name."),
    "sso_failed": _("Single sign-on did not work. Try again, or ask whoever runs this service."),
    "deactivated": _("This account’s access has been ended. An admin can give it back."),
    "erased": _("This account has been erased."),
    "impersonation_over": _("Your viewing has ended, so nothing was changed. Reload the page."),
    "legal_hold": _("Nothing was deleted: the organisation has placed a legal hold on this. An admin can release it."),
    "colleague_on_hold": _(
        "Nothing was erased: a colleague’s record that you chose to delete is under a legal hold. Keep it, or wait."
    ),
    "decisions_changed": _("The shared records or the decisions on them have changed, so nothing was erased. Go back."),
    "settings_changed": _(
        "Someone changed these settings after you opened the page. It now shows theirs, with your changes on top."
    ),
    "role_changed": _("Someone changed this role after you opened the page, so nothing was changed. Reload it."),
    "no_usable_admin": _(
        "No other admin can sign in as one yet. They need a password or single sign-on; ask the operator for a link."
    ),
    "not_investigated": _("This memory is not under investigation."),
    "link_too_old": _(
        "The link that signed you in is over 30 minutes old. Give your current password, or ask for a new link."
    ),
    "others_link": _("This link belongs to another account. If you did not ask for it, ignore it."),
    "which_organisation": _("You have an account in several organisations. Choose one, and give your password again."),
    "sso_unreachable": _("Your organisation’s sign-in service is not answering. Try again in a moment."),
    "sso_stale": _("This sign-in was begun too long ago, or in another browser. Start it again."),
    "sso_unverified": _("The sign-in service did not confirm who you are. Ask whoever runs this service."),
    "sso_unknown": _("That account is not known here. Use your work account, or ask whoever runs this service."),
    "sso_bound": _("That name belongs to another account at the sign-in service. Ask whoever runs this service."),
    "last_admin": _("This is the last admin. Make someone else an admin first."),
    "undecided": _("Some shared records have no decision yet, so nothing was erased."),
    "still_importing": _("This import is still running. Let it finish first."),
    "upload_too_large": _("An upload can be 1 GB at most. Unpack the zip and choose its JSON files."),
    "case_closed": _("This departure is closed."),
    "investigated": _("This memory is already under investigation."),
    "stale_form": _("This page was open for too long, so nothing was changed. Reload it and try again."),
    "rate_limited": _("That was too many requests at once. Wait a minute and try again."),
    "too_large": _("That was too much to send at once, so nothing was changed."),
    "invalid": _("We could not understand that request, so nothing was changed."),
    "unavailable": _("Memory Portal cannot reach its database. Try again in a moment."),
    "server_error": _("Something went wrong on our side. Reload the page to see whether your change was kept."),
}
_HEADINGS = {
    403: _("That is not allowed"),
    404: _("Not found"),
    410: _("This link no longer works"),
    500: _("Something went wrong"),
    503: _("Back in a moment"),
}


def explain(refusal: Refusal) -> str:
    return str(_EXPLANATIONS.get(refusal.code, _("You cannot do that here.")))


def refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    if refusal.code == Forbidden.code and hasattr(request, "principal") and request.principal.impersonation:
        refusal = Forbidden("", code="only_viewing")
    if "HX-Request" in request.headers:  # portal.js shows it above the page, which stays as it is.
        response = HttpResponse(explain(refusal), status=refusal.status, content_type="text/plain; charset=utf-8")
    else:
        heading = None if refusal.code in ("sso_failed", "sso_stale") else _HEADINGS.get(refusal.status)
        context = {"heading": heading or _("That did not work"), "explanation": explain(refusal)}
        response = render(request, "failure.html", context, status=refusal.status)
    if isinstance(refusal, RateLimited):
        response["Retry-After"] = refusal.retry_after
    return response


def wrong_method(request: HttpRequest, allowed: Iterable[str]) -> HttpResponse:
    response = refused(request, MethodNotAllowed(""))
    response["Allow"] = ", ".join(allowed)
    return response


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return refused(request, Forbidden(reason, code="stale_form"))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refused(request, TooLarge("") if isinstance(exception, RequestDataTooBig) else Invalid(""))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refused(request, Forbidden(""))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refused(request, NotFound(""))


def server_error(request: HttpRequest) -> HttpResponse:
    return refused(request, ServerError(""))
