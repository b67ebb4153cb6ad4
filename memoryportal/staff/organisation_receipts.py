"""Every receipt of an organisation, for its admins and auditors."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, time

from django.db.models import QuerySet

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.core.errors import no_such_receipt
from memoryportal.core.ids import ids_in, is_id
from memoryportal.core.limits import Input, Search
from memoryportal.core.retained import StillHeld
from memoryportal.db.paging import Page, newest_first
from memoryportal.deletion.models import Receipt
from memoryportal.deletion.receipts import FOR_OTHER_STORES, ReceiptView, show_receipt, show_receipts
from memoryportal.staff.console import ids_of_whoever
from memoryportal.staff.organisation_log import Day


class ReceiptFilter(Input):
    person: Search | None = None  # Or a receipt's id.
    since: Day | None = None
    until: Day | None = None


@dataclass(frozen=True)
class Found:
    receipt: ReceiptView
    person: Person | None  # None where naming them would tell who wrote a shared record.


def search_receipts(
    principal: Principal, wanted: ReceiptFilter, *, cursor: str | None = None, limit: int = 50
) -> Page[Found]:
    receipts = _receipts(principal).prefetch_related("stages")
    if pasted := ids_in(wanted.person or "", "del"):
        receipts = receipts.filter(public_id__any=pasted)
    elif wanted.person:
        receipts = receipts.filter(person__public_id__any=ids_of_whoever(principal, wanted.person), is_moderation=False)
    if wanted.since:
        receipts = receipts.filter(requested_at__gte=datetime.combine(wanted.since, time.min, UTC))
    if wanted.until:
        receipts = receipts.filter(requested_at__lte=datetime.combine(wanted.until, time.max, UTC))
    page = newest_first(receipts, by=("requested_at", "public_id"), cursor=cursor, limit=limit)
    owners = {_whose(each) for each in page.items}
    about = owners.pop() if wanted.person and len(owners) == 1 else None
    log_access(principal.about_nobody(), Action.RECEIPTS, subject=about, found=len(page.items))
    views = show_receipts(principal.about_nobody(), page.items)
    return Page([Found(view, _whose(each)) for view, each in zip(views, page.items, strict=True)], page.next_cursor)


def open_receipt(principal: Principal, receipt_id: str, action: Action = Action.RECEIPTS) -> Found:
    receipts = _receipts(principal)
    receipt = receipts.filter(public_id=receipt_id).first() if is_id(receipt_id) else None
    if receipt is None:
        raise no_such_receipt()
    log_access(principal.about_nobody(), action, subject=_whose(receipt), receipt=receipt.public_id)
    if person := _whose(receipt):
        return Found(_without_places(show_receipt(Principal.operator(person), receipt)), person)
    return Found(show_receipt(principal.about_nobody(), receipt), None)


def _without_places(own_copy: ReceiptView) -> ReceiptView:
    """An auditor reads what went and what is retained, as the person does, but not where."""
    return replace(own_copy, still_held=own_copy.still_held and StillHeld(own_copy.still_held.searched), written=[])


def _receipts(principal: Principal) -> QuerySet[Receipt]:
    principal.require(Ability.AUDIT)
    return Receipt.objects.within(principal.organisation).select_related("person").defer(*FOR_OTHER_STORES)


def _whose(receipt: Receipt) -> Person | None:
    return None if receipt.is_moderation else receipt.person
