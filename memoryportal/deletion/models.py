from django.contrib.postgres.fields import ArrayField
from django.db import models

from memoryportal.accounts.models import Organisation, Personal
from memoryportal.accounts.scoping import Scoped


class StoreKind(models.TextChoices):
    SEARCH_INDEX = "search_index"
    RETENTION = "retention"


class Store(models.Model):
    """Somewhere else that holds copies, as the operator declared it."""

    organisation = models.ForeignKey(Organisation, models.PROTECT, db_index=False)
    name = models.TextField()
    kind = models.TextField(choices=StoreKind)
    retention_days = models.IntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["organisation", "name"], name="one_store_a_name")]


class Way(models.TextChoices):
    """What was asked to be deleted."""

    RECORD = "record"
    VERSION = "version"
    SELECTION = "selection"
    NAMESPACE = "namespace"
    EVERYTHING = "everything"
    CONVERSATION = "conversation"


class Retained(models.TextChoices):
    SOURCE_CONVERSATION = "source_conversation"
    MEMORIES = "memories"
    RELEARN_GUARD = "relearn_guard"
    OPERATIONAL_HISTORY = "operational_history"
    DATABASE_FILES = "database_files"


class Receipt(Personal):
    """It holds counts and ids, and never text."""

    public_id = models.TextField(unique=True)
    way = models.TextField(choices=Way)
    requested_at = models.DateTimeField()
    requested_by = models.TextField(null=True)
    # An admin deleted a colleague's shared record, and may open the receipt without learning whose it was.
    is_moderation = models.BooleanField(default=False)
    primary_deleted = models.IntegerField()
    versions_deleted = models.IntegerField()
    turns_deleted = models.IntegerField()
    conversations_deleted = models.IntegerField()
    memories_kept = models.IntegerField(null=True)
    retained = ArrayField(models.TextField(choices=Retained))

    unscoped = models.Manager["Receipt"]()
    objects = Scoped["Receipt"]()

    class Meta:
        indexes = [
            models.Index(fields=["person", "requested_at"], name="receipts_by_person"),
            models.Index(fields=["requested_by"], condition=models.Q(is_moderation=True), name="receipts_by_admin"),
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

    receipt = models.ForeignKey(Receipt, models.DO_NOTHING, related_name="stages")
    store = models.TextField()
    kind = models.TextField(choices=StoreKind)
    status = models.TextField(choices=StageStatus)
    basis = models.TextField(choices=Basis, null=True)
    date = models.DateField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]


class DeletedVersion(Personal):
    """What is left of a version: its ids, so that deleting it again finds the same receipt."""

    public_id = models.TextField(primary_key=True)
    receipt = models.ForeignKey(Receipt, models.DO_NOTHING, related_name="deleted_versions")
    # Set when the version went alone. Its id may be the `record_id` by which an application knows the record.
    surviving_record = models.BigIntegerField(null=True)

    unscoped = models.Manager["DeletedVersion"]()
    objects = Scoped["DeletedVersion"]()
