"""What goes with a deletion that the `deletion` package cannot know of. apps.py has every deletion call it."""

from dataclasses import replace

from django.db.models import QuerySet

from memoryportal.accounts.models import Person
from memoryportal.deletion.models import DeletionKind
from memoryportal.deletion.plan import Target
from memoryportal.learning.models import Learning
from memoryportal.review.overview import forget_reviews
from memoryportal.transfer.models import ImportedRow, Upload
from memoryportal.transfer.uploads import discard, pending_uploads


def with_uploads_counted(owner: Person, target: Target) -> Target:
    return replace(target, uploads=len(_waiting_uploads(owner, target) or ()))


def remove_leftovers(owner: Person, target: Target) -> None:
    if waiting := _waiting_uploads(owner, target):
        discard(waiting)
    if target.import_id:
        ImportedRow.objects.of(owner).filter(import_id=target.import_id).delete()
        Upload.objects.of(owner).filter(public_id=target.import_id).delete()
    if target.kind == DeletionKind.EVERYTHING:
        forget_reviews(owner)
        Learning.objects.of(owner).update(options={})
    if target.kind == DeletionKind.ERASURE:
        discard(Upload.objects.of(owner))  # The rows of finished ones, which hold no text.
        forget_reviews(owner)
        for model in (ImportedRow, Learning):
            model.objects.of(owner).delete()


def _waiting_uploads(owner: Person, target: Target) -> QuerySet[Upload] | None:
    return pending_uploads(owner) if target.kind in (DeletionKind.EVERYTHING, DeletionKind.ERASURE) else None
