"""Works a version's origin out afresh, when something other than a new assertion bears on it.

The caller holds the person's lock.
"""

from collections.abc import Collection
from datetime import UTC, datetime

from django.db.models import Case, Exists, F, Min, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.functions import Coalesce
from django.utils import timezone

from memoryportal.accounts.models import Person
from memoryportal.core.assertions import Act, Channel, Derivation, Place
from memoryportal.core.deletion_rules import Asserted, Undone, after_undoing
from memoryportal.core.records import Origin
from memoryportal.memories.loading import assertions_of, cited_turns, holdings_of, load
from memoryportal.memories.models import Assertion, Evidence, Version
from memoryportal.memories.saving import save
from memoryportal.memories.search_index import reindex, reindex_citing

VERSIONS_A_STEP = 2_000
_FOR_EVER = datetime(9999, 1, 1, tzinfo=UTC)  # Later than any time that input may carry.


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


def if_undone(person: Person, versions: QuerySet[Version], import_id: str, now: datetime) -> dict[int, Undone]:
    """By the version's key."""
    until = Coalesce("expires_at", Value(_FOR_EVER))
    others = Assertion.objects.of(person).filter(version=OuterRef("pk")).exclude(import_id=import_id)
    rows = versions.values_list(
        "pk",
        until,
        Subquery(others.values(until=until).order_by("-until")[:1]),
        "is_current",
        "vouched",
        Exists(others.filter(number=1, import_id=None)),
        Case(When(import_id=import_id, then="pinned"), default=False),
    )
    return {key: after_undoing(Asserted(*facts), now) for key, *facts in rows}


def asserted_by(person: Person, import_id: str) -> QuerySet[Version]:
    imported = Assertion.objects.of(person).filter(import_id=import_id)
    return Version.objects.of(person).filter(pk__in=imported.values("version"))


def remove_imported_assertions(
    person: Person,
    import_id: str,
    from_conversations: Collection[str],
    *,
    standing_in: Collection[int],
    unconfirmed: Collection[int],
) -> None:
    """Takes an import's assertions out of the versions that stay. Its turns in those conversations have gone."""
    imported = Assertion.objects.of(person).filter(import_id=import_id)
    affected = set(imported.values_list("version", flat=True))
    evidence = Evidence.objects.of(person).filter(version__any=affected)
    evidence.filter(Exists(imported.filter(version=OuterRef("version"), number=OuterRef("assertion_number")))).delete()
    imported.delete()
    firsts = evidence.values("version", "cited_conversation", "cited_turn").annotate(first=Min("pk")).values("first")
    evidence.filter(pk__in=firsts, is_first=False).update(is_first=True)

    versions = Version.objects.of(person)
    versions.filter(pk__any=unconfirmed).update(confirmed_at=None, pinned=False)
    versions.filter(import_id=import_id).update(import_id=None)
    unknown = {"derivation": Derivation.UNKNOWN, "channel": Channel.IMPORT, "act": Act.KEPT, "typed": False}
    bare = versions.filter(pk__any=standing_in)
    Assertion.objects.add(
        person, [Assertion.standing_in(each, number=each.last_number + 1, **unknown) for each in bare]
    )
    quoting = versions.filter(cites_own_words=True, cited_conversation__any=from_conversations)
    _settle(person, affected | set(quoting.values_list("pk", flat=True)))
    reindex(person, affected)
    reindex_citing(person, from_conversations)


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
