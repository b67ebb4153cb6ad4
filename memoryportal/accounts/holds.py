"""A legal hold: while it lasts, nothing of the person's is deleted, by anyone."""

from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from memoryportal.accounts.impersonation import give_reason
from memoryportal.accounts.models import Person, Status
from memoryportal.accounts.people import erased, lock_person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import add_to_ledger, log_access
from memoryportal.audit.models import Action
from memoryportal.core.errors import OnHold
from memoryportal.core.ids import new_id
from memoryportal.ledger.models import EntryKind


def require_no_hold(locked: Person) -> None:
    if locked.hold_id:
        raise OnHold("This person's data is under a legal hold, so nothing was deleted; an admin can release it.")


def held_people() -> QuerySet[Person]:
    return Person.objects.filter(hold_id__isnull=False)


@transaction.atomic
def place_hold(principal: Principal, person: Person, *, reason: str, ticket: str | None = None) -> bool:
    """False if they are held already, and then that hold's reason stands."""
    principal.require(Ability.ADMINISTER)
    person = lock_person(person)
    if person.status == Status.ERASED:
        raise erased()
    if person.hold_id:
        return False
    given = give_reason(new_id("hld"), about=person, text=reason, ticket=ticket)
    set_hold(principal, person, given.pk, at=timezone.now())
    add_to_ledger(EntryKind.HOLD, person, hold_id=given.pk)
    return True


@transaction.atomic
def release_hold(principal: Principal, person: Person, *, hold_id: str | None = None) -> bool:
    """False if there was none to release. With a `hold_id`, no later hold is released in its place."""
    principal.require(Ability.ADMINISTER)
    person = lock_person(person)
    if person.hold_id is None or hold_id not in (None, person.hold_id):
        return False
    set_hold(principal, person, None, at=timezone.now())
    add_to_ledger(EntryKind.HOLD_RELEASED, person)
    return True


def set_hold(principal: Principal, person: Person, hold_id: str | None, *, at: datetime) -> None:
    """The row names the hold in its details and not as its reason, so the person sees the act and not why."""
    if hold_id != person.hold_id:
        action = Action.HOLD if hold_id else Action.HOLD_RELEASED
        log_access(principal, action, subject=person, hold=hold_id or person.hold_id)
        Person.objects.filter(pk=person.pk).update(hold_id=hold_id, held_since=at if hold_id else None)
