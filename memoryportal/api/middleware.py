from collections.abc import Callable
from functools import lru_cache

from django.http import HttpRequest, HttpResponse
from django.urls import resolve
from django.utils import translation

from memoryportal.api.problems import problem
from memoryportal.core.errors import MethodNotAllowed
from memoryportal.core.ids import new_id

Handler = Callable[[HttpRequest], HttpResponse]


def api_first(get_response: Handler) -> Handler:
    """Answers programs at once. The middleware below is for pages, and would take a sixth of a recall's time."""
    find_route = lru_cache(maxsize=64)(resolve)

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.path_info.startswith(("/v1/", "/mem0/")) or request.path_info == "/v1/docs":
            return get_response(request)
        translation.deactivate()  # This thread's last page may have been in another language.
        request.resolver_match = route = find_route(request.path_info)
        return _finished(request, route.func(request, **route.kwargs))

    return middleware


def _finished(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    """Makes a wrong method a problem like any other, and gives every answer its request's id."""
    if allowed := response.get("Allow"):
        response = problem(request, MethodNotAllowed(f"This route takes {allowed}."))
        response["Allow"] = allowed
    own_id = request.auth.request_id if hasattr(request, "auth") else new_id("req")
    response["X-Request-Id"] = getattr(request, "answers_for", own_id)
    return response
