"""Trails of what was done and charged. They have no foreign keys and no text, so they outlive any deletion."""

from django.contrib.postgres.indexes import BrinIndex
from django.db import models

NO_MODEL = "not_invoked"


class Operation(models.TextChoices):
    WRITE = "write"
    RECALL = "recall"
    EXPORT = "export"
    DELETE = "delete"
    TURNS = "turns"


METERED = (Operation.WRITE, Operation.RECALL, Operation.EXPORT, Operation.DELETE)


class Event(models.Model):
    """What became of one request, refusals and replays included, with its usage and charge if it was accepted."""

    request_id = models.TextField(db_collation="C")
    organisation_id = models.BigIntegerField()
    person = models.TextField(db_collation="C")
    operation = models.TextField(choices=Operation)
    scope = models.TextField(null=True)
    namespace = models.TextField(null=True)
    status = models.TextField()
    refused = models.BooleanField()
    replayed = models.BooleanField()
    consent = models.TextField()
    model = models.TextField()
    latency_ms = models.FloatField()
    at = models.DateTimeField()
    # These are all null for a request that is not metered.
    results_returned = models.IntegerField(null=True)
    quantity = models.IntegerField(null=True)
    amount = models.DecimalField(max_digits=24, decimal_places=6, null=True)
    pricing_version = models.IntegerField(null=True)
    environment = models.TextField(null=True)
    currency = models.TextField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["person", "at"], name="events_by_person"),
            models.Index(fields=["request_id"], name="events_by_request"),
            BrinIndex(fields=["at"], autosummarize=True, name="events_by_time"),
        ]


class PriceList(models.Model):
    """Never changed: new prices are a new version. Before the first, version 0 is free and `test`."""

    organisation_id = models.BigIntegerField()
    version = models.IntegerField()
    environment = models.TextField()
    currency = models.TextField()
    prices = models.JSONField()  # For one request of each operation, as decimal strings.
    set_by = models.TextField(null=True)
    set_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["organisation_id", "version"], name="one_price_list_a_version")]


class DailyTotal(models.Model):
    """What is left of old events with their usage and charges. A day can have several rows, which add up."""

    organisation_id = models.BigIntegerField()
    person = models.TextField()
    day = models.DateField()
    operation = models.TextField(choices=Operation)
    pricing_version = models.IntegerField(null=True)
    environment = models.TextField(null=True)
    currency = models.TextField(null=True)
    requests = models.BigIntegerField()
    refusals = models.BigIntegerField()
    latency_ms = models.FloatField()  # The sum.
    used = models.BigIntegerField()
    results_returned = models.BigIntegerField()
    quantity = models.BigIntegerField()
    amount = models.DecimalField(max_digits=30, decimal_places=6)

    class Meta:
        indexes = [
            models.Index(fields=["person", "day"], name="totals_by_person"),
            models.Index(fields=["organisation_id", "day"], name="totals_by_organisation"),
        ]


class FailedCredentials(models.Model):
    """How many were refused in one minute. Organisation 0 is for those that belong to none."""

    organisation_id = models.BigIntegerField()
    minute = models.DateTimeField()
    count = models.IntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["minute", "organisation_id"], name="one_count_a_minute")]
