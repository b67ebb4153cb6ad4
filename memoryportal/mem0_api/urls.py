"""The routes under /mem0, with Mem0's kind of credential and of error."""

import ast
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, re_path
from pydantic_core import from_json, to_json

from memoryportal.accounts.credentials import resolve
from memoryportal.accounts.models import Kind
from memoryportal.accounts.principal import Principal
from memoryportal.api.problems import as_refusal
from memoryportal.api.routing import StrictJson
from memoryportal.core.errors import MethodNotAllowed, NotFound, RateLimited, Unauthenticated
from memoryportal.mem0_api import views
from memoryportal.mem0_api.fields import BadRequest, NotHere

View = Callable[..., Any]
_NOT_HERE = {
    "summaries": "v1/summary",
    "exports": "v1/exports",
    "feedback": "v1/feedback",
    "webhooks": "api/v1/webhooks",
    "project settings": "api/v1/orgs",
    "profiles": r"v2/(?:profiles|entities/[^/]+/[^/]+/profile)",
    "graph": r"v\d/(?:graph|relations)",
}


def _route(pattern: str, **by_method: View) -> URLPattern:
    def handle(request: HttpRequest, **parts: str) -> HttpResponse:
        try:
            key = _key_of(request)
            if (view := by_method.get(request.method or "") or by_method.get("ANY")) is None:
                raise MethodNotAllowed(f"This route takes {', '.join(by_method)}.")
            return HttpResponse(to_json(view(key, _given(request), **parts)), content_type="application/json")
        except Exception as error:
            return _failure(request, error)

    return re_path(f"^mem0/{pattern}/?$", handle)


def _key_of(request: HttpRequest) -> Principal:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    try:
        key = resolve(secret.strip() if scheme.lower() in ("token", "bearer") else "", [Kind.MEM0])
    except Unauthenticated:
        raise Unauthenticated("Send a key from `key create --kind mem0` as `Authorization: Token …`.") from None
    request.auth = key  # type: ignore[attr-defined]
    return key


def _given(request: HttpRequest) -> dict[str, Any]:
    body = StrictJson().parse_body(request) if request.body else {}
    if not isinstance(body, dict):
        raise BadRequest("body: must be a JSON object.")
    query: dict[str, Any] = dict(request.GET.items())
    query |= {name: _nested(name, query[name]) for name in query.keys() & {"filters", "metadata"}}
    query |= {name: request.GET.getlist(name) for name in query.keys() & {"categories", "fields"}}
    return query | body


def _nested(name: str, text: str) -> Any:
    """The Python client puts a dict in an address as Python prints it."""
    for read in (from_json, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return from_json(to_json(read(text[:16_000])))
    raise BadRequest(f"{name}: must be a JSON object.")


def _failure(request: HttpRequest, error: Exception) -> HttpResponse:
    refusal = as_refusal(request, error)
    body = to_json({"detail": refusal.detail, "error": refusal.detail, "code": refusal.code})
    response = HttpResponse(
        body, status=400 if refusal.status == 422 else refusal.status, content_type="application/json"
    )
    if isinstance(refusal, RateLimited):
        response["Retry-After"] = refusal.retry_after
    return response


def _as_older_clients_expect(view: View) -> View:
    """They get a bare list, unless they ask for pages or for the newer form."""

    def older(key: Principal, given: dict[str, Any]) -> Any:
        if given.get("output_format") == "v1.1" or "page" in given:
            return view(key, given)
        answer = view(key, {"page_size": 1_000, **given} if view is views.get_all else given)
        if answer.get("next"):
            raise BadRequest("page: there are more memories than one answer holds; give page and page_size.")
        return answer["results"]

    return older


def _refusing(what: str | None) -> View:
    def view(key: Principal, given: dict[str, Any]) -> None:
        raise NotHere(what) if what else NotFound("There is no such route; docs/mem0.md lists them.")

    return view


urlpatterns = [
    *(_route(f"{pattern}(?:/.*)?", ANY=_refusing(what)) for what, pattern in _NOT_HERE.items()),
    _route("v1/ping", GET=views.ping),
    _route("v3/memories/add", POST=views.add),
    _route("v3/memories/search", POST=views.search),
    _route("v3/memories", POST=views.get_all),
    _route("v[12]/memories/search", POST=_as_older_clients_expect(views.search)),
    _route("v2/memories", POST=_as_older_clients_expect(views.get_all)),
    _route(
        "v1/memories",
        POST=_as_older_clients_expect(views.add),
        GET=_as_older_clients_expect(views.get_all),
        DELETE=views.delete_all,
    ),
    _route("v1/memories/(?P<id>[^/]+)", GET=views.get, PUT=views.update, DELETE=views.delete_one),
    _route("v1/memories/(?P<id>[^/]+)/history", GET=views.history),
    _route("v1/event/(?P<id>[^/]+)", GET=views.event),
    _route("v1/batch", PUT=views.update_several, DELETE=views.delete_several),
    _route("v1/entities", GET=views.users),
    _route("v[12]/entities/(?P<kind>[^/]+)/(?P<name>.+?)", DELETE=views.delete_user),
    _route(".*", ANY=_refusing(None)),
]
