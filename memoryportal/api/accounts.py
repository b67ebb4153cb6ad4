"""Tokens, sign-in links, consent and the access log."""

from typing import Annotated, Any, Literal, Self

from django.http import HttpResponse
from ninja import Query
from pydantic import Field, model_validator

from memoryportal.accounts.access_log import list_visits
from memoryportal.accounts.consent import decide_consent, get_consent
from memoryportal.accounts.models import Consent
from memoryportal.accounts.sign_in import create_link
from memoryportal.accounts.tokens import TokenRequest, mint_user_token
from memoryportal.answers.base import Answer, Time
from memoryportal.api.routing import ApiRequest, ApplicationKey, Paging, StrictRouter
from memoryportal.core.limits import Input, Label, LocalPath

router = StrictRouter(tags=["People"])


class UserToken(Answer):
    token: str
    expires_at: Time
    person: str


class LinkRequest(Input):
    next: LocalPath | None = None


class PortalLink(Answer):
    url: str
    expires_at: Time


class ConsentChoice(Input):
    state: Literal["granted", "withdrawn"] | None = None
    processors: Annotated[list[Label], Field(max_length=20)] | None = Field(
        None, description="All the companies to whose models the person's words may be sent. Left out, they stay."
    )

    @model_validator(mode="after")
    def _decides_something(self) -> Self:
        if self.state is None and self.processors is None:
            raise ValueError("state is required, unless processors is given")
        return self


class ConsentDecision(Answer):
    state: str
    at: Time
    actor: str | None
    via: str
    processors: list[str]


class ConsentState(Answer):
    state: Literal["undecided", "granted", "withdrawn"]
    processors: list[str]
    history: list[ConsentDecision]


class AccessEntry(Answer):
    actor: str | None
    subject: str | None
    action: str
    at: Time
    records_returned: int
    reason: str | None
    ticket: str | None
    impersonated: bool
    via: str
    details: dict[str, Any] | None = Field(description="What was done, as ids, counts and old and new values.")


class AccessLog(Answer):
    entries: list[AccessEntry]
    next_cursor: str | None


@router.post("/tokens", response={201: UserToken}, auth=ApplicationKey(), summary="Mint a user token")
def mint_token(request: ApiRequest, body: TokenRequest) -> HttpResponse:
    """Creates the person on first use. The token acts as that person, with a member's rights."""
    issued = mint_user_token(request.auth, body)
    credential = issued.credential
    answer = {"token": issued.secret, "expires_at": credential.expires_at, "person": credential.holder.public_id}
    return UserToken.model_validate(answer).response(201)


@router.post("/portal-links", response={201: PortalLink}, summary="Make a sign-in link")
def portal_link(request: ApiRequest, body: LinkRequest = LinkRequest()) -> HttpResponse:
    """It works once, within ten minutes."""
    return PortalLink.model_validate(create_link(request.auth, next_path=body.next or "/")).response(201)


@router.get("/consent", response=ConsentState, summary="Read consent")
def consent(request: ApiRequest) -> HttpResponse:
    return ConsentState.model_validate(get_consent(request.auth)).response()


@router.post("/consent", response=ConsentState, summary="Grant or withdraw consent")
def set_consent(request: ApiRequest, body: ConsentChoice) -> HttpResponse:
    """Consent that the person withdrew in the portal can be granted again only there."""
    decided = decide_consent(request.auth, Consent(body.state) if body.state else None, processors=body.processors)
    return ConsentState.model_validate(decided).response()


@router.get("/access-log", response=AccessLog, summary="Read who looked")
def access_log(request: ApiRequest, query: Query[Paging]) -> HttpResponse:
    page = list_visits(request.auth, cursor=query.cursor, limit=query.limit)
    return AccessLog.model_validate({"entries": page.items, "next_cursor": page.next_cursor}).response()
