"""One organisation's figures for Prometheus. They come from the database, so every web server gives the same."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Avg, Count, Max, Min
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from memoryportal.accounts.models import Installation, Organisation
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.alerts.models import Anomaly, Delivery, DeliveryStatus
from memoryportal.api.problems import problem
from memoryportal.api.routing import Token
from memoryportal.db.calls import run_sql
from memoryportal.deletion.stores import describe_stores
from memoryportal.ledger.models import Entry
from memoryportal.operations.models import Event

WORKER_SILENCE = timedelta(seconds=30)


class MetricsKey(Token):
    def admit(self, principal: Principal) -> None:
        principal.require(Ability.READ_METRICS)


@dataclass(eq=False)
class Figures(Collector):
    organisation: Organisation

    def collect(self) -> Iterator[GaugeMetricFamily]:
        now, ours = timezone.now(), self.organisation
        recent = Event.objects.filter(organisation_id=ours.pk, at__gt=now - timedelta(minutes=5))
        by_operation = recent.values_list("operation")
        stores = describe_stores(ours)
        anomalies = Anomaly.objects.filter(organisation=ours, at__gt=now - timedelta(days=1)).values_list("rule")
        pending = Delivery.objects.filter(anomaly__organisation=ours, status=DeliveryStatus.PENDING)
        yield _gauge(
            "requests_5m",
            "Requests in the last five minutes.",
            ["operation", "status"],
            recent.values_list("operation", "status").annotate(Count("pk")),
        )
        yield _gauge(
            "latency_mean_seconds",
            "Over the last five minutes.",
            ["operation"],
            by_operation.annotate(seconds=Avg("latency_ms") / 1000),
        )
        yield _gauge(
            "latency_max_seconds",
            "Over the last five minutes.",
            ["operation"],
            by_operation.annotate(seconds=Max("latency_ms") / 1000),
        )
        yield _gauge(
            "deletion_stages",
            "Stages that have not finished.",
            ["store", "status"],
            [(store["name"], status, store[status]) for store in stores for status in ("queued", "failed")],
        )
        yield _gauge("anomalies_24h", "Anomalies in the last day.", ["rule"], anomalies.annotate(Count("pk")))
        yield _gauge("alerts_pending", "Alerts that have not been delivered yet.", [], [(pending.count(),)])
        ((heartbeat,),) = run_sql("SELECT max(last_heartbeat) FROM procrastinate_workers")
        waiting = Entry.objects.filter(segment=None).aggregate(oldest=Min("at"))["oldest"]
        backup = Installation.objects.values_list("last_backup_at", flat=True).first()
        is_up = heartbeat is not None and now - heartbeat < WORKER_SILENCE
        yield _gauge("worker_up", "Whether a job worker has been heard from in the last 30 seconds.", [], [(is_up,)])
        lag = (now - waiting).total_seconds() if waiting else 0
        yield _gauge("ledger_lag_seconds", "The age of the oldest entry that is not in the folder yet.", [], [(lag,)])
        made = backup.timestamp() if backup else 0
        yield _gauge("last_backup_timestamp_seconds", "When `backup` last succeeded; 0 for never.", [], [(made,)])


def _gauge(name: str, meaning: str, labels: list[str], rows: Iterable[tuple[Any, ...]]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"memoryportal_{name}", meaning, labels=labels)
    for *values, number in rows:
        gauge.add_metric(values, number)
    return gauge


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    try:
        figures = Figures(MetricsKey()(request).organisation)
        return HttpResponse(generate_latest(figures), content_type=CONTENT_TYPE_LATEST)
    except Exception as error:
        return problem(request, error)


urlpatterns = [path("metrics", metrics)]
