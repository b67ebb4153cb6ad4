"""Staff looking at one person's data, for a stated reason and a short time."""

from datetime import timedelta
from typing import Annotated

from django.db import transaction
from django.utils import timezone
from pydantic import Field

from memoryportal.accounts.credentials import Issued, issue
from memoryportal.accounts.models import Credential, Impersonation, Kind, Person, Reason, Status
from memoryportal.accounts.people import erased, lock_person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.core.errors import Invalid, NotFound
from memoryportal.core.ids import is_id, new_id
from memoryportal.core.limits import Explanation, Input, Label, checked, checked_ticket


class Purpose(Input):
    reason: Explanation
    ticket: Label | None = None
    minutes: Annotated[int, Field(strict=True, ge=1, le=60)] = 30


def give_reason(reason_id: str, *, about: Person, text: str, ticket: str | None = None) -> Reason:
    text = checked(Explanation, text, name="reason")
    checked_ticket(ticket)
    return Reason.objects.create(public_id=reason_id, subject=about, text=text, ticket=ticket or "")


@transaction.atomic
def impersonate_with_token(principal: Principal, subject: Person, purpose: Purpose) -> tuple[Impersonation, Issued]:
    impersonation = _start(principal, subject, purpose)
    token = issue(
        Kind.IMPERSONATION,
        organisation=principal.organisation,
        person=principal.person,
        name=principal.via,
        maker=principal.credential,
        lifetime=timedelta(minutes=purpose.minutes),
        impersonation=impersonation,
    )
    return impersonation, token


@transaction.atomic
def impersonate_in_session(principal: Principal, subject: Person, purpose: Purpose, *, way_back: str) -> None:
    """The session's own pages then show the subject's data, until it ends."""
    stop_viewing(principal)
    impersonation = _start(principal, subject, purpose)
    Credential.objects.filter(pk=principal.session.pk).update(impersonation=impersonation, next_path=way_back)


@transaction.atomic
def stop_viewing(principal: Principal) -> None:
    if impersonation := principal.session.impersonation:
        _end(principal, impersonation)
        Credential.objects.filter(pk=principal.session.pk).update(impersonation=None)


@transaction.atomic
def end_impersonation(principal: Principal, impersonation_id: str) -> Impersonation:
    """With the staff member's own credential, or with the impersonation's token."""
    if not (principal.impersonation and principal.impersonation.pk == impersonation_id):
        principal.require(Ability.IMPERSONATE)
    own = Impersonation.objects.filter(actor=principal.actor)
    impersonation = own.filter(pk=impersonation_id).first() if is_id(impersonation_id) else None
    if impersonation is None:
        raise NotFound("You started no such impersonation; check the id.")
    _end(principal, impersonation)
    return impersonation


def _start(principal: Principal, subject: Person, purpose: Purpose) -> Impersonation:
    principal.require(Ability.IMPERSONATE)
    subject = lock_person(subject)  # So that an erasure cannot miss the reason.
    if subject.status == Status.ERASED:
        raise erased()
    if subject.pk == principal.person.pk:
        raise Invalid("subject: is yourself; use your own credential.", code="own_account")
    reason = give_reason(new_id("vis"), about=subject, text=purpose.reason, ticket=purpose.ticket)
    expires_at = timezone.now() + timedelta(minutes=purpose.minutes)
    log_access(principal, Action.IMPERSONATION_START, subject=subject, reason_id=reason.pk)
    return Impersonation.objects.create(reason=reason, actor=principal.person, subject=subject, expires_at=expires_at)


def _end(principal: Principal, impersonation: Impersonation) -> None:
    now = timezone.now()
    if Impersonation.objects.filter(pk=impersonation.pk, ended_at=None, expires_at__gt=now).update(ended_at=now):
        impersonation.ended_at = now
        log_access(principal, Action.IMPERSONATION_END, subject=impersonation.subject, reason_id=impersonation.pk)
