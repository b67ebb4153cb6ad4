"""Makes an earlier version current again. Undoing an import can call for that, and so can a replay onto a backup."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet

from memoryportal.accounts.models import Person
from memoryportal.core.deletion_rules import Standing, before_those_going, newest_unreplaced, successor_in
from memoryportal.core.records import is_over, time_of
from memoryportal.memories.loading import holdings_of, load
from memoryportal.memories.models import Guard, Version
from memoryportal.memories.origins import if_undone
from memoryportal.memories.saving import save
from memoryportal.memories.search_index import document_of, index_documents
from memoryportal.memories.vectors import add_vectors, leave_to_sweep

Successors = dict[int, Standing | None]  # For each record that loses its current version, what takes its place.


def successors_after_undoing(person: Person, import_id: str, going: Collection[int], now: datetime) -> Successors:
    undone = if_undone(person, _of_losing_records(person, going), import_id, now)
    histories = _histories(person, going, expired={key for key, each in undone.items() if not each.lasts})
    return {record: successor_in(history) for record, history in histories.items()}


def successors_in_backup(
    person: Person, going: Collection[int], now: datetime, *, guards: Collection[bytes]
) -> Successors:
    """A version that was deleted alone may still be current in a backup. Its deletion raised `guards`.

    Unlike an import, it may have been a correction, whose predecessor must not return unasked.
    """
    lives = _of_losing_records(person, going).values_list("pk", "expires_at")
    histories = _histories(person, going, expired={key for key, until in lives if is_over(until, now)}, guards=guards)
    return {record: newest_unreplaced(history) for record, history in histories.items()}


def close_gaps(person: Person, going: Collection[int]) -> None:
    """What replaced an undone version has now replaced its predecessor, to which a later undoing goes back."""
    own = Version.objects.of(person)
    replaced = dict(own.filter(pk__any=going).values_list("pk", "replaces"))
    for key, before in own.filter(replaces__any=going).exclude(pk__any=going).values_list("pk", "replaces"):
        own.filter(pk=key).update(replaces=before_those_going(before, replaced))


def bring_back(person: Person, version_keys: Collection[int], now: datetime) -> None:
    """The caller holds the person's lock, and has removed the versions that were current."""
    if not version_keys:
        return
    returning = Version.objects.of(person).filter(pk__any=version_keys).order_by("pk")
    ids, holdings = list(returning.values_list("public_id", flat=True)), holdings_of(person)
    holders = Version.objects.of(person).filter(is_current=True, key__in=returning.values("key"))
    load(person, holdings, ids=[*ids, *holders.values_list("public_id", flat=True)])
    for id_ in ids:
        holdings.bring_back(holdings.versions[id_], now)
    save(person, holdings, now)
    documents = [document_of(version) for version in returning]
    add_vectors(documents)
    leave_to_sweep(version_keys)
    index_documents(documents)


def _of_losing_records(person: Person, going: Collection[int]) -> QuerySet[Version]:
    """All the versions of the records whose current one goes."""
    own = Version.objects.of(person)
    return own.filter(record__in=own.filter(pk__any=going, is_current=True).values("record")) if going else own.none()


def _histories(
    person: Person, going: Collection[int], *, expired: Collection[int], guards: Collection[bytes] = ()
) -> dict[int, list[Standing]]:
    is_guarded = Exists(Guard.objects.of(person).filter(fingerprint=OuterRef("wording")))
    histories, going_keys = defaultdict(list), set(going)
    for each in _of_losing_records(person, going).annotate(is_guarded=is_guarded):
        facts = each.pk in going_keys, each.pk not in expired, each.is_guarded or bytes(each.wording) in guards
        last_so = time_of(each.event_time, each.written_at, each.last_event_time)
        histories[each.record_id].append(Standing(last_so, each.pk, each.replaces_id, each.is_current, *facts))
    return histories
