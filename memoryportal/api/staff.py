"""Impersonation, investigations and erasure."""

from typing import Self

from django.http import HttpResponse
from pydantic import model_validator

from memoryportal.accounts.impersonation import Purpose, end_impersonation, impersonate_with_token
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.answers.base import Answer, Time
from memoryportal.answers.receipts import Receipt, receipt_response
from memoryportal.answers.records import Investigation
from memoryportal.api.routing import ApiRequest, StrictRouter, Token
from memoryportal.core.limits import Explanation, Input, Label
from memoryportal.departures.erasure import ErasureRequest, erase_subject
from memoryportal.memories.investigations import end_investigation, investigate
from memoryportal.staff.console import person_with_subject, trace

router = StrictRouter(tags=["Staff"])


class Eraser(Token):
    """An admin's personal token, or a key made with --may-erase."""

    def admit(self, principal: Principal) -> None:
        principal.require(Ability.ERASE)


class ImpersonationRequest(Purpose):
    subject: Label | None = None
    record: Label | None = None

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if (self.subject is None) == (self.record is None):
            raise ValueError("give exactly one of subject and record")
        return self


class Started(Answer):
    id: str
    token: str
    expires_at: Time


class Ended(Answer):
    id: str
    ended_at: Time


class InvestigationRequest(Input):
    reason: Explanation


@router.post("/impersonations", response={201: Started}, summary="Start an impersonation")
def start(request: ApiRequest, body: ImpersonationRequest) -> HttpResponse:
    """With a staff member's personal token. `record` may be any memory's or receipt's id; the subject is its owner."""
    principal = request.auth
    subject = person_with_subject(principal, body.subject) if body.subject else trace(principal, str(body.record))[0]
    impersonation, token = impersonate_with_token(principal, subject, body)
    return Started(id=impersonation.pk, token=token.secret, expires_at=impersonation.expires_at).response(201)


@router.post("/impersonations/{id}/end", response=Ended, summary="End an impersonation")
def end(request: ApiRequest, id: str) -> HttpResponse:
    ended = end_impersonation(request.auth, id)
    return Ended(id=ended.pk, ended_at=ended.ended_at or ended.expires_at).response()


@router.post(
    "/memory/{id}/investigate", response={201: Investigation}, summary="List a memory's retrievals for 30 days"
)
def open_investigation(request: ApiRequest, id: str, body: InvestigationRequest) -> HttpResponse:
    """With an impersonation token. The timeline is then in the record's `investigation`."""
    return Investigation.model_validate(investigate(request.auth, id, reason=body.reason)).response(201)


@router.post("/memory/{id}/investigate/end", response={204: None}, summary="End a memory's investigation")
def close_investigation(request: ApiRequest, id: str) -> HttpResponse:
    """With an impersonation token. The list of retrievals is dropped."""
    end_investigation(request.auth, id)
    return HttpResponse(status=204)


@router.post("/people/erase", response=Receipt, auth=Eraser(), summary="Erase a person")
def erase(request: ApiRequest, body: ErasureRequest) -> HttpResponse:
    return receipt_response(erase_subject(request.auth, body))
