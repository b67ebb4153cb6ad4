"""A one-time link by which a person fetches their whole export, which staff cannot see: a leaver, or one who asked."""

from dataclasses import replace
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from memoryportal.accounts.credentials import find_credential, issue, live_credentials, revoke
from memoryportal.accounts.impersonation import give_reason
from memoryportal.accounts.models import Credential, Kind, Person, Reason, Status
from memoryportal.accounts.people import erased, lock_person
from memoryportal.accounts.principal import EXPORT_LINK, Ability, Principal
from memoryportal.accounts.sign_in import spent_link, use_up
from memoryportal.accounts.trails import log_access, log_credential
from memoryportal.audit.models import Action
from memoryportal.core.errors import Forbidden
from memoryportal.core.ids import new_id
from memoryportal.core.records import UNDATED
from memoryportal.departures.models import Case
from memoryportal.host.home import public_url

EXPORT_LINK_LIFE = timedelta(days=7)
EXPORT_RESUMABLE_FOR = timedelta(minutes=10)


@transaction.atomic
def open_access_request(principal: Principal, person: Person, *, reason: str, ticket: str | None = None) -> Reason:
    principal.require(Ability.ADMINISTER)
    person = lock_person(person)  # So that an erasure cannot miss the reason.
    if person.status == Status.ERASED:
        raise erased()
    given = give_reason(new_id("acc"), about=person, text=reason, ticket=ticket)
    log_access(principal, Action.ACCESS_REQUEST, subject=person, reason_id=given.pk)
    return given


@transaction.atomic
def answer_with_link(principal: Principal, person: Person, *, reason: str, ticket: str | None = None) -> str:
    return issue_export_link(principal, open_access_request(principal, person, reason=reason, ticket=ticket))


def issue_export_link(principal: Principal, reason: Reason) -> str:
    """It replaces any earlier link. The log shows who made it and when it was used."""
    revoke_export_link(principal, reason.subject)
    link = issue(
        Kind.EXPORT,
        organisation=principal.organisation,
        person=reason.subject,
        maker=principal.credential,
        name=EXPORT_LINK,
        lifetime=EXPORT_LINK_LIFE,
        granted_by=principal.actor,
        reason=reason,
    )
    log_credential(principal, link.credential, reason_id=reason.pk)
    return f"{public_url()}/export/{link.secret}"


def outstanding_link(person: Person) -> Credential | None:
    return live_credentials().filter(person=person, kind=Kind.EXPORT).select_related("granted_by").first()


@transaction.atomic
def revoke_export_link(principal: Principal, person: Person, *, link_id: str | None = None) -> bool:
    """With a `link_id`, no newer link is revoked in its place."""
    principal.require(Ability.ADMINISTER)
    link = outstanding_link(lock_person(person))
    if link is None or link_id not in (None, link.public_id):
        return False
    revoke(link)
    log_credential(principal, link, revoked=True, reason_id=link.reason_id)
    return True


@transaction.atomic
def redeem_export_link(secret: str, *, visitor: Person | None) -> Principal:
    """`visitor` is whoever is signed in where the link is opened. Anyone else is unknown, so no actor is logged."""
    link = use_up(secret, Kind.EXPORT)
    if visitor and visitor.organisation_id == link.organisation_id and visitor != link.holder:
        raise Forbidden("This link is for its person; view as them to take a copy of your own.", code="leavers_link")
    Case.objects.filter(person=link.holder, closed_at=None).update(exported_at=timezone.now())
    return _holder_of(link)


def resume_export(secret: str) -> Principal:
    """For the browser that has just used the link, and whose second click broke off the first download."""
    link = find_credential(secret, [Kind.EXPORT], live_at=UNDATED)
    if not (link and link.used_at and timezone.now() - link.used_at < EXPORT_RESUMABLE_FOR):
        raise spent_link()
    return _holder_of(link)


def _holder_of(link: Credential) -> Principal:
    """A link made by release 0.1.0 names no reason, and is its case's."""
    cases = Case.objects.filter(person=link.holder, closed_at=None).values_list("pk", flat=True)
    return replace(Principal.of(link), actor=None, case_id=link.reason_id or cases.first())
