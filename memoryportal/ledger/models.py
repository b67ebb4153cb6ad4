from django.db import models


class EntryKind(models.TextChoices):
    DELETION = "deletion"
    GUARDS_CLEARED = "guards_cleared"
    REVOCATION = "revocation"
    DEMOTION = "demotion"
    WITHDRAWAL = "withdrawal"
    PROCESSORS_WITHDRAWN = "processors_withdrawn"
    DEACTIVATION = "deactivation"
    REACTIVATION = "reactivation"
    ERASURE = "erasure"
    HOLD = "hold"
    HOLD_RELEASED = "hold_released"


class Segment(models.Model):
    """A file in the ledger folder whose entries this database holds."""

    name = models.TextField(primary_key=True)


class Entry(models.Model):
    """Committed with the change that it records, and then copied out of the database."""

    public_id = models.TextField(primary_key=True)
    kind = models.TextField(choices=EntryKind)
    at = models.DateTimeField()
    facts = models.JSONField()
    segment = models.TextField(null=True)  # Null until it is copied.

    class Meta:
        indexes = [models.Index(fields=["at"], condition=models.Q(segment=None), name="entries_to_copy")]
