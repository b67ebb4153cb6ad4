"""A legal hold: while it lasts, nothing of the person's is deleted, by anyone."""

from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from memoryportal.accounts.identities import accounts_of
from memoryportal.accounts.impersonation import give_reason
from memoryportal.accounts.models import Person, Reason, Status
from memoryportal.accounts.people import erased, lock_membership, lock_person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import add_to_ledger, log_access
from memoryportal.audit.models import Action
from memoryportal.core.errors import OnHold
from memoryportal.core.ids import new_id
from memoryportal.ledger.models import EntryKind


def require_no_hold(locked: Person, **attempt: str | None) -> None:
    """`attempt` is what the log is to say of it."""
    if locked.holds:
        detail = "This person's data is under a legal hold, so nothing was deleted; an admin can release it."
        raise OnHold(detail, **attempt)


def held_people() -> QuerySet[Person]:
    return Person.objects.filter(held_since__isnull=False)


def holds_on(person: Person) -> QuerySet[Reason]:
    return Reason.objects.filter(pk__any=person.holds).order_by("ticket", "text")


@transaction.atomic
def place_hold(principal: Principal, person: Person, *, reason: str, ticket: str | None = None) -> bool:
    """On every account that is this human's. Each matter has a hold of its own; False if this one has it already."""
    principal.require(Ability.ADMINISTER)
    person = lock_membership(person)
    if person.status == Status.ERASED:
        raise erased()
    if holds_on(person).filter(text=reason, ticket=ticket or "").exists():
        return False
    given = give_reason(new_id("hld"), about=person, text=reason, ticket=ticket)
    for account in accounts_of(person).exclude(status=Status.ERASED):
        _change(principal, lock_person(account), given, is_held=True)
    return True


@transaction.atomic
def release_hold(principal: Principal, person: Person, *, hold_id: str | None = None, ticket: str | None = None) -> int:
    """The one with that id, those with that ticket, or else all. Returns how many."""
    principal.require(Ability.ADMINISTER)
    holds = holds_on(lock_membership(person))
    released = [each for each in holds if hold_id in (None, each.pk) and ticket in (None, each.ticket)]
    for hold in released:
        for account in accounts_of(person).filter(holds__contains=[hold.pk]):
            _change(principal, lock_person(account), hold, is_held=False)
    return len(released)


def set_hold(locked: Person, hold_id: str, *, is_held: bool, at: datetime) -> None:
    holds = [each for each in locked.holds if each != hold_id] + [hold_id] * is_held
    Person.objects.filter(pk=locked.pk).update(holds=holds, held_since=(locked.held_since or at) if holds else None)


def _change(principal: Principal, locked: Person, hold: Reason, *, is_held: bool) -> None:
    """The row names the hold in its details and not as its reason, so the person sees the act and not why."""
    set_hold(locked, hold.pk, is_held=is_held, at=timezone.now())
    log_access(principal, Action.HOLD if is_held else Action.HOLD_RELEASED, subject=locked, hold=hold.pk)
    facts = {"hold_id": hold.pk, "ticket": hold.ticket, "actor": principal.actor_id, "via": principal.via}
    add_to_ledger(EntryKind.HOLD if is_held else EntryKind.HOLD_RELEASED, locked, entry_id=None, **facts)
