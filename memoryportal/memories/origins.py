"""Works a version's origin out afresh, when something other than a new assertion bears on it.

The caller holds the person's lock.
"""

from collections.abc import Collection, Mapping
from datetime import datetime

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, When
from django.db.models.functions import JSONObject
from django.utils import timezone

from memoryportal.accounts.models import Person
from memoryportal.conversations.lookup import cited_turns
from memoryportal.core.assertions import Act, Channel, Derivation, Place, Turns, candidate, pins, takes_the_lead
from memoryportal.core.assertions import Assertion as HeldAssertion
from memoryportal.core.deletion_rules import Asserted, Undone, after_undoing
from memoryportal.core.records import Origin
from memoryportal.memories.loading import assertions_of, holdings_of, load
from memoryportal.memories.models import Assertion, Evidence, Version
from memoryportal.memories.saving import save
from memoryportal.memories.search_index import reindex

VERSIONS_A_STEP = 2_000


def note_turns(person: Person, places: Collection[Place]) -> None:
    """A turn may arrive after the write that cites it, and make that write the lead."""
    citing = Evidence.objects.of(person).filter(
        cited_conversation__any={conversation for conversation, _ in places},
        cited_turn__any={turn for _, turn in places},
    )
    ids = dict(citing.filter(is_first=True).values_list("version", "version__public_id")) if places else {}
    for step in _in_steps(ids):
        numbers = set(citing.filter(version__any=step).values_list("assertion_number", flat=True))
        _settle(person, _whose_lead_changes(person, {key: ids[key] for key in step}, numbers))


def _taken_by_undoing(import_id: str) -> Q:
    """Of assertions. The plan and the removal both go by it."""
    return Q(import_id=import_id)


def if_undone(person: Person, versions: QuerySet[Version], import_id: str, now: datetime) -> dict[int, Undone]:
    """By the version's key."""
    others = Assertion.objects.of(person).filter(version=OuterRef("pk")).exclude(_taken_by_undoing(import_id))
    rows = versions.values_list(
        "pk",
        "expires_at",
        ArraySubquery(others.values("expires_at").distinct()),
        "is_current",
        "vouched",
        Exists(others.filter(number=1, import_id=None)),
        "pinned",
        Case(When(import_id=import_id, confirmed_at__isnull=False, then=True), default=False),
        ArraySubquery(
            others.values(json=JSONObject(act="act", typed="typed", pinned_by_file="pinned_by_file")).distinct()
        ),
    )
    return {
        key: after_undoing(Asserted._make([*facts, any(pins(**each) for each in acts)]), now)
        for key, *facts, acts in rows
    }


def asserted_by(person: Person, import_id: str) -> QuerySet[Version]:
    imported = Assertion.objects.of(person).filter(_taken_by_undoing(import_id))
    return Version.objects.of(person).filter(pk__in=imported.values("version"))


def remove_imported_assertions(
    person: Person,
    import_id: str,
    from_conversations: Collection[str],
    *,
    standing_in: Collection[int],
    unpinned: Collection[int],
    unconfirmed: Collection[int],
) -> None:
    """Takes an import's assertions out of the versions that stay. Its turns in those conversations have gone."""
    imported = Assertion.objects.of(person).filter(_taken_by_undoing(import_id))
    affected = set(imported.values_list("version", flat=True))
    evidence = Evidence.objects.of(person).filter(version__any=affected)
    evidence.filter(Exists(imported.filter(version=OuterRef("version"), number=OuterRef("assertion_number")))).delete()
    imported.delete()

    versions = Version.objects.of(person)
    versions.filter(pk__any=unpinned).update(pinned=False)
    versions.filter(pk__any=unconfirmed).update(confirmed_at=None)
    versions.filter(import_id=import_id).update(import_id=None)
    unknown = {"derivation": Derivation.UNKNOWN, "channel": Channel.IMPORT, "act": Act.KEPT, "typed": False}
    bare = versions.filter(pk__any=standing_in)
    Assertion.objects.add(
        person, [Assertion.standing_in(each, number=each.last_number + 1, **unknown) for each in bare]
    )
    quoting = versions.filter(cites_own_words=True, cited_conversation__any=from_conversations)
    _settle(person, affected | set(quoting.values_list("pk", flat=True)))
    reindex(person, affected)


def _whose_lead_changes(person: Person, ids: Mapping[int, str], numbers: Collection[int]) -> list[int]:
    """Only the assertions with those numbers are loaded, since a version may have thousands."""
    assertions = assertions_of(person, ids, numbers=numbers)
    holdings, turns = holdings_of(person), _turns_cited_by(person, assertions)
    load(person, holdings, ids=ids.values())

    def changes_its_lead(key: int) -> bool:
        lead = holdings.versions[ids[key]].origin.lead
        return any(takes_the_lead(lead, candidate(*numbered, turns)) for numbered in assertions[key].items())

    return list(filter(changes_its_lead, ids))


def _in_steps(version_keys: Collection[int]) -> list[list[int]]:
    keys = sorted(version_keys)
    return [keys[start : start + VERSIONS_A_STEP] for start in range(0, len(keys), VERSIONS_A_STEP)]


def _turns_cited_by(person: Person, assertions: Mapping[int, Mapping[int, HeldAssertion]]) -> Turns:
    everyone = (one for each in assertions.values() for one in each.values())
    return cited_turns(person, {reference.place for one in everyone for reference in one.references})


def _settle(person: Person, version_keys: Collection[int]) -> None:
    for step in _in_steps(version_keys):
        holdings = holdings_of(person)
        ids = dict(Version.objects.of(person).filter(pk__any=step).values_list("pk", "public_id"))
        load(person, holdings, ids=ids.values())
        assertions = assertions_of(person, step)
        turns = _turns_cited_by(person, assertions)
        firsts: set[tuple[object, ...]] = set()
        for key, numbered in assertions.items():
            version = holdings.versions[ids[key]]
            version.origin = Origin.of(list(numbered.values()), turns, numbers=numbered)
            version.origin.assertions.clear()  # They are stored already.
            holdings.changes.versions[version] = None
            firsts.update((key, number, *place) for place, number in version.origin.first_citers.items())
        later = Evidence.objects.of(person).filter(version__any=step, is_first=False)
        rows = later.values_list("pk", "version", "assertion_number", "cited_conversation", "cited_turn")
        later.filter(pk__any=[key for key, *citation in rows if tuple(citation) in firsts]).update(is_first=True)
        save(person, holdings, timezone.now())
