"""A receipt as a signed document. It proves what this installation stated and when, not that the statement is true."""

from django.utils import timezone

from memoryportal.accounts.access_log import with_names
from memoryportal.accounts.identities import ever_known_as
from memoryportal.accounts.models import Person, Status
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import log_access
from memoryportal.answers.base import utc
from memoryportal.answers.receipts import Receipt
from memoryportal.audit.models import AccessEntry, Action
from memoryportal.core.signed_documents import public_key_of, signed
from memoryportal.deletion.models import DeletedVersion
from memoryportal.deletion.receipts import ReceiptView, find_receipt, show_receipt
from memoryportal.ledger.models import Entry
from memoryportal.signing.fingerprints import fingerprint
from memoryportal.staff.organisation_receipts import open_receipt

MOST_IDS = 10_000


def public_key() -> str:
    return public_key_of(_seed())


def sign_own(principal: Principal, receipt_id: str) -> str:
    receipt = find_receipt(principal, receipt_id)
    is_own, view = principal.is_about(receipt.person_id), show_receipt(principal, receipt)
    whose = receipt.person if is_own or view.erased_person else None
    log_access(principal, Action.RECEIPT_SIGNED, subject=whose, receipt=receipt.public_id)
    return _sign(principal, view, whose, subject=None, ids=_deleted_ids(principal, view, with_shared=is_own))


def sign_any(principal: Principal, receipt_id: str, *, subject: str | None = None) -> str:
    """An erased person's `subject` is put in if it fits the fingerprint that is left of it."""
    found = open_receipt(principal, receipt_id, Action.RECEIPT_SIGNED)
    view = found.receipt
    ids = _deleted_ids(principal, view, with_shared=False) if found.person else _ids_seen_by_colleagues(view)
    return _sign(principal, view, found.person, subject=subject, ids=ids)


def _deleted_ids(principal: Principal, view: ReceiptView, *, with_shared: bool) -> list[str]:
    deleted = DeletedVersion.objects.within(principal.organisation).filter(receipt__public_id=view.receipt_id)
    if not with_shared:  # A shared record's id beside a name would tell who wrote it.
        deleted = deleted.filter(receipt__had_shared=False)
    return list(deleted.order_by("pk").values_list("pk", flat=True)[: MOST_IDS + 1])


def _ids_seen_by_colleagues(view: ReceiptView) -> list[str]:
    """Not the earlier versions', whose number hints at the author. Entries of 0.2.0 and before do not say."""
    entry = Entry.objects.filter(public_id=view.receipt_id)
    return entry.values_list("facts__deletion__seen_by_colleagues", flat=True).first() or []


def _sign(
    principal: Principal, view: ReceiptView, person: Person | None, *, subject: str | None, ids: list[str]
) -> str:
    organisation = principal.organisation
    if person is None or not (subject and person in ever_known_as(organisation, subject)):
        subject = person.subject if person and person.status != Status.ERASED else None
    content = {
        "organisation": {"slug": organisation.slug, "name": organisation.name},
        "signed_at": utc(timezone.now()),
        "kind": view.kind,
        "person": person and person.public_id,
        "subject": subject,
        "ticket": _ticket_of(view),
        "deleted_ids": ids if 0 < len(ids) <= MOST_IDS else None,
        "receipt": Receipt.model_validate(view).model_dump(mode="json", exclude={"data_policy", "still_held"}),
    }
    return signed(content, _seed())


def _ticket_of(view: ReceiptView) -> str | None:
    if view.erased_person is None:
        return None
    rows = AccessEntry.objects.filter(subject=view.erased_person, details__receipt=view.receipt_id)
    return next((row.ticket for row in with_names(list(rows.filter(action=Action.DELETE_ALL))) if row.ticket), None)


def _seed() -> bytes:
    return fingerprint("receipt signing key", size=32)
