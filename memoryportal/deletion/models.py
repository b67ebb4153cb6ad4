from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models

from memoryportal.accounts.models import Organisation, Personal
from memoryportal.accounts.scoping import Scoped
from memoryportal.core.deletion_plan import DeletionKind as DeletionKind
from memoryportal.core.retained import Retained as RetainedName


class Store(models.Model):
    """Somewhere else that holds copies, as the operator declared it."""

    organisation = models.ForeignKey(Organisation, models.PROTECT, db_index=False)
    name = models.TextField()
    kind = models.TextField()  # See stores/registry.py.
    retention_days = models.IntegerField(null=True)
    address = models.TextField(default="")
    options = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["organisation", "name"], name="one_store_a_name")]


# Its name in 0.1.0, with Django's `values`, `choices` and labels.
Way: Any = models.TextChoices("Way", {kind.name: kind.value for kind in DeletionKind})  # type: ignore[call-overload]


# With Django's `values`, `choices` and labels, which programs written for 0.1.0 may use.
_RETAINED = {what.name: what.value for what in RetainedName}
Retained: Any = models.TextChoices("Retained", _RETAINED)  # type: ignore[call-overload]


class Receipt(Personal):
    """It holds counts and ids, and never text. It is never deleted, so what refers to it needs no constraint."""

    public_id = models.TextField(unique=True)
    kind = models.TextField(choices=Way)
    requested_at = models.DateTimeField()
    requested_by = models.TextField(null=True)
    via = models.TextField(null=True)  # As in the access log. Release 0.1.0 did not keep it.
    # An admin deleted a colleague's shared record, and admins may open the receipt without learning whose it was.
    is_moderation = models.BooleanField(default=False)
    primary_deleted = models.IntegerField()
    versions_deleted = models.IntegerField()
    turns_deleted = models.IntegerField()
    conversations_deleted = models.IntegerField()
    uploads_deleted = models.IntegerField(null=True)
    memories_kept = models.IntegerField(null=True)
    retained = ArrayField(models.TextField(choices=Retained))
    # Where the words may still stand, as retained.Places. What is held of them is added to `retained` when shown.
    places = models.JSONField(null=True)

    # What other stores are asked to remove. The ids are empty where no store needs them.
    had_shared = models.BooleanField()
    record_ids = ArrayField(models.TextField())
    external_ids = ArrayField(models.TextField())
    conversation_ids = ArrayField(models.TextField(), null=True)
    turns = models.JSONField(null=True)

    opened: "list[Stage] | None" = None  # Set on the object that a deletion made, and not on one that was fetched.

    unscoped = models.Manager["Receipt"]()
    objects = Scoped["Receipt"]()

    class Meta:
        indexes = [
            models.Index(fields=["person", "requested_at"], name="receipts_by_person"),
            models.Index(fields=["organisation"], condition=models.Q(is_moderation=True), name="moderation_receipts"),
            models.Index(fields=["organisation"], condition=models.Q(kind="erasure"), name="erasure_receipts"),
            models.Index(fields=["organisation", "requested_at"], name="receipts_by_time"),
        ]


class StageStatus(models.TextChoices):
    QUEUED = "queued"
    PURGED = "purged"
    AGED_OUT_BY = "aged_out_by"
    FAILED = "failed"


class Basis(models.TextChoices):
    VERIFIED = "verified"
    ACKNOWLEDGED = "acknowledged"
    REWRITTEN = "rewritten"
    DECLARED = "declared"


class Stage(models.Model):
    """How far one deletion has got in one store."""

    receipt = models.ForeignKey(Receipt, models.DO_NOTHING, related_name="stages", db_constraint=False)
    store = models.TextField()
    kind = models.TextField()  # See stores/registry.py.
    status = models.TextField(choices=StageStatus)
    basis = models.TextField(choices=Basis, null=True)
    date = models.DateField(null=True)
    removed = models.IntegerField(null=True)
    finished_at = models.DateTimeField(null=True)

    job_id = models.TextField(null=True)
    due_at = models.DateTimeField(null=True)  # When the scrub runs, or when another store is given up on.
    attempts = models.IntegerField(default=0)
    error = models.TextField(null=True)
    failing_since = models.DateTimeField(null=True)
    # A webhook's calls, by number: those answered 202, and those that the store has said are purged.
    calls_accepted = ArrayField(models.IntegerField(), default=list)
    calls_purged = ArrayField(models.IntegerField(), default=list)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["job_id"], name="one_stage_a_job")]
        indexes = [
            models.Index(
                fields=["status", "kind"], condition=models.Q(status__in=["queued", "failed"]), name="unfinished"
            )
        ]


class DeletedVersion(Personal):
    """What is left of a version: its ids, so that deleting it again finds the same receipt."""

    public_id = models.TextField(primary_key=True)
    receipt = models.ForeignKey(Receipt, models.DO_NOTHING, related_name="deleted_versions", db_constraint=False)
    # Set when the version went alone. Its id may be the `record_id` by which an application knows the record.
    surviving_record = models.BigIntegerField(null=True)

    unscoped = models.Manager["DeletedVersion"]()
    objects = Scoped["DeletedVersion"]()


class Exposure(Personal):
    """That a processor was sent some of a conversation, or a record. It lasts as long as that processor's logs."""

    processor = models.TextField()
    retention_days = models.IntegerField()
    conversation_id = models.TextField(default="")
    record_key = models.BigIntegerField(default=0)
    until = models.DateField(db_index=True)

    unscoped = models.Manager["Exposure"]()
    objects = Scoped["Exposure"]()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["person", "conversation_id", "record_key", "processor", "retention_days"], name="one_exposure"
            )
        ]
