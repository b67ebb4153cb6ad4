"""Erases a person: what is left is an id, a fingerprint of their subject, and trails that hold no text."""

from collections.abc import Collection
from typing import Literal

from django.db.models import Q
from django.utils import timezone
from pydantic import Field

from memoryportal.accounts.holds import require_no_hold
from memoryportal.accounts.identities import accounts_of, keep_external_id
from memoryportal.accounts.models import Credential, Impersonation, Person, Reason, Role, Status
from memoryportal.accounts.people import find_person, lock_membership
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import add_to_ledger
from memoryportal.core.errors import Forbidden, NotFound
from memoryportal.core.limits import Explanation, Input, Label, checked_ticket
from memoryportal.deletion.carrying_out import carry_out, log_deletion
from memoryportal.deletion.erased_subjects import forget_erased_subjects
from memoryportal.deletion.models import DeletionKind, Exposure, Receipt
from memoryportal.deletion.plan import Target, make_plan, records_of
from memoryportal.deletion.receipts import ReceiptView, show_receipt
from memoryportal.deletion.stages import try_caches
from memoryportal.departures.access import begin_departure
from memoryportal.departures.models import Case
from memoryportal.departures.shared_records import may_be_kept, shared_by
from memoryportal.ledger.models import EntryKind
from memoryportal.memories.authorless import disown
from memoryportal.memories.lookup import sources_of
from memoryportal.memories.models import Guard, IdempotencyKey, Version
from memoryportal.metering.attempts import operation
from memoryportal.operations.models import Event, Operation
from memoryportal.transfer.leftovers import with_uploads_counted


class ErasureRequest(Input):
    subject: Label
    shared: Literal["keep", "delete"]
    reason: Explanation
    ticket: Label | None = Field(None, description="Unlike the reason, it outlasts the erasure. Put no name in it.")


def erase_subject(principal: Principal, request: ErasureRequest) -> ReceiptView:
    """A whole departure in one step. Asking again answers the same receipt."""
    principal.require(Ability.ERASE)
    found = find_person(principal.organisation, request.subject)
    if found is None:
        raise NotFound("subject: there is no such person here; check the spelling.")
    with operation(principal, Operation.DELETE, about=found) as attempt:
        person = lock_membership(found)
        if accounts_of(person).exclude(role=Role.MEMBER).exists() and not principal.can(Ability.ADMINISTER):
            raise Forbidden("subject: a key may erase members only; ask an admin.")
        receipt = Receipt.objects.of(person).filter(kind=DeletionKind.ERASURE).first()
        attempt.replayed = receipt is not None
        if receipt is None:
            require_no_hold(person, what=DeletionKind.ERASURE, ticket=request.ticket)
            case = begin_departure(principal, person, reason=request.reason, ticket=request.ticket)
            keep_ticket(case, request.ticket)
            shared = shared_by(person).values_list("public_id", flat=True)
            receipt = erase(principal, person, case, keep=list(shared) if request.shared == "keep" else [])
    return show_receipt(principal, try_caches(receipt))


def keep_ticket(case: Case, ticket: str | None) -> None:
    """A case that the directory opened has none until now."""
    if checked_ticket(ticket):
        case.reason.ticket = str(ticket)
        case.reason.save(update_fields=["ticket"])


def erase(principal: Principal, person: Person, case: Case, *, keep: Collection[str]) -> Receipt:
    """The caller holds the membership lock. `keep` names the shared versions that stay, without their author."""
    target, kept = split_records(person, keep)
    receipt = carry_out(principal, make_plan(person, target))
    add_to_ledger(EntryKind.ERASURE, person, kept=sorted(keep), receipt_id=receipt.public_id, ticket=case.reason.ticket)
    log_deletion(principal, receipt, subject=person, reason_id=case.pk)
    clear_account(person, kept=kept, receipt_id=receipt.public_id)
    return receipt


def split_records(person: Person, keep: Collection[str]) -> tuple[Target, list[int]]:
    """What goes, and the keys of the versions that stay."""
    versions = Version.objects.of(person)
    # Not only the live ones: a replay comes later than the decision, and must keep what that kept.
    kept = may_be_kept(person).filter(public_id__any=keep)
    cited = sources_of(person).filter(version__in=kept).values_list("cited_conversation", flat=True)
    target = Target(
        DeletionKind.ERASURE,
        records=records_of(versions.exclude(record__in=kept.values("record"))),
        versions=list(versions.filter(is_current=False, record__in=kept.values("record")).values_list("pk", flat=True)),
        kept=records_of(kept),
        cited_earlier=set(map(str, cited)),
    )
    return with_uploads_counted(person, target), list(kept.values_list("pk", flat=True))


def clear_account(person: Person, *, kept: Collection[int], receipt_id: str) -> None:
    """What is left once the erasure's plan has been carried out."""
    now = timezone.now()
    disown(person, kept)
    for model in (Guard, IdempotencyKey, Exposure):
        model.objects.of(person).delete()
    Receipt.objects.of(person).update(places=None)
    Credential.objects.filter(person=person).delete()
    Impersonation.objects.filter(subject=person, ended_at=None).update(ended_at=now)
    reasons = Reason.objects.filter(subject=person)
    reasons.update(text="")
    reasons.filter(Q(pk__startswith="vis_") | Q(pk__startswith="inv_")).update(ticket="")  # The others are the proof.
    Event.objects.filter(person=person.public_id).update(namespace=None)
    Case.objects.filter(person=person, closed_at=None).update(closed_at=now, receipt_id=receipt_id)
    keep_external_id(person)
    texts = ("name", "email", "pending_email", "password", "time_zone", "scim_user_name", "scim_external_id")
    blank = {**dict.fromkeys(texts, ""), "scim_profile": None, "email_signs_in": False, "email_unverified": False}
    Person.objects.filter(pk=person.pk).update(status=Status.ERASED, role=Role.MEMBER, **blank)
    forget_erased_subjects()
