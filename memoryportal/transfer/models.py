from django.db import models

from memoryportal.accounts.models import Personal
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
