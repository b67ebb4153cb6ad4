import json
from http.client import responses
from typing import Any

from csp.decorators import csp_update
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI, Swagger
from ninja.errors import HttpError, ValidationError

from memoryportal.api import accounts, conversations, deletion, export, learning, memories, operations, review, staff
from memoryportal.api.problems import Problem, problem
from memoryportal.api.routing import StrictJson, Token
from memoryportal.core.errors import NotFound

_ANY_ERROR = (401, 403, 404, 409, 410, 413, 422, 429, 503)


class _Api(NinjaAPI):
    def get_openapi_schema(self, **options: Any) -> Any:
        """Errors are added here: Ninja would give them the wrong media type, and build 300 models at each start."""
        schema = super().get_openapi_schema(**options)
        described = Problem.model_json_schema(ref_template="#/components/schemas/{model}", mode="serialization")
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
api.add_router("", learning.router)
api.add_router("", deletion.router)  # These two come first, or /memory/{id} would take /memory/delete and /confirm.
api.add_router("", review.router)
api.add_router("", memories.router)
api.add_router("", export.router)
api.add_router("", staff.router)
api.add_router("", operations.router)


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    return problem(request, NotFound("There is no such route; /v1/docs lists them."))


# Ninja answers its own root with a page of HTML, so that address is taken first.
urlpatterns = [re_path(r"^v1/?$", no_such_route), path("v1/", api.urls), re_path(r"^v1/", no_such_route)]
