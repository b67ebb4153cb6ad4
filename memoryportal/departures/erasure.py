"""Erases a person: what is left is an id, a fingerprint of their subject, and trails that hold no text."""

from collections.abc import Collection
from typing import Literal

from django.utils import timezone

from memoryportal.accounts.models import Credential, Impersonation, Person, Reason, Role, Status
from memoryportal.accounts.people import find_person, lock_membership
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import add_to_ledger, log_access
from memoryportal.audit.models import Action
from memoryportal.conversations.models import Conversation, Turn
from memoryportal.core.errors import Forbidden, NotFound
from memoryportal.core.limits import Explanation, Input, Label
from memoryportal.deletion.carrying_out import carry_out
from memoryportal.deletion.erased_subjects import forget_erased_subjects
from memoryportal.deletion.models import DeletionKind, Exposure, Receipt
from memoryportal.deletion.of_records import records_of
from memoryportal.deletion.plan import Target, make_plan
from memoryportal.deletion.receipts import ReceiptView, show_receipt
from memoryportal.deletion.stages import try_caches
from memoryportal.departures.access import end_access
from memoryportal.departures.models import Case
from memoryportal.learning.models import Learning
from memoryportal.ledger.models import EntryKind
from memoryportal.memories.authorless import disown
from memoryportal.memories.models import Guard, IdempotencyKey, Scope, Version, live
from memoryportal.metering.attempts import operation
from memoryportal.operations.models import Event, Operation
from memoryportal.review.overview import forget_reviews
from memoryportal.transfer.models import ImportedRow, Upload
from memoryportal.transfer.uploads import discard


class ErasureRequest(Input):
    subject: Label
    shared: Literal["keep", "delete"]
    reason: Explanation


def erase_subject(principal: Principal, request: ErasureRequest) -> ReceiptView:
    """A whole departure in one step. Asking again answers the same receipt."""
    principal.require(Ability.ERASE)
    found = find_person(principal.organisation, request.subject)
    if found is None:
        raise NotFound("subject: there is no such person here; check the spelling.")
    with operation(principal, Operation.DELETE, about=found) as attempt:
        person = lock_membership(found)
        if person.role != Role.MEMBER and not principal.can(Ability.ADMINISTER):
            raise Forbidden("subject: a key may erase members only; ask an admin.")
        receipt = Receipt.objects.of(person).filter(kind=DeletionKind.ERASURE).first()
        attempt.replayed = receipt is not None
        if receipt is None:
            case = end_access(person, reason=request.reason, opened_by=principal.actor_id)
            shared = Version.objects.of(person).filter(live(), scope=Scope.ORG).values_list("public_id", flat=True)
            receipt = erase(principal, person, case, keep=list(shared) if request.shared == "keep" else [])
    return show_receipt(principal, try_caches(receipt))


def erase(principal: Principal, person: Person, case: Case, *, keep: Collection[str]) -> Receipt:
    """The caller holds the membership lock. `keep` names the shared versions that stay, without their author."""
    target, kept = split_records(person, keep)
    receipt = carry_out(principal, make_plan(person, target))
    add_to_ledger(EntryKind.ERASURE, person, kept=sorted(keep), receipt_id=receipt.public_id)
    log_access(principal, Action.DELETE_ALL, records=receipt.primary_deleted, subject=person, reason_id=case.pk)
    clear_account(person, kept=kept, receipt_id=receipt.public_id)
    return receipt


def split_records(person: Person, keep: Collection[str]) -> tuple[Target, list[int]]:
    """What goes, and the keys of the versions that stay."""
    versions = Version.objects.of(person)
    kept = versions.filter(is_current=True, scope=Scope.ORG, public_id__any=keep)
    target = Target(
        DeletionKind.ERASURE,
        records=records_of(versions.exclude(record__in=kept.values("record"))),
        versions=list(versions.filter(is_current=False, record__in=kept.values("record")).values_list("pk", flat=True)),
        memories_kept=kept.count(),
    )
    return target, list(kept.values_list("pk", flat=True))


def clear_account(person: Person, *, kept: Collection[int], receipt_id: str) -> None:
    """Everything but the records, which have gone by now. Even conversations' ids go, as the account stays shut."""
    now = timezone.now()
    disown(person, kept)
    Turn.objects.of(person).filter(conversation__person=person).delete()
    for model in (Conversation, Guard, IdempotencyKey, ImportedRow, Learning, Exposure):
        model.objects.of(person).delete()
    discard(Upload.objects.of(person))
    forget_reviews(person)
    Receipt.objects.of(person).update(places=None)
    Credential.objects.filter(person=person).delete()
    Impersonation.objects.filter(subject=person, ended_at=None).update(ended_at=now)
    Reason.objects.filter(subject=person).update(text="", ticket="")
    Event.objects.filter(person=person.public_id).update(namespace=None)
    Case.objects.filter(person=person, closed_at=None).update(closed_at=now, receipt_id=receipt_id)
    blank = dict.fromkeys(("name", "email", "password", "time_zone", "scim_user_name", "scim_external_id"), "")
    Person.objects.filter(pk=person.pk).update(status=Status.ERASED, role=Role.MEMBER, email_signs_in=False, **blank)
    forget_erased_subjects()
