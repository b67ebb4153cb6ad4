from django.db import models


class Action(models.TextChoices):
    LIST = "list"
    VIEW = "view"
    CONVERSATION = "conversation"
    EXPORT = "export"
    DELETE = "delete"
    DELETE_ALL = "delete_all"
    CONSENT = "consent"
    CREDENTIAL = "credential"
    IMPERSONATION_START = "impersonation_start"
    IMPERSONATION_END = "impersonation_end"


class AccessEntry(models.Model):
    """One request that read or deleted someone's data. It has no foreign keys, so it outlives what it names."""

    organisation_id = models.BigIntegerField()
    actor = models.TextField(null=True)  # Null for the operator and for an application's key.
    subject = models.TextField(null=True)
    action = models.TextField(choices=Action)
    at = models.DateTimeField()
    records_returned = models.IntegerField()
    via = models.TextField()
    impersonation_id = models.TextField(null=True)

    class Meta:
        indexes = [models.Index(fields=["subject", "at"], name="access_by_subject")]
