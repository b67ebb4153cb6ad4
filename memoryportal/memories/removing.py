"""Takes records and versions out of every table here. The caller holds the person's lock and writes the receipt."""

from collections.abc import Collection

from memoryportal.accounts.models import Person
from memoryportal.db.calls import send_sql
from memoryportal.memories.models import Record, Version
from memoryportal.memories.search_index import document_of, index_documents
from memoryportal.memories.vectors import add_vectors


def remove_versions(version_keys: Collection[int], *, records: Collection[int]) -> None:
    """`records` are those that go with them."""
    send_sql("memories_remove", list(version_keys), list(records))


def mend_records(person: Person, records: Collection[int]) -> None:
    """Undoing an import can take a record's current version and leave others, and so can a replay onto a backup."""
    for record in Record.objects.of(person).filter(pk__any=records).exclude(versions__is_current=True):
        left = record.versions.all()
        unreplaced = left.exclude(pk__in=left.exclude(replaces=None).values("replaces"))
        newest = max(unreplaced, key=lambda version: (version.happened_at, version.pk), default=None)
        if newest is None:
            remove_versions([], records=[record.pk])
        else:
            _make_current(person, newest)


def _make_current(person: Person, version: Version) -> None:
    place = Version.objects.of(person).filter(is_current=True, scope=version.scope, namespace=version.namespace)
    if version.key and place.filter(key=version.key).exists():  # Its record had expired, and another took the key.
        version.key = None
    version.is_current = True
    version.save(update_fields=["is_current", "key"])
    add_vectors([document_of(version)])
    index_documents([document_of(version)])
