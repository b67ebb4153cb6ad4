"""Carries out one deletion. Every way of deleting ends here, inside one transaction with the person's lock held."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone
from pydantic import BaseModel, ConfigDict

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import add_to_ledger
from memoryportal.conversations.models import TurnState
from memoryportal.conversations.quotes import NOT_HELD, Reference, look_up
from memoryportal.conversations.remove import remove_conversations, remove_imported_turns, remove_turns
from memoryportal.deletion.models import REMOTE_KINDS, DeletedVersion, Receipt, Retained, Way
from memoryportal.deletion.plan import PlannedStage, plan_stages
from memoryportal.deletion.stages import open_stages
from memoryportal.ids import new_id
from memoryportal.ledger.models import EntryKind
from memoryportal.memories.guard import raise_guards, turn_fingerprints
from memoryportal.memories.models import Scope, Version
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
    turns: Collection[tuple[str, int]] = ()
    with_cited_turns: bool = False
    guard: bool = False
    memories_kept: int | None = None
    import_id: str | None = None  # Its turns go without tombstones, so that they can be imported again.
    all_turns: int = 0  # How many an erasure is about to take, which it does without listing them.


class ReceiptFacts(BaseModel):
    public_id: str
    way: Way
    requested_at: datetime
    requested_by: str | None
    is_moderation: bool
    had_shared: bool
    primary_deleted: int
    versions_deleted: int
    turns_deleted: int
    conversations_deleted: int
    memories_kept: int | None
    retained: list[Retained]
    record_ids: list[str]
    external_ids: list[str]


class Deletion(BaseModel):
    """A deletion as the ledger holds it: enough to do it again on a restored database, and no text."""

    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")

    receipt: ReceiptFacts
    stages: list[PlannedStage]
    records: list[str]  # The lasting ids of the records that went whole.
    versions: list[str]
    turns: list[tuple[str, int]]
    conversations: list[str]
    guards: list[bytes]
    import_id: str | None = None


def carry_out(principal: Principal, owner: Person, removal: Removal) -> Receipt:
    now, receipt_id, whole = timezone.now(), new_id("del"), set(removal.records)
    doomed = versions_to_remove(owner, records=whole, versions=removal.versions)
    references = references_of(doomed)
    cited = {Reference(*reference[:2]) for each in references.values() for reference in each}
    turns = {(ref.conversation_id, ref.turn) for ref in cited if removal.with_cited_turns and ref.turn is not None}
    turns.update(removal.turns)
    guards = set()
    if removal.guard:
        sources = (
            reference for version in doomed if version.record_id in whole for reference in references[version.pk]
        )
        guards = {*(bytes(version.wording) for version in doomed), *turn_fingerprints(owner, sources)}

    raise_guards(owner, guards, since=now)
    remove_versions(owner, doomed, records=whole)
    is_erasure = removal.way == Way.ERASURE
    turns_deleted = removal.all_turns + remove_turns(owner, turns, state=state_of_turns(removal.way), now=now)
    turns_deleted += remove_conversations(owner, removal.conversations, receipt_id=receipt_id, now=now)

    if removal.import_id:
        turns_deleted += remove_imported_turns(owner, removal.import_id)
    stages, out_of_reach = plan_stages(owner.organisation, doomed, other_text=is_erasure or turns_deleted > 0, now=now)
    kept = {
        Retained.SOURCE_CONVERSATION: not removal.import_id
        and _any_source_remains(owner, cited, held_here=not is_erasure),
        Retained.MEMORIES: removal.memories_kept,
        Retained.SAME_WORDING: Version.objects.of(owner).filter(wording__any=[v.wording for v in doomed]).exists(),
        Retained.RELEARN_GUARD: guards,
        Retained.SUBJECT_FINGERPRINT: is_erasure,
        Retained.OPERATIONAL_HISTORY: True,
    }
    lasting_ids = sorted({version.record.public_id for version in doomed if version.record_id in whole})
    version_ids = [version.public_id for version in doomed]
    for_stores = doomed if any(stage.kind in REMOTE_KINDS for stage in stages) else []
    facts = ReceiptFacts(
        public_id=receipt_id,
        way=removal.way,
        requested_at=now,
        requested_by=principal.actor_id,
        is_moderation=not (is_erasure or principal.is_about(owner.pk)),
        had_shared=any(version.scope == Scope.ORG for version in doomed),
        primary_deleted=sum(version.is_current for version in doomed),
        versions_deleted=sum(not version.is_current for version in doomed),
        turns_deleted=turns_deleted,
        conversations_deleted=len(removal.conversations),
        memories_kept=removal.memories_kept,
        retained=[what for what, remains in kept.items() if remains] + out_of_reach,
        record_ids=sorted({*version_ids, *lasting_ids}) if for_stores else [],
        external_ids=sorted({external_id for version in for_stores for external_id in version.external_ids}),
    )
    deletion = Deletion(
        receipt=facts,
        stages=stages,
        records=lasting_ids,
        versions=version_ids,
        turns=sorted(turns),
        conversations=sorted(removal.conversations),
        guards=sorted(guards),
        import_id=removal.import_id,
    )
    add_to_ledger(EntryKind.DELETION, owner, entry_id=receipt_id, deletion=deletion.model_dump(mode="json"))
    return issue_receipt(owner, deletion, doomed, whole)


def state_of_turns(way: Way) -> TurnState:
    return TurnState.EXPIRED if way == Way.EXPIRY else TurnState.DELETED


def issue_receipt(owner: Person, deletion: Deletion, removed: Collection[Version], whole: Collection[int]) -> Receipt:
    belongs = {"organisation_id": owner.organisation_id, "person": owner}
    receipt = Receipt.unscoped.create(**belongs, **deletion.receipt.model_dump())
    receipt.is_new = True
    surviving = {version.public_id: version.record_id for version in removed if version.record_id not in whole}
    tombstones = [
        DeletedVersion(**belongs, public_id=version_id, receipt=receipt, surviving_record=surviving.get(version_id))
        for version_id in deletion.versions
    ]
    # After a restore, the same version can be in the ledger twice: once from each history.
    DeletedVersion.unscoped.bulk_create(tombstones, ignore_conflicts=True)
    open_stages(receipt, deletion.stages, index_is_clear=not index_holds_any([version.pk for version in removed]))
    return receipt


def _any_source_remains(owner: Person, cited: Collection[Reference], *, held_here: bool) -> bool:
    remaining = {NOT_HELD, TurnState.AVAILABLE} if held_here else {NOT_HELD}
    return any(quote.state in remaining for quote in look_up(owner, list(cited)).values())
