"""Takes records and versions out of every table here. The caller holds the person's lock and writes the receipt."""

from collections.abc import Collection

from django.db.models import Q

from memoryportal.accounts.models import Person
from memoryportal.memories.investigations import drop_investigations
from memoryportal.memories.models import CITATION_FIELDS, Evidence, Record, Version
from memoryportal.memories.search_index import remove_from_index
from memoryportal.memories.versions import promote_newest


def versions_to_remove(person: Person, *, records: Collection[int], versions: Collection[int]) -> list[Version]:
    """All versions of `records`, and `versions` by themselves. Their text is not even fetched."""
    # In id order, as recall locks them.
    list(Record.objects.of(person).filter(pk__any=records).order_by("pk").select_for_update().values_list("pk"))
    doomed = Version.objects.of(person).filter(Q(record__any=records) | Q(pk__any=versions))
    fields = ["public_id", "record__public_id", "is_current", "wording", "scope", "channel", *CITATION_FIELDS]
    fields += ["external_id", "more_external_ids"]
    return list(doomed.select_related("record").only(*fields))


def remove_versions(person: Person, versions: Collection[Version], *, records: Collection[int]) -> None:
    """The number of statements does not depend on the number of records that go whole."""
    keys = [version.pk for version in versions]
    remove_from_index(keys)
    Evidence.objects.of(person).filter(version__any=keys).delete()
    Version.objects.of(person).filter(pk__any=keys).delete()
    Version.objects.of(person).filter(replaces__any=keys).update(replaces=None)
    # Undoing an import can take a record's current version and leave others, and so can a replay onto a backup.
    headless = [version.record for version in versions if version.is_current and version.record_id not in records]
    records = [*records, *(record.pk for record in headless if not promote_newest(record))]
    drop_investigations(records)
    Record.objects.of(person).filter(pk__any=records).delete()
