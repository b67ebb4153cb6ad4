"""What a receipt says. Its status is worked out each time it is shown, from its stages and today's date."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from enum import StrEnum

from django.db.models import Q, QuerySet
from django.utils import timezone

from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_access, log_if_staff
from memoryportal.audit.models import Action
from memoryportal.core.errors import no_such_receipt
from memoryportal.core.ids import is_id
from memoryportal.core.retained import Places, Retained, StillHeld, retained_now
from memoryportal.db.paging import Page, newest_first
from memoryportal.deletion.models import DeletionKind, Receipt, Stage, StageStatus
from memoryportal.deletion.remains import guards_of, still_held
from memoryportal.deletion.stages import retry_failed
from memoryportal.ledger.entries import not_yet_copied

_UNDATED = {Retained.BACKUPS, Retained.ROWS_WITHOUT_ID, Retained.DATABASE_FILES, Retained.WRITE_AHEAD_LOG}
_PROVENANCE = {Retained.SOURCE_CONVERSATION, Retained.ROWS_WITHOUT_ID, Retained.SAME_WORDING}
FOR_OTHER_STORES = ("record_ids", "external_ids", "conversation_ids", "turns")


class Progress(StrEnum):
    NEEDS_ATTENTION = "needs_attention"
    IN_PROGRESS = "in_progress"
    AGEING_OUT = "ageing_out"
    COMPLETE = "complete"


@dataclass(frozen=True)
class ReceiptView:
    receipt_id: str
    kind: str
    requested_at: datetime
    requested_by: str | None
    via: str | None
    primary_deleted: int
    versions_deleted: int
    turns_deleted: int
    conversations_deleted: int
    uploads_deleted: int
    memories_kept: int | None
    in_ledger: bool
    status: Progress
    gone_everywhere_by: date | None
    derived: list[Stage]
    retained: list[str]
    still_held: StillHeld | None  # None if the receipt kept no places, or they are not this reader's to know.
    erased_person: str | None
    written: list[datetime]  # When the oldest and the newest of what went was written. For its owner alone.

    @property
    def failing(self) -> list[Stage]:
        return [stage for stage in self.derived if stage.status == StageStatus.QUEUED and stage.failing_since]

    @property
    def words_remain(self) -> bool:
        """We know of a place here where the same words, or the rare ones among them, still stand."""
        return Retained.SAME_WORDING in self.retained or bool(
            self.still_held and (self.still_held.turns or self.still_held.titles or self.still_held.versions)
        )


def has_passed(declared: date) -> bool:
    return declared <= timezone.now().date()


def readable_receipts(principal: Principal) -> QuerySet[Receipt]:
    person = principal.person
    principal.require(Ability.READ)
    readable = Q(person=person)
    if principal.can(Ability.DELETE_SHARED):
        readable |= Q(is_moderation=True)
    if principal.can(Ability.ADMINISTER):
        readable |= Q(kind=DeletionKind.ERASURE)
    return Receipt.objects.within(principal.organisation).filter(readable).defer(*FOR_OTHER_STORES)


def get_receipt(principal: Principal, receipt_id: str) -> ReceiptView:
    receipt = find_receipt(principal, receipt_id)
    log_if_staff(principal)
    if receipt.kind == DeletionKind.ERASURE:
        log_access(principal, Action.RECEIPTS, subject=receipt.person, receipt=receipt.public_id)
    return show_receipt(principal, receipt)


def retry_receipt(principal: Principal, receipt_id: str) -> ReceiptView:
    receipt = find_receipt(principal, receipt_id)
    principal.require(Ability.DELETE)
    if principal.impersonation or not principal.is_about(receipt.person_id):
        log_access(principal, Action.RETRY, receipt=receipt.public_id)
    retry_failed(receipt.stages.all())
    return show_receipt(principal, receipt)


def list_receipts(principal: Principal, *, cursor: str | None = None, limit: int = 50) -> Page[ReceiptView]:
    receipts = readable_receipts(principal).prefetch_related("stages")
    page = newest_first(receipts, by=("requested_at", "public_id"), cursor=cursor, limit=limit)
    log_if_staff(principal)
    return Page(show_receipts(principal, page.items), page.next_cursor)


def show_receipt(principal: Principal, receipt: Receipt) -> ReceiptView:
    return show_receipts(principal, [receipt])[0]


def show_receipts(principal: Principal, receipts: Sequence[Receipt]) -> list[ReceiptView]:
    fetched = [receipt.public_id for receipt in receipts if not receipt.opened]
    in_ledger = set(fetched) - not_yet_copied(fetched) if fetched else set()
    own = {
        each.public_id: Places.from_json(each.places)
        for each in receipts
        if each.places and principal.is_about(each.person_id)
    }
    held = dict(zip(own, still_held(principal.person, list(own.values())) if own else [], strict=True))
    guarding = (each for each in receipts if not each.opened and Retained.RELEARN_GUARD in each.retained)
    own_ids = [each.public_id for each in guarding if principal.is_about(each.person_id)]
    raised, guards = guards_of(principal.person, own_ids) if own_ids else ({}, set())

    def view(receipt: Receipt) -> ReceiptView:
        id_ = receipt.public_id
        retained = retained_now(receipt.retained, held.get(id_), raised=raised.get(id_, ()), guards=guards)
        return _view(principal, receipt, held.get(id_), retained, in_ledger=id_ in in_ledger)

    return list(map(view, receipts))


def find_receipt(principal: Principal, receipt_id: str) -> Receipt:
    receipts = readable_receipts(principal)
    receipt = receipts.filter(public_id=receipt_id).first() if is_id(receipt_id) else None
    if receipt is None:
        raise no_such_receipt()
    return receipt


def _view(
    principal: Principal, receipt: Receipt, held: StillHeld | None, retained: list[str], *, in_ledger: bool
) -> ReceiptView:
    stages = receipt.opened or list(receipt.stages.all())
    status = _progress(stages, in_ledger=in_ledger)
    view = ReceiptView(
        receipt_id=receipt.public_id,
        kind=receipt.kind,
        requested_at=receipt.requested_at,
        requested_by=receipt.requested_by,
        via=receipt.via,
        primary_deleted=receipt.primary_deleted,
        versions_deleted=receipt.versions_deleted,
        turns_deleted=receipt.turns_deleted,
        conversations_deleted=receipt.conversations_deleted,
        uploads_deleted=receipt.uploads_deleted or 0,
        memories_kept=receipt.memories_kept,
        in_ledger=in_ledger,
        status=status,
        gone_everywhere_by=_gone_by(stages, status, receipt.retained),
        derived=stages,
        retained=retained,
        # Staff see only cited turns, so they are not told which others hold the words.
        still_held=replace(held, turns=[], titles=[]) if held and principal.impersonation else held,
        erased_person=receipt.person.public_id if receipt.kind == DeletionKind.ERASURE else None,
        written=list(map(datetime.fromisoformat, receipt.places.get("written", ()))) if held and receipt.places else [],
    )
    return view if view.erased_person or principal.is_about(receipt.person_id) else _without_provenance(view)


def _progress(stages: list[Stage], *, in_ledger: bool) -> Progress:
    statuses = {stage.status for stage in stages}
    if StageStatus.FAILED in statuses:
        return Progress.NEEDS_ATTENTION
    if StageStatus.QUEUED in statuses or not in_ledger:
        return Progress.IN_PROGRESS
    if any(stage.date and not has_passed(stage.date) for stage in stages):
        return Progress.AGEING_OUT
    return Progress.COMPLETE


def _gone_by(stages: list[Stage], status: Progress, retained: list[str]) -> date | None:
    """The last date on any stage. It is None when a stage has failed, or a copy remains that has no date."""
    if status == Progress.NEEDS_ATTENTION or _UNDATED.intersection(retained):
        return None
    dates = [stage.date for stage in stages if stage.date]
    if not dates and status != Progress.COMPLETE:
        return None
    dates += [stage.finished_at.date() for stage in stages if stage.finished_at]
    if any(stage.status == StageStatus.QUEUED for stage in stages) and has_passed(max(dates)):
        return None  # The declared dates have passed, and something is still waiting.
    return max(dates)


def _without_provenance(view: ReceiptView) -> ReceiptView:
    """An admin's copy. How many versions a record had, and whether it cited a conversation, hint at its author."""
    retained = [what for what in view.retained if what not in _PROVENANCE]
    for stage in view.derived:
        stage.removed = None
    return replace(view, versions_deleted=0, retained=retained)
