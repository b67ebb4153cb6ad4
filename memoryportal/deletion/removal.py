"""Carries out one deletion. Every way of deleting ends here, inside one transaction with the person's lock held."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.conversations.models import TurnState
from memoryportal.conversations.quotes import NOT_HELD, Reference, look_up
from memoryportal.conversations.remove import remove_conversations, remove_turns
from memoryportal.deletion.models import Basis, DeletedVersion, Receipt, Retained, Stage, StageStatus, StoreKind, Way
from memoryportal.deletion.stores import list_stores
from memoryportal.ids import new_id
from memoryportal.memories.guard import raise_guards, turn_fingerprints
from memoryportal.memories.models import Version
from memoryportal.memories.remove import remove_versions, versions_to_remove
from memoryportal.memories.search_index import index_holds_any
from memoryportal.memories.versions import references_of


@dataclass(frozen=True)
class Removal:
    """What is to go, all of it one person's."""

    way: Way
    records: Collection[int] = ()  # With all their versions.
    versions: Collection[int] = ()  # Earlier versions, whose records stay.
    conversations: Collection[str] = ()
    with_cited_turns: bool = False
    guard: bool = False
    memories_kept: int | None = None


def carry_out(principal: Principal, owner: Person, removal: Removal) -> Receipt:
    now, receipt_id, whole = timezone.now(), new_id("del"), set(removal.records)
    doomed = versions_to_remove(owner, records=whole, versions=removal.versions)
    references = references_of(doomed)
    cited = {Reference(*reference[:2]) for each in references.values() for reference in each}

    guards = []
    if removal.guard:
        guards = [bytes(version.wording) for version in doomed]
        guards += turn_fingerprints(owner, (ref for v in doomed if v.record_id in whole for ref in references[v.pk]))
    raise_guards(owner, guards, since=now)
    remove_versions(owner, doomed, records=whole)
    turns = [(ref.conversation_id, ref.turn) for ref in cited if removal.with_cited_turns and ref.turn is not None]
    turns_deleted = remove_turns(owner, turns, state=TurnState.DELETED, now=now)
    turns_deleted += remove_conversations(owner, removal.conversations, receipt_id=receipt_id, now=now)

    retained = {
        Retained.SOURCE_CONVERSATION: _any_source_remains(owner, cited),
        Retained.MEMORIES: removal.memories_kept,
        Retained.RELEARN_GUARD: guards,
        Retained.OPERATIONAL_HISTORY: True,
        Retained.DATABASE_FILES: doomed or turns_deleted,
    }
    receipt = Receipt.unscoped.create(
        organisation_id=owner.organisation_id,
        person=owner,
        public_id=receipt_id,
        way=removal.way,
        requested_at=now,
        requested_by=principal.actor_id,
        is_moderation=owner.pk != principal.person.pk,
        primary_deleted=sum(version.is_current for version in doomed),
        versions_deleted=sum(not version.is_current for version in doomed),
        turns_deleted=turns_deleted,
        conversations_deleted=len(removal.conversations),
        memories_kept=removal.memories_kept,
        retained=[what for what, remains in retained.items() if remains],
    )
    _leave_tombstones(receipt, doomed, whole)
    _open_stages(receipt, doomed)
    return receipt


def _any_source_remains(owner: Person, cited: Collection[Reference]) -> bool:
    return any(quote.state in (TurnState.AVAILABLE, NOT_HELD) for quote in look_up(owner, list(cited)).values())


def _leave_tombstones(receipt: Receipt, doomed: Iterable[Version], whole: Collection[int]) -> None:
    DeletedVersion.unscoped.bulk_create(
        DeletedVersion(
            organisation_id=receipt.organisation_id,
            person_id=receipt.person_id,
            public_id=version.public_id,
            receipt=receipt,
            surviving_record=None if version.record_id in whole else version.record_id,
        )
        for version in doomed
    )


def _open_stages(receipt: Receipt, doomed: Collection[Version]) -> None:
    index = Stage(receipt=receipt, store=StoreKind.SEARCH_INDEX, kind=StoreKind.SEARCH_INDEX, status=StageStatus.FAILED)
    if not index_holds_any([version.pk for version in doomed]):
        index.status, index.basis, index.finished_at = StageStatus.PURGED, Basis.VERIFIED, receipt.requested_at
    declared = [
        Stage(
            receipt=receipt,
            store=store.name,
            kind=store.kind,
            status=StageStatus.AGED_OUT_BY,
            basis=Basis.DECLARED,
            date=receipt.requested_at.date() + timedelta(days=store.retention_days or 0),
        )
        for store in list_stores(receipt.person.organisation).order_by("retention_days", "pk")
    ]
    Stage.objects.bulk_create([index, *declared])
