"""Tokens that act as one person: short-lived ones that an application mints, and a person's own."""

from datetime import timedelta
from typing import Annotated

from django.db import transaction
from django.db.models import QuerySet
from pydantic import Field, StrictBool

from memoryportal.accounts.credentials import Issued, issue, live_credentials, revoke
from memoryportal.accounts.models import Credential, Kind, Person
from memoryportal.accounts.people import find_or_create_person, find_person, lock_person, require_active
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_credential
from memoryportal.core.errors import NotFound
from memoryportal.core.ids import is_id
from memoryportal.core.limits import Email, Input, Label, checked


class TokenRequest(Input):
    subject: Label
    name: Label | None = None
    email: Email | None = None
    ttl_seconds: Annotated[int, Field(strict=True, ge=1, le=86_400)] = 3_600
    create: StrictBool = Field(True, description="With false, a subject that has no account is a 404.")


@transaction.atomic
def mint_user_token(principal: Principal, request: TokenRequest) -> Issued:
    principal.require(Ability.MINT_USER_TOKENS)
    if not (request.create or find_person(principal.organisation, request.subject)):
        raise NotFound("subject: has no account here; leave out create to make one.")
    person = find_or_create_person(principal.organisation, request.subject, name=request.name, email=request.email)
    require_active(person)
    return _issue_for(principal, person, Kind.USER, principal.writer, timedelta(seconds=request.ttl_seconds))


@transaction.atomic
def create_personal_token(principal: Principal, *, name: str) -> Issued:
    principal.require(Ability.MANAGE_TOKENS)
    require_active(lock_person(principal.person))  # So that an erasure cannot miss the name.
    return _issue_for(principal, principal.person, Kind.PERSONAL, checked(Label, name, name="name"), None)


def list_personal_tokens(principal: Principal) -> QuerySet[Credential]:
    principal.require(Ability.MANAGE_TOKENS)
    return live_credentials().filter(person=principal.person, kind=Kind.PERSONAL).order_by("-pk")


@transaction.atomic
def revoke_personal_token(principal: Principal, token_id: str) -> None:
    tokens = list_personal_tokens(principal)
    token = tokens.filter(public_id=token_id).first() if is_id(token_id) else None
    if token is None:
        raise NotFound("You have no such token.")
    revoke(token)
    log_credential(principal, token, revoked=True)


def _issue_for(principal: Principal, person: Person, kind: Kind, name: str, lifetime: timedelta | None) -> Issued:
    issued = issue(
        kind, organisation=person.organisation, person=person, name=name, maker=principal.credential, lifetime=lifetime
    )
    log_credential(principal, issued.credential)
    return issued
