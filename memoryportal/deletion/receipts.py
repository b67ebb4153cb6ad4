"""What a receipt says. Its status is worked out each time it is shown, from its stages and today's date."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from enum import StrEnum

from django.db.models import Q, QuerySet
from django.utils import timezone

from memoryportal.accounts.principal import Ability, Principal
from memoryportal.deletion.models import Receipt, Retained, Stage, StageStatus
from memoryportal.errors import NotFound
from memoryportal.ids import is_id
from memoryportal.paging import Page, newest_first


class Progress(StrEnum):
    NEEDS_ATTENTION = "needs_attention"
    IN_PROGRESS = "in_progress"
    AGEING_OUT = "ageing_out"
    COMPLETE = "complete"


@dataclass(frozen=True)
class ReceiptView:
    receipt_id: str
    way: str
    requested_at: datetime
    requested_by: str | None
    primary_deleted: int
    versions_deleted: int
    turns_deleted: int
    conversations_deleted: int
    memories_kept: int | None
    status: Progress
    gone_everywhere_by: date | None
    derived: list[Stage]
    retained: list[str]


def readable_receipts(principal: Principal) -> QuerySet[Receipt]:
    person = principal.person
    principal.require(Ability.READ)
    readable = Q(person=person)
    if principal.can(Ability.DELETE_SHARED):
        readable |= Q(is_moderation=True, requested_by=person.public_id)
    return Receipt.unscoped.filter(readable)


def get_receipt(principal: Principal, receipt_id: str) -> ReceiptView:
    receipts = readable_receipts(principal)
    receipt = receipts.filter(public_id=receipt_id).first() if is_id(receipt_id) else None
    if receipt is None:
        raise NotFound("There is no such receipt; check the id.")
    return show_receipt(principal, receipt)


def list_receipts(principal: Principal, *, cursor: str | None = None, limit: int = 50) -> Page[ReceiptView]:
    receipts = readable_receipts(principal).prefetch_related("stages")
    page = newest_first(receipts, by=("requested_at", "public_id"), cursor=cursor, limit=limit)
    return Page([show_receipt(principal, receipt) for receipt in page.items], page.next_cursor)


def show_receipt(principal: Principal, receipt: Receipt) -> ReceiptView:
    stages = list(receipt.stages.all())
    status = _progress(stages)
    view = ReceiptView(
        receipt_id=receipt.public_id,
        way=receipt.way,
        requested_at=receipt.requested_at,
        requested_by=receipt.requested_by,
        primary_deleted=receipt.primary_deleted,
        versions_deleted=receipt.versions_deleted,
        turns_deleted=receipt.turns_deleted,
        conversations_deleted=receipt.conversations_deleted,
        memories_kept=receipt.memories_kept,
        status=status,
        gone_everywhere_by=_gone_by(stages, status),
        derived=stages,
        retained=receipt.retained,
    )
    return view if receipt.person_id == principal.person.pk else _without_provenance(view)


def _progress(stages: list[Stage]) -> Progress:
    statuses = {stage.status for stage in stages}
    if StageStatus.FAILED in statuses:
        return Progress.NEEDS_ATTENTION
    if StageStatus.QUEUED in statuses:
        return Progress.IN_PROGRESS
    if any(stage.date and stage.date > timezone.now().date() for stage in stages):
        return Progress.AGEING_OUT
    return Progress.COMPLETE


def _gone_by(stages: list[Stage], status: Progress) -> date | None:
    if status == Progress.NEEDS_ATTENTION:
        return None
    return max((stage.date for stage in stages if stage.date), default=None)


def _without_provenance(view: ReceiptView) -> ReceiptView:
    """An admin's copy. How many versions a record had, and whether it cited a conversation, hint at its author."""
    retained = [what for what in view.retained if what != Retained.SOURCE_CONVERSATION]
    return replace(view, versions_deleted=0, retained=retained)
