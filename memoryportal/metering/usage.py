"""A person's own operational events, usage and charges."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_if_staff
from memoryportal.db.paging import Page, newest_first
from memoryportal.operations.models import METERED, Event, Operation
from memoryportal.operations.totals import totals


@dataclass(frozen=True)
class Used:
    operation: str
    count: int
    results_returned: int


@dataclass
class Charged:
    operation: str
    pricing_version: str
    environment: str | None
    currency: str | None
    quantity: int = 0
    amount: Decimal = Decimal(0)
    basis: str = "request"


def list_events(principal: Principal, *, only: Operation | None, cursor: str | None, limit: int) -> Page[Event]:
    principal.require(Ability.READ)
    events = Event.objects.filter(person=principal.person.public_id, operation__in=[only] if only else METERED)
    page = newest_first(events, by=("at", "pk"), cursor=cursor, limit=limit)
    log_if_staff(principal)
    return page


def get_usage(principal: Principal, *, since: datetime, until: datetime) -> tuple[list[Used], list[Charged]]:
    principal.require(Ability.READ)
    counts: Counter[str] = Counter()
    results: Counter[str] = Counter()
    charges: dict[tuple[str, int], Charged] = {}
    person = principal.person
    for total in totals(organisation_id=person.organisation_id, person=person.public_id, since=since, until=until):
        if total.pricing_version is not None:
            counts[total.operation] += total.used
            results[total.operation] += total.results_returned
            nothing_yet = Charged(total.operation, str(total.pricing_version), total.environment, total.currency)
            charged = charges.setdefault((total.operation, total.pricing_version), nothing_yet)
            charged.quantity += total.quantity
            charged.amount += total.amount
    log_if_staff(principal)
    return [Used(name, counts[name], results[name]) for name in sorted(counts)], [charges[k] for k in sorted(charges)]
