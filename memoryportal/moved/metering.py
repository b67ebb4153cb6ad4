"""Usage and charges had tables of their own. Each is now an event that was metered, with the same fields and key."""

from django.db import models

from memoryportal.operations.models import Event


class _Metered(models.Manager["Usage"]):
    def get_queryset(self) -> models.QuerySet["Usage"]:
        return super().get_queryset().exclude(quantity=None)


class Usage(Event):
    objects = _Metered()

    class Meta:
        proxy = True
        app_label = "moved"  # No installed app's, so that neither a migration nor a backup takes it for a table.


Charge = OfAnEvent = Usage
