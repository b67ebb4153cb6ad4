"""Carries out a plan, and after a restore does the same again from the ledger."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.utils import timezone
from pydantic_core import to_jsonable_python

from memoryportal.accounts.holds import require_no_hold
from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import add_to_ledger, log_access
from memoryportal.audit.models import Action
from memoryportal.conversations.models import TurnState
from memoryportal.conversations.tombstones import (
    remove_conversations,
    remove_every_conversation,
    remove_imported_turns,
    remove_turns,
)
from memoryportal.core.ids import new_id
from memoryportal.core.records import Scope
from memoryportal.core.retained import in_order
from memoryportal.db.calls import send_sql
from memoryportal.deletion.models import DeletionKind, Receipt, Stage
from memoryportal.deletion.of_imports import undoing
from memoryportal.deletion.plan import Going, Plan, Target, load, records_of
from memoryportal.deletion.signals import rows_removed
from memoryportal.deletion.stages import start
from memoryportal.deletion.stores.kind import Removed
from memoryportal.deletion.stores.registry import KINDS
from memoryportal.ledger.models import EntryKind
from memoryportal.memories.guard import raise_guards
from memoryportal.memories.idempotency import drop_keys_marked, namespace_mark
from memoryportal.memories.models import Version
from memoryportal.memories.origins import remove_imported_assertions
from memoryportal.memories.removing import remove_versions
from memoryportal.memories.returning import bring_back, close_gaps, successors_in_backup
from memoryportal.memories.search_index import drawing_on, reindex

Deletion = dict[str, Any]  # As the ledger holds it: ids and counts, in JSON.

_OF_A_STAGE = ("store", "kind", "status", "basis", "date", "finished_at", "job_id", "due_at")


def carry_out(principal: Principal, plan: Plan) -> Receipt:
    """Call it in the transaction in which the plan was made."""
    require_no_hold(plan.owner, what=plan.target.kind)
    deletion = _for_the_ledger(principal, plan)
    removed = remove_rows(plan.owner, plan.target, plan.versions, deletion, plan.at)
    add_to_ledger(EntryKind.DELETION, plan.owner, entry_id=deletion["receipt"]["public_id"], deletion=deletion)
    return issue_receipt(removed, plan.versions, deletion, plan.at)


def carry_out_again(owner: Person, deletion: Deletion, at: datetime) -> None:
    own = Version.objects.of(owner)
    target = Target(
        DeletionKind(deletion["receipt"]["way"]),
        records=records_of(own.filter(record__public_id__any=deletion["records"])),
        versions=list(own.filter(public_id__any=deletion["versions"]).values_list("pk", flat=True)),
        conversations=deletion["conversations"],
        import_id=deletion["import_id"],
    )
    if target.import_id:
        target = undoing(owner, target.import_id, at, as_receipted=target)
    else:
        guards = set(map(bytes.fromhex, deletion["guards"]))
        target = target.with_successors(successors_in_backup(owner, target.versions, timezone.now(), guards=guards))
    versions = load(owner, target).versions
    removed = remove_rows(owner, target, versions, deletion, at)
    issue_receipt(removed, versions, deletion, timezone.now())


def carry_out_the_rest(owner: Person, target: Target, *, receipt_id: str, at: datetime) -> None:
    """After a replay, for what only the backup held. The receipt that was replayed covers it."""
    deletion = {"receipt": {"public_id": receipt_id}, "guards": [], "turns": []}
    remove_rows(owner, target, load(owner, target).versions, deletion, at)


def log_deletion(principal: Principal, receipt: Receipt, *, replayed: bool = False, **about: Any) -> None:
    action, details = as_logged(receipt)
    log_access(principal, action, records=0 if replayed else receipt.primary_deleted, **details, **about)


def as_logged(receipt: Receipt) -> tuple[Action, dict[str, Any]]:
    wipes = receipt.kind in (DeletionKind.EVERYTHING, DeletionKind.ERASURE)
    what = "colleagues_record" if receipt.is_moderation else receipt.kind
    return Action.DELETE_ALL if wipes else Action.DELETE, {"what": what, "receipt": receipt.public_id}


def remove_rows(owner: Person, target: Target, versions: Sequence[Going], deletion: Deletion, at: datetime) -> Removed:
    receipt_id = deletion["receipt"]["public_id"]
    state = TurnState.EXPIRED if target.kind == DeletionKind.EXPIRY else TurnState.DELETED
    raise_guards(owner, list(map(bytes.fromhex, deletion["guards"])), since=at)
    remove_turns(owner, list(map(tuple, deletion["turns"])), state=state, receipt_id=receipt_id, now=at)
    remove_conversations(owner, target.conversations, receipt_id=receipt_id, now=at)
    if target.import_id:
        close_gaps(owner, [each.key for each in versions if not each.is_whole])
    if versions:
        remove_versions(
            [each.key for each in versions], records={each.record_key for each in versions if each.is_whole}
        )
    bring_back(owner, target.returning, at)
    talks = set(target.conversations)
    if target.import_id:
        talks.update(imported := remove_imported_turns(owner, target.import_id))
        remove_imported_assertions(
            owner,
            target.import_id,
            imported,
            standing_in=target.standing_in,
            unpinned=target.unpinned,
            unconfirmed=target.unconfirmed,
        )
    if target.takes_every_conversation:
        remove_every_conversation(owner)
    drawing = drawing_on(owner, [name for name, _ in deletion["turns"]], [turn for _, turn in deletion["turns"]])
    drawing |= drawing_on(owner, talks)
    reindex(owner, drawing)
    if mark := deletion.get("namespace_mark"):  # Entries of 0.2.0 and before have none.
        drop_keys_marked(owner, bytes.fromhex(mark))
    rows_removed.send(None, owner=owner, target=target)
    return Removed(owner, [each.key for each in versions], drawing)


def issue_receipt(removed: Removed, versions: Sequence[Going], deletion: Deletion, now: datetime) -> Receipt:
    """What it returns has no key, since its row may still be waiting to be sent; go by its public id."""
    owner = removed.owner
    fields = {"organisation_id": owner.organisation_id, "person_id": owner.pk, **deletion["receipt"]}
    fields["kind"] = fields.pop("way")
    receipt = Receipt(**fields | {"requested_at": datetime.fromisoformat(fields["requested_at"])})
    receipt.person, receipt.opened = owner, []
    for planned in deletion["stages"]:
        by = planned.get("aged_out_by")
        stage = Stage(store=planned["store"], kind=planned["kind"], date=by and datetime.fromisoformat(by).date())
        KINDS[stage.kind].begin(stage, removed, now)
        receipt.opened.append(stage)
    stages = [{name: getattr(stage, name) for name in _OF_A_STAGE} for stage in receipt.opened]
    survivors = dict.fromkeys(deletion["versions"]) | {
        each.id: each.record_key for each in versions if not each.is_whole
    }
    send_sql("deletion_save_receipt", fields, stages, survivors)
    for stage in receipt.opened:
        start(stage, now)
    return receipt


def _for_the_ledger(principal: Principal, plan: Plan) -> Deletion:
    target, ids = plan.target, [version.id for version in plan.versions]
    lasting_ids = [version.record_id for version in plan.records]
    in_whole = set(target.conversations)
    for_other_stores = {
        "record_ids": sorted({*ids, *lasting_ids}),
        "external_ids": sorted({id_ for version in plan.versions for id_ in version.external_ids}),
        "conversation_ids": sorted(in_whole),
        "turns": sorted(place for place in {*plan.turns, *plan.held_turns} if place[0] not in in_whole),
    }
    receipt = {
        "public_id": new_id("del"),
        "way": target.kind,  # The ledger's name for it.
        "requested_at": plan.at,
        "requested_by": principal.actor_id,
        "via": principal.via,
        "is_moderation": not (target.kind == DeletionKind.ERASURE or principal.is_about(plan.owner.pk)),
        "primary_deleted": len(plan.records),
        "versions_deleted": plan.other_versions,
        "turns_deleted": len(plan.held_turns),
        "conversations_deleted": plan.conversations_going,
        "uploads_deleted": target.uploads,
        "memories_kept": target.memories_kept,
        "retained": in_order(plan.retained),
        "places": vars(plan.places),
        "had_shared": any(version.scope == Scope.ORG for version in plan.versions),
        **{name: listed if plan.stores_told else [] for name, listed in for_other_stores.items()},
    }
    deletion: Deletion = to_jsonable_python(
        {
            "records": lasting_ids,
            "versions": ids,
            "seen_by_colleagues": [version.id for version in plan.records if version.scope == Scope.ORG],
            "turns": plan.turns,
            "conversations": sorted(target.conversations),
            "import_id": target.import_id,
            "namespace_mark": target.namespace and namespace_mark(plan.owner, target.namespace).hex(),
            "guards": [guard.hex() for guard in plan.guards],
            "stages": [stage._asdict() for stage in plan.stages],
            "receipt": receipt,
        }
    )
    return deletion
