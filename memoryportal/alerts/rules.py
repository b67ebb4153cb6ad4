"""Each rule reads a trail, so none of them costs a request anything."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Count, Q, Sum

from memoryportal.accounts.models import Organisation
from memoryportal.accounts.principal import OPERATOR, PORTAL
from memoryportal.alerts.models import Anomaly, Delivery, Rule
from memoryportal.audit.models import AccessEntry, Action
from memoryportal.core.ids import new_id
from memoryportal.db.calls import run_sql
from memoryportal.deletion.models import Stage, StageStatus
from memoryportal.deletion.stores.registry import REMOTE_KINDS
from memoryportal.operations.failures import NO_ORGANISATION
from memoryportal.operations.models import FailedCredentials

PEOPLE_AN_HOUR = 10
FAILURES_IN_FIVE_MINUTES = 20
RECORDS_IN_TEN_MINUTES = 100
FAILED_ATTEMPTS = 3
QUIET = {Rule.FAILING_STORE: timedelta(days=1)}  # Before the same finding is raised again; an hour for the others.
RULES_LOCK = 0x72756C65

Finding = tuple[int, Rule, str, int]  # The organisation, the rule, what it is about, and the count.


@transaction.atomic
def raise_anomalies(now: datetime) -> None:
    run_sql("SELECT pg_advisory_xact_lock(%(key)s)", {"key": RULES_LOCK})
    organisations = Organisation.objects.in_bulk()
    for organisation_id, rule, about, count in list(_findings(list(organisations), now)):
        same = {"organisation": organisations[organisation_id], "rule": rule, "about": about}
        if Anomaly.objects.filter(**same, at__gt=now - QUIET.get(rule, timedelta(hours=1))).exists():
            continue
        anomaly = Anomaly.objects.create(**same, public_id=new_id("ano"), count=count, at=now)
        addresses = {"webhook": anomaly.organisation.alert_webhook, "email": anomaly.organisation.alert_email}
        Delivery.objects.bulk_create(
            Delivery(anomaly=anomaly, channel=name, due_at=now) for name in addresses if addresses[name]
        )


def _findings(organisations: list[int], now: datetime) -> Iterator[Finding]:
    log = AccessEntry.objects.filter(organisation_id__any=organisations)

    openings = log.filter(action=Action.IMPERSONATION_START, at__gt=now - timedelta(hours=1))
    by_actor = openings.values_list("organisation_id", "actor").annotate(people=Count("subject", distinct=True))
    for organisation, actor, people in by_actor.filter(people__gte=PEOPLE_AN_HOUR):
        yield organisation, Rule.STAFF_OPENED_MANY, str(actor), people

    deletions = log.filter(action__in=[Action.DELETE, Action.DELETE_ALL], at__gt=now - timedelta(minutes=10))
    by_program = deletions.exclude(via__in=[PORTAL, OPERATOR]).values_list("organisation_id", "via")
    for organisation, via, records in by_program.annotate(records=Sum("records_returned")).filter(
        records__gte=RECORDS_IN_TEN_MINUTES
    ):
        yield organisation, Rule.MASS_DELETION, via, records

    failures = FailedCredentials.objects.filter(minute__gt=now - timedelta(minutes=5)).values_list("organisation_id")
    for organisation, total in failures.annotate(total=Sum("count")).filter(total__gte=FAILURES_IN_FIVE_MINUTES):
        if organisation == NO_ORGANISATION:  # They could be aimed at anyone.
            yield from ((each, Rule.FAILED_CREDENTIALS, "unknown", total) for each in organisations)
        else:
            yield organisation, Rule.FAILED_CREDENTIALS, "known", total

    stuck = Q(status=StageStatus.QUEUED, error__isnull=False, attempts__gte=FAILED_ATTEMPTS)
    failing = Stage.objects.filter(stuck | Q(status=StageStatus.FAILED), kind__in=REMOTE_KINDS).order_by()
    for organisation, store, stages in failing.values_list("receipt__organisation", "store").annotate(Count("pk")):
        yield organisation, Rule.FAILING_STORE, store, stages
