"""SCIM 2.0 users, as Entra ID and Okta really send them. SCIM has errors and a media type of its own."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from types import ModuleType
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import re_path
from django.views.decorators.csrf import csrf_exempt

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.api.problems import as_refusal
from memoryportal.api.routing import StrictJson, Token
from memoryportal.core.errors import Conflict, Invalid, MethodNotAllowed, NotFound
from memoryportal.directory import provisioning
from memoryportal.directory.provisioning import Details

MESSAGES = "urn:ietf:params:scim:api:messages:2.0"
MOST_RESULTS = 200
_SCIM_TYPES = {
    "invalid": "invalidValue",
    "invalid_filter": "invalidFilter",
    **{same: same for same in ("uniqueness", "invalidValue", "invalidPath", "invalidSyntax", "noTarget", "mutability")},
}


class DirectoryKey(Token):
    def admit(self, principal: Principal) -> None:
        principal.require(Ability.PROVISION)


def scim_view(*methods: str) -> Callable[[Callable[..., HttpResponse]], Callable[..., HttpResponse]]:
    def decorate(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
        @csrf_exempt
        @wraps(view)
        def handle(request: HttpRequest, **arguments: str) -> HttpResponse:
            try:
                principal = DirectoryKey()(request)
                if request.method not in methods:
                    raise MethodNotAllowed(f"This route takes {', '.join(methods)}.")
                return view(request, principal, **arguments)
            except Exception as error:
                refusal = as_refusal(request, error)
            status = 400 if isinstance(refusal, Invalid) else refusal.status
            body = {"schemas": [f"{MESSAGES}:Error"], "status": str(status), "detail": refusal.detail}
            kind = _SCIM_TYPES.get(refusal.code)
            challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
            return _answer({**body, "scimType": kind} if kind else body, status, **challenge)

        return handle

    return decorate


@scim_view("GET", "POST")
def users(request: HttpRequest, principal: Principal) -> HttpResponse:
    if request.method == "GET":
        return _search(principal, request.GET.dict())
    person = provisioning.provision(principal, _users().created(_body(request)))
    location = _users().user_of(person).meta.location
    return _answer(_user(request, person), 201, Location=location)


@scim_view("POST")
def search(request: HttpRequest, principal: Principal) -> HttpResponse:
    return _search(principal, _body(request))


@scim_view("GET", "PUT", "PATCH", "DELETE")
def user(request: HttpRequest, principal: Principal, id: str) -> HttpResponse:
    person = provisioning.listed_person(principal, id)
    if request.method == "DELETE":
        provisioning.update(principal, id, _inactive, deleted=True)
        return HttpResponse(status=204)
    if request.method != "GET":
        body, change = _body(request), _users().replaced if request.method == "PUT" else _users().patched
        try:
            person = provisioning.update(principal, id, lambda locked: change(locked, body))
        except (Conflict, Invalid):
            if not _deactivates(body):
                raise
            # A leaver must not keep their access because of a clash or a slip in some other attribute.
            person = provisioning.update(principal, id, _inactive)
    return _answer(_user(request, person))


@scim_view("GET")
def described(request: HttpRequest, principal: Principal, kind: str, id: str | None = None) -> HttpResponse:
    description = _users().descriptions()[kind]
    if id not in (None, description["id"]):
        raise NotFound("Only users are served here.")
    return _answer(description) if id else _listed([description], total=1, start=1)


@scim_view("GET")
def configuration(request: HttpRequest, principal: Principal) -> HttpResponse:
    unsupported = {feature: {"supported": False} for feature in ("changePassword", "sort", "etag")}
    return _answer(
        {
            "schemas": ["urn:ietf:params:scim:schemas:core:2.0:ServiceProviderConfig"],
            "patch": {"supported": True},
            "filter": {"supported": True, "maxResults": MOST_RESULTS},
            "bulk": {"supported": False, "maxOperations": 0, "maxPayloadSize": 0},
            "authenticationSchemes": [{"type": "oauthbearertoken", "name": "Key", "description": "A SCIM key."}],
            **unsupported,
        }
    )


@scim_view("GET", "POST", "PUT", "PATCH", "DELETE")
def anything_else(request: HttpRequest, principal: Principal) -> HttpResponse:
    raise NotFound("Only /Users is served here; turn off the provisioning of groups.")


urlpatterns = [
    re_path(r"^scim/v2/Users/?\Z", users),
    re_path(r"^scim/v2/(?:Users/)?\.search\Z", search),
    re_path(r"^scim/v2/Users/(?P<id>[^/]+)/?\Z", user),
    re_path(r"^scim/v2/(?P<kind>Schemas|ResourceTypes)(?:/(?P<id>[^/]+))?/?\Z", described),
    re_path(r"^scim/v2/ServiceProviderConfig/?\Z", configuration),
    re_path(r"^scim/", anything_else),
]


def _users() -> ModuleType:
    from memoryportal.directory import users  # Its library is slow to import, and many installations have no directory.

    return users


def _answer(body: Mapping[str, Any], status: int = 200, **headers: str) -> HttpResponse:
    return JsonResponse(body, status=status, content_type="application/scim+json", headers=headers)


def _user(request: HttpRequest, person: Person) -> dict[str, Any]:
    return dict(_users().shown([_users().user_of(person)], request.GET.dict())[0])


def _search(principal: Principal, asked: dict[str, Any]) -> HttpResponse:
    start, count = max(_number(asked, "startIndex", 1), 1), min(max(_number(asked, "count", 100), 0), MOST_RESULTS)
    if asked.get("filter"):
        found = _users().users_matching(principal, asked["filter"])
        total, page = len(found), found[start - 1 : start - 1 + count]
    else:
        people = provisioning.listed_people(principal)
        total, page = people.count(), list(map(_users().user_of, people[start - 1 : start - 1 + count]))
    return _listed(_users().shown(page, asked), total=total, start=start)


def _listed(resources: list[dict[str, Any]], *, total: int, start: int) -> HttpResponse:
    totals = {"totalResults": total, "startIndex": start, "itemsPerPage": len(resources)}
    return _answer({"schemas": [f"{MESSAGES}:ListResponse"], **totals, "Resources": resources})


def _body(request: HttpRequest) -> dict[str, Any]:
    try:
        body = StrictJson().parse_body(request)
    except Invalid as refusal:
        raise Invalid(refusal.detail, code="invalidSyntax") from None
    if not isinstance(body, dict):
        raise Invalid("The body must be a JSON object.", code="invalidSyntax")
    return body


def _inactive(person: Person) -> Details:
    details = Details.of(person)
    return replace(details, active=False, profile=details.profile and {**details.profile, "active": False})


def _deactivates(part: object) -> bool:
    """Whether a body says so in any of the ways that directories do, whatever else is wrong with it."""
    named = {name.lower(): value for name, value in part.items()} if isinstance(part, dict) else {}
    said = named.get("value") if str(named.get("path")).lower() == "active" else named.get("active")
    operations = named.get("operations")
    within = [*(operations if isinstance(operations, list) else []), *([named["value"]] if "value" in named else [])]
    return str(said).lower() == "false" or any(map(_deactivates, within))


def _number(asked: Mapping[str, Any], name: str, default: int) -> int:
    given = str(asked.get(name, default))
    if not re.fullmatch(r"-?[0-9]{1,9}", given):
        raise Invalid(f"{name}: must be a whole number.")
    return int(given)
