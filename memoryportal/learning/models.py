from django.contrib.postgres.fields import ArrayField
from django.db import models

from memoryportal.accounts.models import Personal
from memoryportal.accounts.scoping import Scoped


class Progress(models.TextChoices):
    QUEUED = "queued"
    DONE = "done"
    FAILED = "failed"


class Learning(Personal):
    """One request to learn from some turns. It holds ids and counts, and none of what was said or proposed."""

    public_id = models.TextField(primary_key=True)
    conversation_id = models.TextField()
    turns = ArrayField(models.IntegerField())
    namespace = models.TextField()
    via = models.TextField()
    options = models.JSONField(default=dict)  # Fields for each write. They are dropped when it ends.

    status = models.TextField(choices=Progress, default=Progress.QUEUED)
    written = models.JSONField(default=list)
    rejected = models.JSONField(default=dict)
    processor = models.TextField(null=True)  # Whom it is about to be sent to or, once it has ended, was sent to.
    was_sent = models.BooleanField(default=False)
    error = models.TextField(null=True)
    attempts = models.IntegerField(default=0)
    created_at = models.DateTimeField(db_index=True)

    unscoped = models.Manager["Learning"]()
    objects = Scoped["Learning"]()

    class Meta:
        indexes = [models.Index(fields=["person", "conversation_id"], name="learnings_by_conversation")]
