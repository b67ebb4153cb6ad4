"""SCIM 2.0 users, as Entra ID and Okta really send them. SCIM has errors and a media type of its own."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.api.problems import as_refusal
from memoryportal.api.routing import StrictJson, Token
from memoryportal.core.errors import Conflict, Invalid, MethodNotAllowed, NotFound
from memoryportal.core.limits import Email, Label, Search, checked
from memoryportal.directory import provisioning
from memoryportal.directory.provisioning import Details
from memoryportal.host.home import public_url

USER = "urn:ietf:params:scim:schemas:core:2.0:User"
MESSAGES = "urn:ietf:params:scim:api:messages:2.0"
MOST_RESULTS = 200

_FILTER = re.compile(r'\s*(\S+|emails\[.*\]\.value)\s+eq\s+("(?:[^"\\]|\\.)*")\s*', re.IGNORECASE)
_FILTERED = {"username": "userName", "externalid": "externalId", "emails.value": "email", "emails": "email"}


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
            kind = {"invalid": "invalidValue", "invalid_filter": "invalidFilter", "uniqueness": "uniqueness"}.get(
                refusal.code
            )
            challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
            return _answer({**body, "scimType": kind} if kind else body, status, **challenge)

        return handle

    return decorate


@scim_view("GET", "POST")
def users(request: HttpRequest, principal: Principal) -> HttpResponse:
    if request.method == "POST":
        user = _user(provisioning.provision(principal, _changed(Details("", "", "", "", active=True), _body(request))))
        return _answer(user, 201, Location=user["meta"]["location"])
    wanted = request.GET.get("filter")
    people = (
        provisioning.matching_people(principal, *_read_filter(wanted))
        if wanted
        else provisioning.listed_people(principal)
    )
    start, count = max(_number(request, "startIndex", 1), 1), min(max(_number(request, "count", 100), 0), MOST_RESULTS)
    found = [_user(person) for person in people[start - 1 : start - 1 + count]]
    totals = {"totalResults": people.count(), "startIndex": start, "itemsPerPage": len(found)}
    return _answer({"schemas": [f"{MESSAGES}:ListResponse"], **totals, "Resources": found})


@scim_view("GET", "PUT", "PATCH", "DELETE")
def user(request: HttpRequest, principal: Principal, id: str) -> HttpResponse:
    person = provisioning.listed_person(principal, id)
    if request.method == "DELETE":
        provisioning.update(principal, id, replace(Details.of(person), active=False), deleted=True)
        return HttpResponse(status=204)
    if request.method != "GET":
        given = _body(request) if request.method == "PUT" else _patched(_body(request))
        try:
            person = provisioning.update(principal, id, _changed(Details.of(person), given))
        except (Conflict, Invalid):
            if str(given.get("active")).lower() != "false":
                raise
            # A leaver must not keep their access because of a clash or a slip in some other attribute.
            person = provisioning.update(principal, id, replace(Details.of(person), active=False))
    return _answer(_user(person))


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
    path("scim/v2/Users", users),
    path("scim/v2/Users/<id>", user),
    path("scim/v2/ServiceProviderConfig", configuration),
    re_path(r"^scim/", anything_else),
]


def _answer(body: Mapping[str, Any], status: int = 200, **headers: str) -> HttpResponse:
    return JsonResponse(body, status=status, content_type="application/scim+json", headers=headers)


def _user(person: Person) -> dict[str, Any]:
    details = Details.of(person)
    known = {
        "externalId": details.external_id,
        "displayName": details.name,
        "name": details.name and {"formatted": details.name},
        "emails": details.email and [{"value": details.email, "type": "work", "primary": True}],
    }
    return {
        "schemas": [USER],
        "id": person.public_id,
        "userName": details.user_name,
        "active": details.active,
        **{attribute: value for attribute, value in known.items() if value},
        "meta": {
            "resourceType": "User",
            "created": person.created_at,
            "location": f"{public_url()}/scim/v2/Users/{person.public_id}",
        },
    }


def _body(request: HttpRequest) -> dict[str, Any]:
    return _flat(StrictJson().parse_body(request))


def _flat(attributes: object) -> dict[str, Any]:
    """Under lower-case dotted paths, however the sender nested, capitalised or prefixed them."""
    if not isinstance(attributes, dict):
        raise Invalid("The body, and each operation, must be a JSON object.")
    flat: dict[str, Any] = {}
    for name, value in attributes.items():
        if _path(name) == "name" and isinstance(value, dict):
            flat |= {f"name.{part.lower()}": text for part, text in value.items()}
        else:
            flat[_path(name)] = value
    return flat


def _path(name: str) -> str:
    return re.sub(r'\[(type eq "work"|primary eq true)\]', "", name.lower().removeprefix(f"{USER.lower()}:"))


def _patched(body: Mapping[str, Any]) -> dict[str, Any]:
    operations = body.get("operations")
    given: dict[str, Any] = {}
    if not isinstance(operations, list):
        raise Invalid("Operations: must be a list.")
    for operation in map(_flat, operations):
        verb, target, value = str(operation.get("op")).lower(), operation.get("path"), operation.get("value")
        if verb not in ("add", "replace", "remove"):
            raise Invalid("op: must be add, replace or remove.")
        if verb != "remove":
            given |= _flat({str(target): value} if target else value)
    return given


def _changed(details: Details, given: Mapping[str, Any]) -> Details:
    """Anything else, such as a password or a role, is ignored."""
    active = str(given.get("active", details.active)).lower()  # Entra sends the string "False".
    if active not in ("true", "false"):
        raise Invalid("active: must be true or false.")
    parts = [given.get("name.givenname"), given.get("name.familyname")]
    # A change to one part alone cannot be placed in a name that is kept whole.
    from_parts = " ".join(str(part) for part in parts if part) if all(parts) or not details.name else ""
    name = given.get("displayname") or given.get("name.formatted") or from_parts
    email, external_id = given.get("emails.value") or _main_address(given.get("emails")), given.get("externalid")
    return Details(
        user_name=checked(Label, given.get("username", details.user_name), name="userName"),
        external_id=checked(Label, external_id, name="externalId") if external_id else details.external_id,
        name=checked(Label, name, name="displayName") if name else details.name,
        email=checked(Email, email, name="emails") if email else details.email,
        active=active == "true",
    )


def _main_address(emails: object) -> object:
    listed = [each for each in emails if isinstance(each, dict)] if isinstance(emails, list) else []
    listed.sort(key=lambda each: (str(each.get("primary")).lower() != "true", each.get("type") != "work"))
    return listed[0].get("value") if listed else None


def _read_filter(text: str) -> tuple[str, str]:
    match = _FILTER.fullmatch(text[:1_000])
    try:
        if match and _path(match[1]) in _FILTERED:
            return _FILTERED[_path(match[1])], checked(Search, json.loads(match[2]), name="filter")
    except ValueError:
        pass
    raise Invalid('filter: must be userName, externalId or emails.value, then eq "…".', code="invalid_filter")


def _number(request: HttpRequest, name: str, default: int) -> int:
    given = request.GET.get(name, str(default))
    if not re.fullmatch(r"-?[0-9]{1,9}", given):
        raise Invalid(f"{name}: must be a whole number.")
    return int(given)
