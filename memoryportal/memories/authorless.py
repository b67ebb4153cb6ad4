"""Keeps a leaver's shared records for the organisation, with nothing left that says whose they were."""

from collections.abc import Collection
from typing import Any

from django.db.models import F

from memoryportal.accounts.models import Person
from memoryportal.accounts.people import nobody_in
from memoryportal.core import assertions
from memoryportal.core.assertions import Act, Channel, Derivation
from memoryportal.core.records import Change, Origin
from memoryportal.memories.investigations import remove_investigations
from memoryportal.memories.models import Assertion, Evidence, Record, Version
from memoryportal.memories.saving import origin_columns
from memoryportal.memories.search_index import reindex

_CLEARED = ["import_id", "event_time", "confirmed_at", "replaces", "data_json", "key"]
_NO_ORIGIN: dict[str, Any] = {
    "derivation": Derivation.UNKNOWN,
    "channel": Channel.API,
    "act": Act.WRITTEN,
    "typed": False,
}
_AS_IF_WRITTEN_ONCE = {
    **origin_columns(Origin.of([assertions.Assertion(**_NO_ORIGIN)], {})),
    **dict.fromkeys(("pinned", "vouched"), False),
    "expires_at": F("expires_at"),
    "change": Change.WRITTEN,
}


def disown(person: Person, version_keys: Collection[int]) -> None:
    """The caller holds the person's lock, and has removed the records' earlier versions.

    External ids stay, because a later deletion must still reach the application's copies.
    """
    if not version_keys:
        return
    nobody, versions = nobody_in(person.organisation), Version.objects.of(person).filter(pk__any=version_keys)
    records = list(versions.values_list("record", flat=True))
    remove_investigations(person, records)
    Evidence.objects.of(person).filter(version__any=version_keys).delete()
    Assertion.objects.of(person).filter(version__any=version_keys).delete()
    Assertion.objects.add(nobody, [Assertion.standing_in(each, **_NO_ORIGIN) for each in versions])
    Record.objects.of(person).filter(pk__any=records).update(person=nobody, investigated_until=None)
    versions.exclude(written_at=None).update(written_at=F("listed_day"))
    # A wording's fingerprint is made with its author's id.
    versions.update(person=nobody, wording=b"", metadata={}, **_AS_IF_WRITTEN_ONCE, **dict.fromkeys(_CLEARED))
    reindex(nobody, version_keys)  # The words of their sources go.
