from django.db.models import QuerySet

from memoryportal.accounts.models import Person, Status
from memoryportal.deletion.models import Receipt, Stage, StageStatus
from memoryportal.deletion.stores.registry import REMOTE_KINDS


def still_named() -> QuerySet[Person]:
    return Person.objects.filter(status=Status.ERASED, subject__isnull=False)


def forget_erased_subjects() -> None:
    """Other stores know a person by their subject, so it is kept until the last of their stages has ended."""
    waiting = Stage.objects.filter(status=StageStatus.QUEUED, kind__in=REMOTE_KINDS).values("receipt__person")
    if done := list(still_named().exclude(pk__in=waiting).values_list("pk", flat=True)):
        finished = (
            Receipt.objects.for_housekeeping().filter(person__any=done).exclude(stages__status=StageStatus.FAILED)
        )
        finished.update(record_ids=[], external_ids=[], conversation_ids=None, turns=None)
        Person.objects.filter(pk__any=done).update(subject=None)
