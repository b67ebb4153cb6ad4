"""Makes an earlier version current again. Undoing an import can call for that, and so can a replay onto a backup."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef

from memoryportal.accounts.models import Person
from memoryportal.core.deletion_rules import Earlier, successor_among
from memoryportal.memories.models import Guard, Version
from memoryportal.memories.search_index import document_of, index_documents
from memoryportal.memories.vectors import add_vectors


def successors_of(person: Person, going: Collection[int], *, but_not_in: Collection[int]) -> dict[int, int | None]:
    """For each record whose current version is `going`, the version that would take its place, if any."""
    own = Version.objects.of(person)
    losing = own.filter(pk__any=going, is_current=True).exclude(record__any=but_not_in)
    left: dict[int, list[Earlier]] = {record: [] for record in losing.values_list("record", flat=True)}
    is_guarded = Exists(Guard.objects.of(person).filter(fingerprint=OuterRef("wording")))
    for each in own.filter(record__any=left).exclude(pk__any=going).annotate(is_guarded=is_guarded) if left else ():
        left[each.record_id].append(Earlier(each.happened_at, each.pk, each.replaces_id, each.is_guarded))
    return {record: successor_among(versions) for record, versions in left.items()}


def bring_back(person: Person, version_keys: Collection[int]) -> None:
    """The caller holds the person's lock, and has removed the versions that were current."""
    own = Version.objects.of(person)
    for version in own.filter(pk__any=version_keys).order_by("pk") if version_keys else ():
        place = own.filter(is_current=True, scope=version.scope, namespace=version.namespace)
        if version.key and place.filter(key=version.key).exists():  # Its record had expired, and another took the key.
            version.key = None
        version.is_current = True
        version.save(update_fields=["is_current", "key"])
        add_vectors([document_of(version)])
        index_documents([document_of(version)])
