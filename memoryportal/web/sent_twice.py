"""A form that is sent twice, by a double click or a reload, acts once and shows the first result.

Django masks its CSRF token anew for each page, so the token tells one showing of a form from the next, and no form
needs anything more. What was refused is not kept, and can be tried again.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from django.contrib.messages import INFO
from django.contrib.messages.storage import default_storage
from django.core.exceptions import BadRequest, SuspiciousOperation
from django.db import DatabaseError, InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRefresh

from memoryportal.accounts.sent_forms import Sending
from memoryportal.core.errors import Refusal, Unavailable
from memoryportal.web.failures import refused
from memoryportal.web.pages import SESSION_COOKIE, View

Handler = Callable[[HttpRequest], HttpResponseBase]
DOUBLE_CLICK_SECONDS = 5
_IS_REPEAT = "memoryportal.is_repeat"


def forms_act_once(get_response: Handler) -> Handler:
    """It comes before the CSRF check, since a sign-in's first answer replaces the cookie that the check compares."""
    once = acts_once(get_response)
    return lambda request: (get_response if request.content_type == "multipart/form-data" else once)(request)


def acts_once(view: View) -> View:
    """For a form with files, whose body must not be read before its sender is known."""

    @wraps(view)
    def handle(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        try:
            sending = _sending_of(request)
            first = sending and sending.first_answer()
        except Refusal as refusal:
            return refused(request, refusal)
        except (OperationalError, InterfaceError):
            return refused(request, Unavailable("The database is not answering."))
        # Whoever comes to this browser after a sign-out must not get the first answer.
        if first and request.COOKIES.get(SESSION_COOKIE, "") in first["sessions"]:
            if not first["is_download"]:
                return _again(request, first)
            request.META[_IS_REPEAT] = True
        if first or not sending:
            return view(request, **arguments)
        response = None
        try:
            return (response := view(request, **arguments))
        finally:
            with suppress(DatabaseError, InterfaceError):  # What was done stays done, and its answer must get out.
                sending.keep(_kept(request, response)) if response and response.status_code < 400 else sending.drop()

    return handle


def is_repeat(request: HttpRequest) -> bool:
    """A download is not kept, so its view is asked again, and must send it without acting again."""
    return _IS_REPEAT in request.META


def _sending_of(request: HttpRequest) -> Sending | None:
    try:
        token = request.POST.get("csrfmiddlewaretoken", "") if request.method == "POST" else ""
    except (BadRequest, SuspiciousOperation):  # The CSRF check reads the body too, and refuses it.
        return None
    if len(token) != CSRF_TOKEN_LENGTH:
        return None
    files = [(file.name, file.size) for _name, each in request.FILES.lists() for file in each]
    return Sending(token, ascii((request.get_full_path(), sorted(request.POST.lists()), files)))


def _kept(request: HttpRequest, response: HttpResponseBase) -> dict[str, Any]:
    """A part of a page holds remembered text, which must be kept nowhere, so its repeat reloads the page."""
    is_part = "HX-Request" in request.headers and response.status_code == 200
    shown = HttpResponseClientRefresh() if is_part else response
    new_session = [response.cookies[SESSION_COOKIE].value] if SESSION_COOKIE in response.cookies else []
    return {
        "sessions": [request.COOKIES.get(SESSION_COOKIE, ""), *new_session],
        "at": time.time(),
        "is_download": response.streaming,
        "status": shown.status_code,
        "headers": dict(shown.headers),
        "cookies": [[name, cookie.value, dict(cookie)] for name, cookie in response.cookies.items()],
        "content": shown.content.decode() if isinstance(shown, HttpResponse) else "",
    }


def _again(request: HttpRequest, first: dict[str, Any]) -> HttpResponse:
    response = HttpResponse(first["content"], status=first["status"], headers=first["headers"])
    for name, value, attributes in first["cookies"]:
        response.cookies[name] = value
        response.cookies[name].update(attributes)
    # From an old tab, the first result would pass for a new one. An answer with no content leads on to a page.
    if not first["content"] and time.time() - first.get("at", 0) > DOUBLE_CLICK_SECONDS:
        notices = default_storage(request)
        notices.add(
            INFO, _("This form had been sent before, so nothing was done this time. Open it anew to do it again.")
        )
        notices.update(response)
    return response
