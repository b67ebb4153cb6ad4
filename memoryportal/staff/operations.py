"""An organisation's requests, charges and alerts, for its admins."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated, Literal

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import Field

from memoryportal.accounts.people import lock_membership
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_for_organisation, log_settings
from memoryportal.alerts.models import Anomaly
from memoryportal.audit.models import Action
from memoryportal.core.ids import ids_in
from memoryportal.core.limits import Input
from memoryportal.operations.models import METERED, Event, PriceList
from memoryportal.operations.totals import Total, totals

Price = Annotated[Decimal, Field(ge=0, lt=1_000_000, decimal_places=6)]


class Prices(Input):
    environment: Literal["test", "live"]
    currency: Annotated[str, Field(pattern=r"^[A-Z]{3}$")]
    write: Price
    recall: Price
    export: Price
    delete: Price


@dataclass(kw_only=True)
class Sum:
    requests: int = 0
    refusals: int = 0
    latency_ms: float = 0
    used: int = 0
    charges: dict[tuple[str | None, str | None], Decimal] = field(default_factory=dict)  # By currency and environment.

    @property
    def mean_latency_ms(self) -> float | None:
        return self.latency_ms / self.requests if self.requests else None

    def add(self, total: Total) -> None:
        self.requests += total.requests
        self.refusals += total.refusals
        self.latency_ms += total.latency_ms
        self.used += total.used
        if total.amount:
            price = (total.currency, total.environment)
            self.charges[price] = self.charges.get(price, Decimal(0)) + total.amount


@dataclass
class Day(Sum):
    day: date
    by_operation: list[Total] = field(default_factory=list)


@dataclass(frozen=True)
class Trail:
    event: Event
    usage: Event | None  # Both are the event itself, if it was metered.
    charge: Event | None


def days_of(principal: Principal, count: int) -> list[Day]:
    """The oldest first, and today last."""
    principal.require(Ability.ADMINISTER)
    since = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=count - 1)
    days = {day: Day(day) for day in (since.date() + timedelta(days=offset) for offset in range(count))}
    until = since + timedelta(days=count)
    for total in totals(organisation_id=principal.organisation.pk, person=None, since=since, until=until):
        days[total.day].add(total)
        days[total.day].by_operation.append(total)
    return list(days.values())


def sums_of(days: list[Day]) -> tuple[dict[str, Sum], Sum]:
    """For each operation, and for all."""
    each: dict[str, Sum] = {}
    overall = Sum()
    for total in (total for day in days for total in day.by_operation):
        each.setdefault(total.operation, Sum()).add(total)
        overall.add(total)
    return dict(sorted(each.items())), overall


def trails_of(principal: Principal, pasted: str) -> list[Trail]:
    """A request, and then its replays."""
    principal.require(Ability.ADMINISTER)
    named = Event.objects.filter(organisation_id=principal.organisation.pk, request_id__any=ids_in(pasted, "req"))
    events = named.order_by("pk")[:100]
    if events:
        log_for_organisation(principal, Action.LOG, request=events[0].request_id)
    return [Trail(event, event, event) if event.quantity else Trail(event, None, None) for event in events]


def anomalies_of(principal: Principal) -> QuerySet[Anomaly]:
    principal.require(Ability.ADMINISTER)
    return Anomaly.objects.filter(organisation=principal.organisation).prefetch_related("deliveries").order_by("-at")


def price_lists_of(principal: Principal) -> QuerySet[PriceList]:
    principal.require(Ability.ADMINISTER)
    return PriceList.objects.filter(organisation_id=principal.organisation.pk).order_by("-version")


@transaction.atomic
def set_prices(principal: Principal, prices: Prices) -> None:
    lists = price_lists_of(principal)
    lock_membership(principal.person)  # So that two admins cannot take the same version.
    before = _as_logged(lists.first())
    made = lists.create(
        organisation_id=principal.organisation.pk,
        version=lists.count() + 1,
        environment=prices.environment,
        currency=prices.currency,
        prices={name.value: f"{getattr(prices, name):f}" for name in METERED},
        set_by=principal.actor_id,
        set_at=timezone.now(),
    )
    log_settings(principal, before, _as_logged(made))


def _as_logged(prices: PriceList | None) -> dict[str, object]:
    named = prices and {**prices.prices, "currency": prices.currency, "environment": prices.environment}
    return {f"price_{name}": value for name, value in (named or {}).items()}
