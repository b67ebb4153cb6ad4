"""What an organisation's directory may do through SCIM: add people, keep their details current, and end their access.

It sets no role, changes no staff member's address, and never erases.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from memoryportal.accounts.identities import (
    accounts_of,
    claim_names,
    claimant_of,
    fitting,
    has_external_id,
    keep_external_id,
)
from memoryportal.accounts.models import Organisation, Person, Role, Status
from memoryportal.accounts.people import (
    find_or_create_person,
    lock_membership,
    lock_organisation,
    lock_person,
    log_person,
    personal_fields,
    start_afresh,
)
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.conversations.models import Conversation
from memoryportal.core.errors import Conflict, Invalid, NotFound
from memoryportal.core.ids import is_id
from memoryportal.departures.access import begin_departure, open_case_of, restore_access
from memoryportal.memories.models import Version

REASON = "Deactivated in the organisation's directory"


@dataclass(frozen=True)
class Details:
    user_name: str
    external_id: str
    name: str
    email: str
    active: bool
    profile: dict[str, Any] | None = field(default=None, compare=False)

    @classmethod
    def of(cls, person: Person) -> "Details":
        """Someone whom only the application has seen so far is known to the directory by their subject."""
        attribute, subject = person.organisation.scim_subject_attribute, str(person.subject)
        stands_in = {attribute: subject} if not person.scim_user_name else {}
        return cls(
            user_name=person.scim_user_name or subject,
            external_id=person.scim_external_id or stands_in.get("externalId", ""),
            name=person.name,
            email=stands_in.get("email") or ("" if person.email_unverified else person.email),
            active=person.status == Status.ACTIVE,
            profile=person.scim_profile,
        )

    def subject_in(self, organisation: Organisation) -> str:
        names = {"userName": self.user_name, "externalId": self.external_id, "email": self.email}
        return names[organisation.scim_subject_attribute]


def listed_people(principal: Principal) -> QuerySet[Person]:
    principal.require(Ability.PROVISION)
    people = principal.organisation.person_set.filter(scim_deleted=False, same_as=None).exclude(status=Status.ERASED)
    return people.exclude(subject=None).order_by("pk")


def matching_people(principal: Principal, attribute: str, value: str) -> QuerySet[Person]:
    """All who could have this value, and perhaps more."""
    matches = {
        "userName": Q(scim_user_name__iexact=value),
        "externalId": Q(scim_external_id=value),
        "email": Q(email__iexact=value) | Q(scim_profile__emails__icontains=value),
    }[attribute]
    return listed_people(principal).filter(matches | Q(scim_user_name="", subject__iexact=value))


def listed_person(principal: Principal, person_id: str) -> Person:
    people = listed_people(principal)
    person = people.filter(public_id=person_id).first() if is_id(person_id) else None
    if person is None:
        raise NotFound("There is no such user.")
    return person


@transaction.atomic
def provision(principal: Principal, details: Details) -> Person:
    """A person whom the application has already created under that subject is the same human, and is taken over."""
    principal.require(Ability.PROVISION)
    organisation = principal.organisation
    if not (subject := details.subject_in(organisation)):
        attribute = organisation.scim_subject_attribute
        raise Invalid(f"{attribute}: is required, because it is how the application knows this person.")
    lock_organisation(organisation)
    known = _account_for(organisation, subject, details)
    person = lock_person(known or find_or_create_person(organisation, subject))
    return _apply(principal, person, details, is_new=known is None)


@transaction.atomic
def update(
    principal: Principal, person_id: str, details: Details | Callable[[Person], Details], *, deleted: bool = False
) -> Person:
    """The subject never changes, since the application would then find an empty account.

    A change is worked out under the lock, or one that came in with a deactivation could undo it.
    """
    lock_membership(listed_person(principal, person_id))
    person = listed_person(principal, person_id)
    details = details if isinstance(details, Details) else details(person)
    comes_back = details.active and person.status != Status.ACTIVE
    if comes_back and has_external_id(person, details.external_id) is False and _has_something_to_inherit(person):
        raise _still_leaving()
    return _apply(principal, person, details, deleted=deleted)


def _account_for(organisation: Organisation, subject: str, details: Details) -> Person | None:
    """The account that a new entry may take over. None if it needs a new one."""
    fits = {each.same_as or each for each in fitting(organisation, subject)}
    fits |= {claimant} if (claimant := claimant_of(organisation, subject)) else set()
    for erased in (each for each in fits if each.status == Status.ERASED):
        if accounts_of(erased).exclude(status=Status.ERASED).exists():
            raise _still_leaving()
        is_same = has_external_id(erased, details.external_id)
        if is_same or (is_same is None and not erased.scim_deleted):  # A directory that has not heard of the erasure.
            raise Conflict("This person was erased; the operator can make a new account with `person add`.")
        start_afresh(organisation, subject)
    living = [each for each in fits if each.status != Status.ERASED]
    if len(living) > 1:
        raise Conflict(
            "Two of the application's subjects fit this user, differing only in letter case; erase or depart the "
            "wrong one, or match by externalId.",
            code="uniqueness",
        )
    for person in living:
        if person.scim_user_name and not person.scim_deleted:
            raise Conflict("This user exists, or had that name before.", code="uniqueness")
        is_leaver = person.scim_deleted or (person.status != Status.ACTIVE and details.active)
        if is_leaver and not has_external_id(person, details.external_id):
            raise _still_leaving()
        return person
    return None


def _has_something_to_inherit(person: Person) -> bool:
    return any(
        account.role != Role.MEMBER
        or account.password
        or account.credential_set.exists()
        or Version.objects.of(account).exists()
        or Conversation.objects.of(account).exists()
        for account in accounts_of(person)
    )


def _still_leaving() -> Conflict:
    return Conflict(
        "A leaver has that name, and this is not known to be the same person; finish their departure first.",
        code="uniqueness",
    )


def _apply(
    principal: Principal, person: Person, details: Details, *, deleted: bool = False, is_new: bool = False
) -> Person:
    organisation, was, before = person.organisation, Details.of(person), personal_fields(person)
    namesakes = listed_people(principal).filter(scim_user_name__iexact=details.user_name).exclude(pk=person.pk)
    if (details.active or details.user_name != was.user_name) and namesakes.exists():
        raise Conflict("Another user has that userName.", code="uniqueness")
    names_so_far = [str(person.subject), was.subject_in(organisation)]
    claim_names(person, names_so_far, or_leave=True)
    if details.subject_in(organisation) not in names_so_far:
        claim_names(person, [details.subject_in(organisation)])
    if not details.active:
        keep_external_id(person)
    person.scim_user_name, person.scim_external_id = details.user_name, details.external_id
    person.scim_deleted, person.scim_profile = deleted, details.profile
    person.name = details.name or person.name
    if details.email and details.email.upper() != person.email.upper() and person.role == Role.MEMBER:
        person.email, person.email_signs_in, person.email_unverified = details.email, False, False
    person.save()
    log_person(principal, person, None if is_new else before)
    if details.active:
        _cancel_departures(principal, person)
    else:
        begin_departure(principal, person, reason=REASON)
    return lock_person(person)


def _cancel_departures(principal: Principal, person: Person) -> None:
    """A routine sync says "active" of everyone, which must not cancel a departure that an admin began."""
    for account in accounts_of(person):
        if (case := open_case_of(account)) and case.opened_by is None:
            restore_access(lock_person(account))
            log_access(principal, Action.DEPARTURE_CANCELLED, subject=account, reason_id=case.pk)
