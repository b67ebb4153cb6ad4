from django.db import models

from memoryportal.accounts.models import Personal, Reason


class Case(Personal):
    """One departure. It holds ids and dates, so it can outlast the erasure."""

    reason = models.OneToOneField(Reason, models.PROTECT, primary_key=True)
    opened_by = models.TextField(null=True)  # Null for the directory, the operator and an application.
    opened_at = models.DateTimeField()
    reviewed_at = models.DateTimeField(null=True)
    exported_at = models.DateTimeField(null=True)
    decisions = models.JSONField(default=dict)  # "keep" or "delete", by a shared version's id.
    closed_at = models.DateTimeField(null=True)
    receipt_id = models.TextField(null=True)  # A closed case without one was cancelled.
    mention_receipts = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["person"], condition=models.Q(closed_at=None), name="one_open_case")
        ]
