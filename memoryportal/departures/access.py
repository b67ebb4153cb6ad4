"""Ends a person's access and gives it back. Callers hold the lock that `lock_membership` takes."""

from django.utils import timezone

from memoryportal.accounts.identities import accounts_of, drop_external_id
from memoryportal.accounts.impersonation import give_reason
from memoryportal.accounts.models import SIGN_IN_KINDS, Credential, Impersonation, Person, Status
from memoryportal.accounts.people import end_staff_grants, lock_person, require_another_admin
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import add_to_ledger, log_access
from memoryportal.audit.models import Action
from memoryportal.core.ids import new_id
from memoryportal.departures.models import Case
from memoryportal.ledger.models import EntryKind


def open_case_of(person: Person) -> Case | None:
    return Case.objects.filter(person=person, closed_at=None).first()


def begin_departure(principal: Principal, person: Person, *, reason: str, ticket: str | None = None) -> Case:
    """Ends the access of every account that is this human's, each with a case. Returns this account's."""
    for account in map(lock_person, accounts_of(person).filter(status=Status.ACTIVE)):
        case = end_access(account, reason=reason, opened_by=principal.actor_id, ticket=ticket)
        log_access(principal, Action.DEPARTURE, subject=account, reason_id=case.pk)
    return deactivate(person, reason=reason, opened_by=principal.actor_id, ticket=ticket)


def end_access(person: Person, *, reason: str, opened_by: str | None, ticket: str | None = None) -> Case:
    if person.status == Status.ACTIVE:
        require_another_admin(person)
        add_to_ledger(EntryKind.DEACTIVATION, person, opened_by=opened_by)
    return deactivate(person, reason=reason, opened_by=opened_by, ticket=ticket)


def deactivate(person: Person, *, reason: str, opened_by: str | None, ticket: str | None = None) -> Case:
    person.status = Status.DEACTIVATED
    person.save(update_fields=["status"])
    end_staff_grants(person)
    return open_case_of(person) or Case.objects.create(
        organisation=person.organisation,
        person=person,
        reason=give_reason(new_id("dep"), about=person, text=reason, ticket=ticket),
        opened_by=opened_by,
        opened_at=timezone.now(),
    )


def restore_access(person: Person) -> None:
    add_to_ledger(EntryKind.REACTIVATION, person)
    reactivate(person)


def reactivate(person: Person) -> None:
    """Cancels the open case. Tokens work again; sign-ins, the case's reviews and any link to an export do not."""
    now, cases = timezone.now(), Case.objects.filter(person=person, closed_at=None)
    person.status = Status.ACTIVE
    person.save(update_fields=["status"])
    drop_external_id(person)
    reviews = Impersonation.objects.filter(subject=person, reason__ticket__in=cases.values("pk"))
    reviews.filter(ended_at=None, expires_at__gt=now).update(ended_at=now)
    cases.update(closed_at=now)
    Credential.objects.filter(person=person, kind__in=SIGN_IN_KINDS, expires_at__gt=now).update(expires_at=now)
