from django.db import models

from memoryportal.accounts.models import Organisation, Personal
from memoryportal.accounts.scoping import Scoped


class Tally(Personal):
    """The counts of a person's last review, so that their statement need not read every text. It names no record."""

    stamp = models.TextField()  # What their records looked like then: see review.overview.
    made_at = models.DateTimeField()
    counts = models.JSONField()

    unscoped = models.Manager["Tally"]()
    objects = Scoped["Tally"]()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person"], name="one_tally_a_person")]


class CheckUp(Personal):
    """A person's latest check-up. It keeps what they did, and not why anything was shown."""

    steps = models.JSONField(default=list)  # See check_up.Step.
    finished_at = models.DateTimeField(null=True)

    unscoped = models.Manager["CheckUp"]()
    objects = Scoped["CheckUp"]()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person"], name="one_check_up_a_person")]


class FlagCounts(models.Model):
    """How many of an organisation's records have each flag. It names no record and no person."""

    organisation = models.OneToOneField(Organisation, models.PROTECT, related_name="+")
    made_at = models.DateTimeField()
    counts = models.JSONField()
