"""A legal hold: while it lasts, nothing of the person's is deleted, by anyone."""

from django.db import transaction
from django.db.models import QuerySet

from memoryportal.accounts.hold_changes import change_hold
from memoryportal.accounts.hold_changes import set_hold as set_hold
from memoryportal.accounts.identities import accounts_of
from memoryportal.accounts.impersonation import give_reason
from memoryportal.accounts.models import Organisation, Person, Reason, Status
from memoryportal.accounts.people import erased, lock_membership
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.core.errors import OnHold
from memoryportal.core.ids import new_id


def why_nothing_may_go(person: Person, **attempt: str | None) -> OnHold | None:
    """`attempt` is what the log is to say of it."""
    detail = "This person's data is under a legal hold, so nothing was deleted; an admin can release it."
    return OnHold(detail, **attempt) if person.is_held else None


def require_no_hold(locked: Person, **attempt: str | None) -> None:
    if refusal := why_nothing_may_go(locked, **attempt):
        raise refusal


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
    change_hold(accounts_of(person), given, is_held=True, by=principal)
    return True


@transaction.atomic
def release_hold(principal: Principal, person: Person, *, hold_id: str | None = None, ticket: str | None = None) -> int:
    """Returns how many."""
    principal.require(Ability.ADMINISTER)
    released = holds_named(lock_membership(person), hold_id=hold_id, ticket=ticket)
    for hold in released:
        change_hold(accounts_of(person), hold, is_held=False, by=principal)
    if released:  # What fell unused meanwhile does not wait for the next day's pruning.
        Organisation.objects.filter(pk=person.organisation_id).update(pruned_on=None)
    return len(released)


def holds_named(person: Person, *, hold_id: str | None = None, ticket: str | None = None) -> list[Reason]:
    """The one with that id, those with that ticket, or else all."""
    return [each for each in holds_on(person) if hold_id in (None, each.pk) and ticket in (None, each.ticket)]
