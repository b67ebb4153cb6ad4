"""Sums of events, usage and charges. An event is in its own row or in a daily total, and never in both."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal

from memoryportal.db.calls import run_sql

EVENT_LIFE = timedelta(days=90)
EVENTS_A_STATEMENT = 50_000

_GROUPS = "organisation_id, person, day, operation, pricing_version, environment, currency"
_SUMS = "requests, refusals, latency_ms, used, results_returned, quantity, amount"
_SUMMED = """
SELECT organisation_id, person, (at AT TIME ZONE 'UTC')::date AS day, operation, pricing_version, environment, currency,
       count(*) AS requests, count(*) FILTER (WHERE refused) AS refusals, sum(latency_ms) AS latency_ms,
       count(results_returned) AS used, coalesce(sum(results_returned), 0) AS results_returned,
       coalesce(sum(quantity), 0) AS quantity, coalesce(sum(amount), 0) AS amount
FROM {events} WHERE {condition} GROUP BY 1, 2, 3, 4, 5, 6, 7
"""
_ROLL_UP = f"""
WITH events AS (
    DELETE FROM operations_event
    WHERE id IN (SELECT id FROM operations_event WHERE at < %(before)s LIMIT {EVENTS_A_STATEMENT}) RETURNING *
)
INSERT INTO operations_dailytotal ({_GROUPS}, {_SUMS})
{_SUMMED.format(events="events", condition="true")}
RETURNING id
"""


@dataclass(frozen=True)
class Total:
    day: date
    operation: str
    pricing_version: int | None  # None for requests that were not charged.
    environment: str | None
    currency: str | None
    requests: int
    refusals: int
    latency_ms: float
    used: int
    results_returned: int
    quantity: int
    amount: Decimal


def totals(*, organisation_id: int, person: str | None, since: datetime, until: datetime) -> list[Total]:
    """`until` is left out. A day that has been rolled up counts whole if any of it is in the span."""
    whose = "organisation_id = %(organisation)s" + (" AND person = %(person)s" if person else "")
    recent = _SUMMED.format(events="operations_event", condition=f"{whose} AND at >= %(since)s AND at < %(until)s")
    statement = f"""
        SELECT day, operation, pricing_version, environment, currency, sum(requests)::bigint, sum(refusals)::bigint,
               sum(latency_ms), sum(used)::bigint, sum(results_returned)::bigint, sum(quantity)::bigint, sum(amount)
        FROM ({recent}
              UNION ALL
              SELECT {_GROUPS}, {_SUMS} FROM operations_dailytotal
              WHERE {whose} AND day >= %(first_day)s AND day::timestamp AT TIME ZONE 'UTC' < %(until)s) sums
        GROUP BY 1, 2, 3, 4, 5 ORDER BY 1, 2, 3"""
    span = {"since": since, "until": until, "first_day": since.date()}
    return [Total(*row) for row in run_sql(statement, {"organisation": organisation_id, "person": person, **span})]


def roll_up(now: datetime) -> None:
    before = (now - EVENT_LIFE).replace(hour=0, minute=0, second=0, microsecond=0)
    while run_sql(_ROLL_UP, {"before": before}):
        pass
