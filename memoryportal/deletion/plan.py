"""The plan of a deletion: what goes, what stays, and whom to tell. A page shows it, and carrying_out.py follows it."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from memoryportal.accounts.models import Person
from memoryportal.conversations.lookup import held_turns, losing_text, not_yet_deleted
from memoryportal.core.assertions import Channel, Place, TurnPlace
from memoryportal.core.deletion_rules import guards_after, quoted_turns
from memoryportal.core.records import Scope
from memoryportal.core.retained import Places, Retained, left_by_deletion
from memoryportal.db.calls import call_sql
from memoryportal.deletion.exposures import logs_holding
from memoryportal.deletion.models import DeletionKind, Store
from memoryportal.deletion.remains import still_held
from memoryportal.deletion.stores.kind import Loss
from memoryportal.deletion.stores.registry import PlannedStage, reach_of
from memoryportal.memories.appearances import Found, Wording, search_for
from memoryportal.memories.guard import marks_of
from memoryportal.memories.models import Version
from memoryportal.memories.returning import Successors
from memoryportal.signing.fingerprints import fingerprint

# The person chose these one by one, perhaps for what they give away, so their words are searched for.
_PICKED = (DeletionKind.RECORD, DeletionKind.VERSION, DeletionKind.SELECTION)


@dataclass(frozen=True)
class Target:
    """What is to go, all of it one person's."""

    kind: DeletionKind
    records: Collection[int] = ()  # With all their versions.
    versions: Collection[int] = ()  # Their records stay, unless among `records`.
    conversations: Collection[str] = ()
    turns: Collection[TurnPlace] = ()
    with_turns_of: Collection[int] = ()  # Records. The turns that their going versions cite go too.
    guard: bool = False
    memories_kept: int | None = None
    uploads: int | None = None
    import_id: str | None = None  # Its assertions go, and its turns, which leave no tombstones.
    standing_in: Collection[int] = ()  # Of the versions that stay without them: see core.deletion_rules.Undone.
    unconfirmed: Collection[int] = ()
    namespace: str | None = None  # Its idempotency keys go.
    cited_earlier: Collection[str] = ()  # Conversations, by the record that it names, which has gone already.
    # Where a record's current version is among `versions`: see `with_successors`.
    returning: Collection[int] = ()  # Earlier versions that become current.
    returning_guarded: int = 0  # How many of them have a wording that the person has deleted or corrected elsewhere.

    def with_successors(self, successors: Successors) -> "Target":
        """A record that loses its current version goes back to an earlier one, or else goes whole."""
        by_record = {record: each for record, each in successors.items() if record not in self.records}
        bare = {record for record, each in by_record.items() if each is None}
        returning = list(filter(None, by_record.values()))
        return replace(
            self,
            records={*self.records, *bare},
            returning=[each.key for each in returning],
            returning_guarded=sum(each.is_guarded for each in returning),
        )


class Going(NamedTuple):
    """A version that goes: see deletion_load."""

    key: int
    id: str
    record_key: int
    record_id: str
    is_whole: bool  # Its record goes too.
    is_current: bool
    text: str
    data_json: str | None
    wording: bytes
    scope: str
    namespace: str
    written_at: str | None
    external_ids: list[str]
    channels_without_id: list[str]  # Of its assertions that have no external id.
    has_vector: bool
    cited: list[Place]

    @property
    def may_have_copies_without_id(self) -> bool:
        """What only the person has typed, the application has never had."""
        return any(channel != Channel.PORTAL for channel in self.channels_without_id)


class Loaded(NamedTuple):
    versions: list[Going]
    stores: list[Store]
    has_backups: bool
    was_exposed: bool


@dataclass(frozen=True)
class Plan:
    owner: Person
    target: Target
    at: datetime
    versions: list[Going]
    turns: list[TurnPlace]  # Each gets a tombstone, whether or not it is held here.
    held_turns: list[TurnPlace]  # All whose text goes.
    guards: list[bytes]
    found: Found
    places: Places
    stages: list[PlannedStage]
    retained: list[Retained]  # Apart from what `places` come to.

    @cached_property
    def records(self) -> list[Going]:
        """The current version of each record that goes whole."""
        return [version for version in self.versions if version.is_whole and version.is_current]

    @property
    def other_versions(self) -> int:
        return len(self.versions) - len(self.records)

    @property
    def shared(self) -> int:
        """How many texts colleagues lose."""
        return sum(version.is_current and version.scope == Scope.ORG for version in self.versions)

    @property
    def alone(self) -> list[Going]:
        """The versions whose records stay."""
        return [version for version in self.versions if not version.is_whole]

    @property
    def cited_elsewhere(self) -> int:
        """How many of the records also rest on a conversation that stays."""
        return sum(any(name not in self.target.conversations for name, _ in each.cited) for each in self.records)

    @property
    def reverting(self) -> int:
        """How many records go back to an earlier version."""
        return len(self.target.returning)

    @property
    def without_return(self) -> int:
        """In an undoing, how many records go with versions that are not the import's, since none may return."""
        named = set(self.target.versions)
        return len({version.record_key for version in self.versions if version.key not in named})

    @property
    def conversations_held(self) -> int:
        return len({name for name, _ in self.held_turns})

    @property
    def conversations_not_held(self) -> int:
        return len(self.target.conversations) - self.conversations_held

    @property
    def stores_told(self) -> list[str]:
        return [stage.store for stage in self.stages if stage.is_remote]

    @property
    def seal(self) -> str:
        """A fingerprint of each thing that the person is shown, or of each count. What they name needs none."""
        by_record = defaultdict(list)
        for version in self.versions:
            by_record[version.record_key].append(version.id)
        shown = list(by_record.values()) if self.target.kind in _PICKED else [[each.id for each in self.versions]]
        if turns := sorted({*self.turns, *self.held_turns} - set(self.target.turns)):
            shown.append([f"{name}/{number}" for name, number in turns])
        if guarded := self.target.returning_guarded:
            shown.append([f"{guarded} guarded"])
        if unconfirmed := self.target.unconfirmed:
            shown.append([f"{len(unconfirmed)} unconfirmed"])
        return " ".join(fingerprint("shown", *part).hex()[:16] for part in shown)

    def is_within(self, seal: str) -> bool:
        return set(self.seal.split()) <= set(seal.split())


def records_of(versions: QuerySet[Version]) -> list[int]:
    return list(versions.filter(is_current=True).values_list("record", flat=True))


def make_plan(owner: Person, target: Target) -> Plan:
    """It changes nothing. To carry it out, hold the owner's lock from before it is made."""
    now, is_erasure = timezone.now(), target.kind == DeletionKind.ERASURE
    versions, stores, has_backups, was_exposed = load(owner, target)
    cited = [place for version in versions for place in version.cited]
    quoted = [place for version in versions if version.record_key in target.with_turns_of for place in version.cited]
    turns = sorted({*target.turns, *not_yet_deleted(owner, quoted_turns(quoted))})
    with_text = _turns_with_text(owner, target, turns)

    cited_by_whole = [place for version in versions if version.is_whole for place in version.cited]
    guards = guards_after(marks_of(owner), (each.wording for each in versions), cited_by_whole) if target.guard else []
    wordings = [Wording(each.id, each.text, each.data_json, each.wording) for each in versions]
    found = search_for(owner, wordings, by_rare_words=target.kind in _PICKED)
    written = sorted(each.written_at for each in versions if each.written_at and (each.is_current or not each.is_whole))
    places = replace(_places(owner, target, cited, found), written=written[:1] + written[-1:])

    loss = Loss(
        now,
        has_text=bool(versions or with_text or is_erasure),
        has_versions=bool(versions),
        has_vectors=any(version.has_vector for version in versions),
        has_conversation_parts=bool(turns or with_text or target.conversations),
        has_external_ids=any(version.external_ids for version in versions),
        lacks_external_ids=any(version.may_have_copies_without_id for version in versions),
        has_backups=has_backups,
    )
    if was_exposed:
        talks = {name for name, _ in (*cited, *with_text)}
        stores += logs_holding(owner, talks, {each.record_key for each in versions}, everything=is_erasure)
    stages, unreached = reach_of(stores, loss)
    admitted = {
        # An erasure keeps no conversation's id to look up later.
        Retained.SOURCE_CONVERSATION: is_erasure and still_held(owner, [places])[0].cited_elsewhere,
        Retained.SUBJECT_FINGERPRINT: is_erasure,
        Retained.OPERATIONAL_HISTORY: True,
    }
    left = left_by_deletion(memories_kept=target.memories_kept, guards=guards)
    retained = [*left, *(what for what, applies in admitted.items() if applies), *unreached]
    return Plan(
        owner=owner,
        target=target,
        at=now,
        versions=versions,
        turns=turns,
        held_turns=with_text,
        guards=guards,
        found=found,
        places=Places() if is_erasure else places,
        stages=stages,
        retained=retained,
    )


def load(owner: Person, target: Target) -> Loaded:
    keys = list(target.records), list(target.versions)
    (found,) = call_sql("deletion_load", owner.organisation_id, owner.pk, *keys, target.kind in _PICKED)
    versions = [
        Going(**row | {"wording": bytes.fromhex(row["wording"]), "cited": list(map(tuple, row["cited"]))})
        for row in found.versions
    ]
    return Loaded(versions, [Store(**row) for row in found.stores], found.has_backups, found.was_exposed)


def _places(owner: Person, target: Target, cited: list[Place], found: Found) -> Places:
    names = {*target.cited_earlier, *(name for name, _ in cited)} - set(target.conversations)
    if target.import_id:  # The person has the file, so only what stays here is of interest.
        staying = held_turns(owner).filter(conversation__external_id__any=names).exclude(import_id=target.import_id)
        names = set(staying.values_list("conversation__external_id", flat=True).distinct())
    return Places(sorted(names), found.searched_all, found.turns, found.versions, found.twins, found.titles)


def _turns_with_text(owner: Person, target: Target, named: list[TurnPlace]) -> list[TurnPlace]:
    if target.kind == DeletionKind.ERASURE:
        going = held_turns(owner)
    elif named or target.conversations or target.import_id:
        going = losing_text(owner, places=named, conversations=target.conversations, import_id=target.import_id)
    else:
        return []
    return list(going.values_list("conversation__external_id", "number"))
