"""What was done, what it cost, and what this installation can do."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Annotated

from django.http import HttpRequest, HttpResponse
from ninja import Query
from pydantic import BeforeValidator, Field

from memoryportal.accounts.language_models import any_model_is_set
from memoryportal.answers.base import Answer
from memoryportal.answers.events import OperationEvent
from memoryportal.api.routing import ApiRequest, Paging, StrictRouter
from memoryportal.core.limits import Input, Moment
from memoryportal.metering.usage import get_usage, list_events
from memoryportal.operations.capabilities import capabilities
from memoryportal.operations.models import Operation

router = StrictRouter(tags=["Operations"])


def _day_as_midnight(*, days_later: int) -> BeforeValidator:
    def read(value: object) -> object:
        if isinstance(value, str) and len(value) == len("2026-01-22"):
            return datetime.combine(min(date.fromisoformat(value), date(9998, 1, 1)), time.min, UTC) + timedelta(
                days_later
            )
        return value

    return BeforeValidator(read)


class Span(Input):
    """Each end is a time, or a UTC day that counts whole."""

    since: Annotated[Moment, _day_as_midnight(days_later=0)] | None = Field(None, alias="from")
    until: Annotated[Moment, _day_as_midnight(days_later=1)] | None = Field(None, alias="to")


class EventQuery(Paging):
    operation: Operation | None = None


class Events(Answer):
    events: list[OperationEvent]
    next_cursor: str | None


class Used(Answer):
    operation: str
    count: int
    results_returned: int


class Charged(Answer):
    operation: str
    quantity: int
    basis: str
    amount: Decimal
    currency: str | None
    pricing_version: str
    environment: str


class Usage(Answer):
    usage: list[Used]
    charges: list[Charged]


class Capability(Answer):
    name: str
    status: str
    required_before_promotion: list[str]


class Capabilities(Answer):
    capabilities: list[Capability]


@router.get("/operations", response=Events, summary="List operational events")
def events(request: ApiRequest, query: Query[EventQuery]) -> HttpResponse:
    """Storing turns is never charged, and its events are listed only with `operation=turns`."""
    page = list_events(request.auth, only=query.operation, cursor=query.cursor, limit=query.limit)
    return Events.model_validate({"events": page.items, "next_cursor": page.next_cursor}).response()


@router.get("/usage", response=Usage, summary="Read usage and charges")
def usage(request: ApiRequest, query: Query[Span]) -> HttpResponse:
    since, until = query.since or datetime(1900, 1, 1, tzinfo=UTC), query.until or datetime(9999, 1, 1, tzinfo=UTC)
    used, charged = get_usage(request.auth, since=since, until=until)
    return Usage.model_validate({"usage": used, "charges": charged}).response()


@router.get("/capabilities", response=Capabilities, auth=None, summary="List what this installation can do")
def registry(request: HttpRequest) -> HttpResponse:
    return Capabilities.model_validate({"capabilities": capabilities(has_model=any_model_is_set())}).response()
