"""Works a version's origin out afresh, when something other than a new assertion bears on it.

The caller holds the person's lock.
"""

from collections.abc import Collection
from datetime import datetime

from django.db.models import Exists, F, Min, OuterRef, Q
from django.utils import timezone

from memoryportal.accounts.models import Person
from memoryportal.core.assertions import Act, Channel, Derivation, Place
from memoryportal.core.records import Origin
from memoryportal.memories.loading import assertions_of, cited_turns, holdings_of, load
from memoryportal.memories.models import Assertion, Evidence, Version, unexpired
from memoryportal.memories.saving import save
from memoryportal.memories.search_index import reindex, reindex_citing

VERSIONS_A_STEP = 2_000


def note_own_turns(person: Person, places: Collection[Place]) -> None:
    """The person's own words may arrive after the write that cites them, and make that write the lead."""
    if not places:
        return
    sources = Evidence.objects.of(person).filter(
        is_first=True,
        cited_conversation__any={conversation for conversation, _ in places},
        cited_turn__any={turn for _, turn in places},
    )
    stated = Assertion.objects.of(person).filter(version=OuterRef("version"), derivation=Derivation.STATED)
    may_lead = Q(version__cites_own_words=False) | Q(assertion_number__lte=F("version__lead_number"))
    _settle(person, set(sources.filter(may_lead, Exists(stated)).values_list("version", flat=True)))


def surviving(person: Person, import_id: str, now: datetime) -> Q:
    """Of the versions that an import has asserted, those that stay when it is undone."""
    return _held_up_by_more_than(person, import_id, now) | Q(vouched=True)


def outlasting(person: Person, import_id: str, now: datetime) -> Q:
    """Versions that would be live without the import, if they were current."""
    return surviving(person, import_id, now) & (_held_up_by_more_than(person, import_id, now) | unexpired(now))


def remove_imported_assertions(
    person: Person, import_id: str, now: datetime, *, from_conversations: Collection[str]
) -> None:
    """Takes an import's assertions out of the versions that stay. Its turns in those conversations have gone.

    A replay keeps those that the receipt kept, though the backup may lack what held them up.
    """
    imported = Assertion.objects.of(person).filter(import_id=import_id)
    affected = set(imported.values_list("version", flat=True))
    evidence = Evidence.objects.of(person).filter(version__any=affected)
    evidence.filter(Exists(imported.filter(version=OuterRef("version"), number=OuterRef("assertion_number")))).delete()
    imported.delete()
    firsts = evidence.values("version", "cited_conversation", "cited_turn").annotate(first=Min("pk")).values("first")
    evidence.filter(pk__in=firsts, is_first=False).update(is_first=True)

    versions = Version.objects.of(person)
    versions.filter(import_id=import_id, vouched=False).update(confirmed_at=None, pinned=False)  # The file's claims.
    versions.filter(import_id=import_id).update(import_id=None)
    unknown = {"derivation": Derivation.UNKNOWN, "channel": Channel.IMPORT, "act": Act.KEPT, "typed": False}
    bare = versions.filter(~_held_up_by_more_than(person, import_id, now), pk__any=affected)
    Assertion.objects.add(
        person, [Assertion.standing_in(each, number=each.last_number + 1, **unknown) for each in bare]
    )
    quoting = versions.filter(cites_own_words=True, cited_conversation__any=from_conversations)
    _settle(person, affected | set(quoting.values_list("pk", flat=True)))
    reindex(person, affected)
    reindex_citing(person, from_conversations)


def _held_up_by_more_than(person: Person, import_id: str, now: datetime) -> Q:
    """Versions with an unexpired assertion from elsewhere."""
    others = Assertion.objects.of(person).filter(version=OuterRef("pk")).exclude(import_id=import_id)
    return Q(Exists(others.filter(unexpired(now))))


def _settle(person: Person, version_keys: Collection[int]) -> None:
    keys = sorted(version_keys)
    for start in range(0, len(keys), VERSIONS_A_STEP):
        step, holdings = keys[start : start + VERSIONS_A_STEP], holdings_of(person)
        ids = dict(Version.objects.of(person).filter(pk__any=step).values_list("pk", "public_id"))
        load(person, holdings, ids=ids.values())
        assertions = assertions_of(person, step)
        places = {ref.place for each in assertions.values() for one in each.values() for ref in one.references}
        turns = cited_turns(person, places)
        for key, numbered in assertions.items():
            version = holdings.versions[ids[key]]
            version.origin = Origin.of(list(numbered.values()), turns, numbers=numbered)
            version.origin.assertions.clear()  # They are stored already.
            holdings.changes.versions[version] = None
        save(person, holdings, timezone.now())
