"""A person as a SCIM user. scim2-models reads the protocol's paths, filters and patches."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Annotated, Any

import scim2_models as scim
from pydantic import ValidationError
from scim2_models import Context, ScimPolicy
from scim2_models.path import Comparison, LogicalExpr

from memoryportal.accounts.models import Person, Role
from memoryportal.accounts.principal import Principal
from memoryportal.core.errors import Invalid
from memoryportal.core.limits import Email, Label, Search, checked
from memoryportal.directory.provisioning import Details, listed_people, matching_people
from memoryportal.host.home import public_url

MOST_OF_A_LIST = 100  # Addresses of one user, and operations of one patch.
# What is not in our schema, such as a password or a role, is ignored. The other two are as Entra ID sends them.
POLICY = ScimPolicy(
    unknown=ScimPolicy.Unknown.ignore,
    remove_value_as_filter=ScimPolicy.RemoveValue.apply,
    unmatched_path_filter=ScimPolicy.UnmatchedPathFilter.create,
)
_ENTRAS_FILTER = re.compile(r"\[([^\]]*)\]\.(value\s+eq\s+\"(?:[^\"\\]|\\.)*\")", re.IGNORECASE)
_INDEXED = {"username": "userName", "externalid": "externalId", "emails.value": "email"}


class Address(scim.ComplexAttribute):
    value: str | None = None
    type: str | None = None
    primary: bool | None = None


class User(scim.Resource[Any]):
    """Someone whose memories are kept."""

    __schema__ = scim.URN("urn:ietf:params:scim:schemas:core:2.0:User")

    user_name: Annotated[str | None, scim.Uniqueness.server, scim.Required.true] = None
    name: scim.Name | None = None
    display_name: str | None = None
    active: bool | None = None
    emails: list[Address] | None = None


def user_of(person: Person) -> User:
    details = Details.of(person)
    profile = details.profile
    if profile is None:
        emails = [{"value": details.email, "type": "work", "primary": True}] if details.email else None
        name = {"formatted": details.name} if details.name else None
        profile = {"displayName": details.name or None, "name": name, "emails": emails, "active": True}
    location = f"{public_url()}/scim/v2/Users/{person.public_id}"
    known = {
        "id": person.public_id,
        "userName": details.user_name,
        "externalId": details.external_id or None,
        "active": details.active if "active" in profile else None,
        "meta": {"resourceType": "User", "created": person.created_at, "location": location},
    }
    return User.model_validate({**profile, **known})


def created(body: dict[str, Any]) -> Details:
    user = _read(body)
    user.active = user.active is not False
    return _details(user, None)


def replaced(person: Person, body: dict[str, Any]) -> Details:
    """Who they are, and whether they have access, stay as they were if left out."""
    user, was = _read(body), user_of(person)
    user.external_id = user.external_id or was.external_id
    user.active = was.active if user.active is None else user.active
    return _details(user, person)


def patched(person: Person, body: dict[str, Any]) -> Details:
    user = user_of(person)
    operations = next((value for name, value in body.items() if name.lower() == "operations"), None)
    if not isinstance(operations, list) or len(operations) > MOST_OF_A_LIST:
        raise Invalid(f"Operations: must be a list of at most {MOST_OF_A_LIST}.")
    if operations:
        with _refusals():
            patch = {
                "schemas": [scim.PatchOp.__schema__],
                "Operations": [each for one in operations for each in _with_paths(one)],
            }
            scim.PatchOp[User].model_validate(patch, scim_ctx=Context.RESOURCE_PATCH_REQUEST).patch(user)
    return _details(user, person)


def _with_paths(operation: Any) -> list[Any]:
    """Entra ID leaves the path out, and puts it, filter and all, in a name of the value."""
    named = {str(name).lower(): value for name, value in operation.items()} if isinstance(operation, dict) else {}
    value = named.get("value")
    if named.get("path") or not isinstance(value, dict) or not any("[" in name for name in value):
        return [operation]
    return [
        {"op": named.get("op"), "path": name, "value": part} for name, part in islice(value.items(), MOST_OF_A_LIST)
    ]


def users_matching(principal: Principal, text: str) -> list[User]:
    try:
        wanted = scim.ScimFilter[User](_ENTRAS_FILTER.sub(r"[\1 and \2]", checked(Search, text, name="filter")))
        people = listed_people(principal)
        node = wanted.ast
        for term in node.terms if isinstance(node, LogicalExpr) and node.op == "and" else [node]:
            if isinstance(term, Comparison) and term.op == "eq" and (name := _INDEXED.get(str(term.attr_path).lower())):
                people &= matching_people(principal, name, checked(Search, term.value, name="filter"))
        wanted.match(User(), strict=True)  # So that a wrong name is refused even where nobody is listed.
        return [user for user in map(user_of, people) if wanted.match(user, strict=True)]
    except (scim.SCIMException, Invalid, ValueError):
        raise Invalid(
            "filter: must be as in RFC 7644, over the attributes in /Schemas.", code="invalid_filter"
        ) from None


def shown(users: list[User], asked: dict[str, Any]) -> list[dict[str, Any]]:
    """With only the attributes that were asked for."""
    with _refusals():
        chosen = {name: asked[name] for name in ("attributes", "excludedAttributes") if asked.get(name)}
        parameters = scim.ResponseParameters[User].model_validate(chosen)
        return [
            user.model_dump(scim_ctx=Context.RESOURCE_QUERY_RESPONSE, response_parameters=parameters) for user in users
        ]


def descriptions() -> dict[str, dict[str, Any]]:
    """What /Schemas and /ResourceTypes list."""
    described = {"Schemas": User.to_schema(), "ResourceTypes": scim.ResourceType.from_resource(User)}
    return {
        name: each.model_dump()
        | {"meta": {"resourceType": name[:-1], "location": f"{public_url()}/scim/v2/{name}/{each.id}"}}
        for name, each in described.items()
    }


def _read(body: dict[str, Any]) -> User:
    with _refusals():
        return User.model_validate({name: value for name, value in body.items() if name not in ("schemas", "meta")})


def _details(user: User, person: Person | None) -> Details:
    if person and person.role != Role.MEMBER:
        user.emails = user_of(person).emails
    if len(user.emails or []) > MOST_OF_A_LIST:
        raise Invalid(f"emails: can be {MOST_OF_A_LIST} at most.")
    profile = user.model_dump(include={"name", "display_name", "emails", "active"})
    profile.pop("schemas", None)
    for part in (profile, profile.get("name", {}), *profile.get("emails", [])):
        for attribute, value in part.items():
            if value and isinstance(value, str):
                checked(Label, value, name=attribute)
    addresses = sorted(user.emails or [], key=lambda each: (not each.primary, each.type != "work"))
    return Details(
        user_name=checked(Label, user.user_name or "", name="userName"),
        external_id=checked(Label | None, user.external_id or None, name="externalId") or "",
        name=_name_of(user, user_of(person) if person else User()),
        email=checked(Email | None, (addresses[0].value or None) if addresses else None, name="emails") or "",
        active=user.active if user.active is not None else person is None or Details.of(person).active,
        profile=profile,
    )


def _name_of(user: User, was: User) -> str:
    """The first of its spellings that has changed. Empty if none has."""

    def spellings(of: User) -> list[str | None]:
        name = of.name or scim.Name()
        return [of.display_name, name.formatted, " ".join(filter(None, [name.given_name, name.family_name]))]

    changed = [now for now, before in zip(spellings(user), spellings(was), strict=True) if now and now != before]
    return changed[0][:255] if changed else ""


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        with POLICY:
            yield
    except ValidationError as error:
        first = scim.Error.from_validation_errors(error)[0]
        where = ".".join(map(str, error.errors()[0]["loc"]))[:100]
        raise Invalid(f"{where or 'The request'}: is not as RFC 7644 has it.", code=first.scim_type) from None
    except scim.SCIMException as error:
        raise Invalid("An operation cannot be applied to this user.", code=error.to_error().scim_type) from None
