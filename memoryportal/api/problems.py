"""Every error as an RFC 9457 problem, with a stable `code`."""

import logging
from contextlib import suppress
from http import HTTPStatus

from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from django.db import Error, InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from ninja.errors import HttpError, ValidationError

from memoryportal.answers.base import Answer, when_known
from memoryportal.answers.policies import DataPolicy
from memoryportal.core.errors import Invalid, RateLimited, Refusal, ServerError, TooLarge, Unauthenticated, Unavailable
from memoryportal.core.limits import describe
from memoryportal.metering.attempts import Attempt
from memoryportal.operations.models import Operation

logger = logging.getLogger(__name__)

_BLOCKED = {"consent_required": "blocked_consent", "storage_inactive": "blocked_storage"}
_INPUT_OF_ROUTE = {"recall": "recall_cue", "used": "none", "restore": "none"}
# By the method and the last part of the route.
_OPERATIONS: dict[tuple[str | None, str], Operation] = {
    **{("POST", part): Operation.WRITE for part in ("memory", "batch", "amend", "correct", "restore")},
    **{("POST", part): Operation.RECALL for part in ("recall", "used")},
    **{("POST", part): Operation.DELETE for part in ("delete", "erase")},
    ("GET", "export"): Operation.EXPORT,
}


class Problem(Answer):
    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str
    data_policy: DataPolicy | None = when_known()


def problem(request: HttpRequest, error: Exception) -> HttpResponse:
    refusal = as_refusal(request, error)
    _record(request, refusal)
    body = Problem(
        title=HTTPStatus(refusal.status).phrase, status=refusal.status, code=refusal.code, detail=refusal.detail
    )
    if refusal.code in _BLOCKED:
        route = getattr(request.resolver_match, "url_name", "")
        policy = {"input": _INPUT_OF_ROUTE.get(route, "submitted_text"), "private_memory": _BLOCKED[refusal.code]}
        body.data_policy = DataPolicy.model_validate(policy)
    response = body.response(refusal.status, "application/problem+json")
    if isinstance(refusal, Unauthenticated):
        response["WWW-Authenticate"] = "Bearer"
    if isinstance(refusal, RateLimited):
        response["Retry-After"] = refusal.retry_after
    return response


def as_refusal(request: HttpRequest, error: BaseException) -> Refusal:
    match error:
        case Refusal():
            return error
        case ValidationError():
            return Invalid(describe({**each, "loc": _field_of(each["loc"])} for each in error.errors))
        case HttpError() if error.__cause__:
            return as_refusal(request, error.__cause__)
        case RequestDataTooBig():
            return TooLarge("The request's body is larger than 10 MB; send it in parts.")
        case TooManyFieldsSent():
            return Invalid("The query has too many parameters; send each once.")
        case OperationalError() | InterfaceError():
            return Unavailable("The database is not answering; try again in a moment.")
    logger.error("Unexpected error", exc_info=error, extra={"request": request})
    return ServerError("The server failed; its log says where.")


def _record(request: HttpRequest, refusal: Refusal) -> None:
    """A request that is refused for its shape never reaches the function that would leave its event."""
    principal = getattr(request, "auth", None)
    name = _OPERATIONS.get((request.method, getattr(request.resolver_match, "route", "").rpartition("/")[2]))
    if name and principal and not isinstance(refusal, Unavailable | RateLimited):
        with suppress(Error):
            Attempt(principal, name).record_refusal(refusal)


def _field_of(location: tuple[str | int, ...]) -> tuple[str | int, ...]:
    """Ninja puts first where the value came from and, for a body, the name of the view's argument."""
    return (location[2:] or ("body",)) if location[0] == "body" else location[-1:]
