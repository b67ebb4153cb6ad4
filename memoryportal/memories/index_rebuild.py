"""Gives every version today's postings after an upgrade. A migration that changes the terms adds an `IndexRebuild`."""

import logging
import time
from collections import defaultdict

from django.db import transaction

from memoryportal.accounts.models import Person
from memoryportal.accounts.people import lock_person
from memoryportal.memories.models import IndexRebuild, Version
from memoryportal.memories.search_index import reindex

VERSIONS_A_STEP = 200  # Nobody's write waits for more than so many.

_log = logging.getLogger(__name__)


def rebuild_index(*, seconds: float) -> None:
    """It can be stopped anywhere: a step that is done twice has the same result."""
    deadline = time.monotonic() + seconds
    for progress in IndexRebuild.objects.all():
        while _step(progress):
            if time.monotonic() >= deadline:
                _log.info("Rebuilding the search index: at most %d versions left.", progress.last - progress.through)
                return
        _log.info("The search index has been rebuilt.")


def _step(progress: IndexRebuild) -> bool:
    """Whether there was anything left to do."""
    left = Version.objects.for_housekeeping().filter(pk__gt=progress.through, pk__lte=progress.last).order_by("pk")
    step, row = list(left.values_list("pk", "person")[:VERSIONS_A_STEP]), IndexRebuild.objects.filter(pk=progress.pk)
    if not step:
        row.delete()
        return False
    by_person = defaultdict(list)
    for key, person_key in step:
        by_person[person_key].append(key)
    for person in Person.objects.select_related("organisation").filter(pk__any=by_person):
        with transaction.atomic():
            reindex(lock_person(person), by_person[person.pk])
    progress.through = step[-1][0]
    row.update(through=progress.through)
    return True
