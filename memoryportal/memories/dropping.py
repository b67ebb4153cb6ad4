"""Takes records and versions out of every table here. The caller holds the person's lock and writes the receipt."""

from collections.abc import Collection

from django.db.models import Q

from memoryportal.accounts.models import Person
from memoryportal.db.calls import call_sql
from memoryportal.memories.models import Record, Version
from memoryportal.memories.versions import promote_newest


def remove_versions(
    person: Person, *, records: Collection[int], versions: Collection[int]
) -> dict[int, tuple[str, int]]:
    """All versions of `records`, and `versions` by themselves. Returns each one's id and record, by its key."""
    doomed = Version.objects.of(person).filter(Q(record__any=records) | Q(pk__any=versions))
    removed = {key: (version_id, record) for key, version_id, record in doomed.values_list("pk", "public_id", "record")}
    call_sql("memories_remove", list(removed), list(records))
    mend_records(person, {record for _, record in removed.values()} - set(records))
    return removed


def mend_records(person: Person, records: Collection[int]) -> None:
    """Undoing an import can take a record's current version and leave others, and so can a replay onto a backup."""
    for record in Record.objects.of(person).filter(pk__any=records).exclude(versions__is_current=True):
        if not promote_newest(record):
            call_sql("memories_remove", [], [record.pk])
