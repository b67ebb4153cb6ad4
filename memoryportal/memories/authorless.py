"""Keeps a leaver's shared records for the organisation, with nothing left that says whose they were."""

from collections.abc import Collection

from django.db.models import F

from memoryportal.accounts.models import Person
from memoryportal.accounts.people import nobody_in
from memoryportal.memories.investigations import drop_investigations
from memoryportal.memories.models import CITATION_FIELDS, Change, Channel, Derivation, Evidence, Record, Version

_OF_THE_WRITER = ["written_by", "source_type", "source_id", "import_id", "event_time", "confirmed_at"]
_CLEARED = [*CITATION_FIELDS, *_OF_THE_WRITER, "replaces", "data_json", "key"]


def disown(person: Person, version_keys: Collection[int]) -> None:
    """The caller holds the person's lock, and has removed the records' earlier versions.

    External ids stay, because a later deletion must still reach the application's copies.
    """
    if not version_keys:
        return
    nobody, versions = nobody_in(person.organisation), Version.objects.of(person).filter(pk__any=version_keys)
    records = list(versions.values_list("record", flat=True))
    drop_investigations(records)
    Evidence.objects.of(person).filter(version__any=version_keys).delete()
    Record.objects.of(person).filter(pk__any=records).update(person=nobody, investigated_until=None)
    versions.exclude(written_at=None).update(written_at=F("listed_day"))
    origin = {"derivation": Derivation.UNKNOWN, "channel": Channel.API, "change": Change.WRITTEN, "pinned": False}
    # A wording's fingerprint is made with its author's id.
    versions.update(person=nobody, wording=b"", metadata={}, **origin, **dict.fromkeys(_CLEARED))
