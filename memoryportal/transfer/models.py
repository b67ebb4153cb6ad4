from pathlib import Path

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models

from memoryportal.accounts.models import Organisation, Personal
from memoryportal.accounts.scoping import Scoped


class ImportedRow(Personal):
    """A row that an import has dealt with. It outlives the record, so that nothing deleted since comes back."""

    fingerprint = models.BinaryField()
    import_id = models.TextField()
    version_id = models.TextField(null=True)  # The version that holds its text; null if it was suppressed.
    # A fingerprint of the row's own `id`, by which a later row's `supersedes` finds it.
    label = models.BinaryField(null=True)

    unscoped = models.Manager["ImportedRow"]()
    objects = Scoped["ImportedRow"]()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person", "fingerprint"], name="one_row_a_fingerprint")]
        indexes = [models.Index(fields=["label"], condition=models.Q(label__isnull=False), name="rows_by_label")]


class UnfinishedImport(models.Model):
    """An operator's import, from its first stored row to its last."""

    organisation = models.ForeignKey(Organisation, models.PROTECT, db_index=False)
    files = models.BinaryField()  # A fingerprint.
    import_id = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["organisation", "files"], name="one_unfinished_import_a_file")]


class UploadState(models.TextChoices):
    EXAMINING = "examining"
    READY = "ready"
    IMPORTING = "importing"
    DONE = "done"
    FAILED = "failed"


class Upload(Personal):
    """An import in the browser. Its text is in its folder, until it ends or is abandoned, and never in this row."""

    public_id = models.TextField(primary_key=True)  # The import's id.
    state = models.TextField(choices=UploadState, default=UploadState.EXAMINING)
    format = models.TextField(null=True)
    toggled = ArrayField(models.IntegerField(), default=list)  # The items whose tick the person has changed.
    all_conversations = models.BooleanField(default=False)
    done = models.IntegerField(default=0)
    total = models.IntegerField(default=0)
    counts = models.JSONField(default=dict)
    failure = models.TextField(null=True)  # A refusal's code.
    created_at = models.DateTimeField()
    touched_at = models.DateTimeField()

    unscoped = models.Manager["Upload"]()
    objects = Scoped["Upload"]()

    class Meta:
        indexes = [models.Index(fields=["person"], name="uploads_by_person")]

    @property
    def folder(self) -> Path:
        return Path(settings.UPLOADS) / self.public_id
