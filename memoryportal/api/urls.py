import json
from collections.abc import Callable
from functools import wraps
from http.client import responses
from typing import Any

from csp.decorators import csp_update
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import URLPattern, path, re_path
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI, Swagger
from ninja.errors import HttpError, ValidationError
from ninja.schema import NinjaGenerateJsonSchema

from memoryportal.api import accounts, conversations, deletion, export, memories, operations, staff
from memoryportal.api.problems import Problem, problem
from memoryportal.api.routing import StrictJson, Token
from memoryportal.errors import MethodNotAllowed, NotFound
from memoryportal.ids import new_id

_ANY_ERROR = (401, 403, 404, 409, 410, 413, 422, 429, 503)


class _Api(NinjaAPI):
    def get_openapi_schema(self, **options: Any) -> Any:
        """Errors are added here: Ninja would give them the wrong media type, and build 300 models at each start."""
        schema = super().get_openapi_schema(**options)
        described = Problem.model_json_schema(
            ref_template="#/components/schemas/{model}", mode="serialization", schema_generator=NinjaGenerateJsonSchema
        )
        schema["components"]["schemas"] |= {**described.pop("$defs"), "Problem": described}
        content = {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
        for operation in (operation for route in schema["paths"].values() for operation in route.values()):
            for status in _ANY_ERROR:
                operation["responses"][status] = {"description": responses[status], "content": content}
        return schema


class _LocalSwagger(Swagger):
    """Ninja's own would load its scripts from another host."""

    def render_page(self, request: HttpRequest, api: NinjaAPI, **kwargs: Any) -> HttpResponse:
        settings = json.dumps({**self.settings, "url": self.get_openapi_url(api, kwargs)})
        return render(request, self.template, {"swagger_settings": settings, "api": api})


api = _Api(
    title="Memory Portal",
    version="1",
    description="Write and recall what an assistant remembers about people, with its origin. "
    "Errors are `application/problem+json` with a stable `code`.",
    urls_namespace="api",
    auth=Token(),
    parser=StrictJson(),
    # Swagger's validator would send the description to another host, and its icons are data addresses.
    docs=_LocalSwagger(settings={"validatorUrl": None, "persistAuthorization": False}),
    docs_decorator=csp_update({"img-src": ["data:"]}),
)
for caught in (Exception, HttpError, ValidationError):
    api.add_exception_handler(caught, problem)  # type: ignore[arg-type]
api.add_router("", accounts.router)
api.add_router("", conversations.router)
api.add_router("", deletion.router)  # Before memories, where /memory/{id} would take /memory/delete.
api.add_router("", memories.router)
api.add_router("", export.router)
api.add_router("", staff.router)
api.add_router("", operations.router)


def _finished(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Makes a wrong method a problem like any other, and gives every answer its request's id."""

    @wraps(view)
    def finished_view(request: HttpRequest, **arguments: Any) -> HttpResponse:
        response = view(request, **arguments)
        if allowed := response.get("Allow"):
            response = problem(request, MethodNotAllowed(f"This route takes {allowed}."))
            response["Allow"] = allowed
        own_id = request.auth.request_id if hasattr(request, "auth") else new_id("req")
        response["X-Request-Id"] = getattr(request, "answers_for", own_id)
        return response

    return finished_view


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    return problem(request, NotFound("There is no such route; /v1/docs lists them."))


_patterns, _app_name, _namespace = api.urls
for route in _patterns:
    assert isinstance(route, URLPattern)
    route.callback = no_such_route if route.name == "api-root" else _finished(route.callback)

urlpatterns = [path("v1/", (_patterns, _app_name, _namespace)), re_path(r"^v1(?:/|$)", no_such_route)]
