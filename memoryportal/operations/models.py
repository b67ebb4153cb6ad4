from django.db import models


class Operation(models.TextChoices):
    WRITE = "write"
    RECALL = "recall"
    EXPORT = "export"
    DELETE = "delete"
    TURNS = "turns"


class Event(models.Model):
    """What became of one operation, refusals included. It has no foreign keys, so it outlives a deletion."""

    request_id = models.TextField()
    organisation_id = models.BigIntegerField()
    person = models.TextField()
    operation = models.TextField(choices=Operation)
    scope = models.TextField(null=True)
    namespace = models.TextField(null=True)
    status = models.TextField()
    consent = models.TextField()
    latency_ms = models.FloatField()
    at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["person", "at"], name="events_by_person")]
