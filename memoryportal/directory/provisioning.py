"""What an organisation's directory may do through SCIM: add people, keep their details current, and end their access.

It sets no role, changes no staff member's address, and never erases.
"""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q, QuerySet

from memoryportal.accounts.models import Person, Role, Status
from memoryportal.accounts.people import find_or_create_person, lock_membership
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.core.errors import Conflict, Invalid, NotFound
from memoryportal.core.ids import is_id
from memoryportal.departures.access import end_access, open_case_of, restore_access

REASON = "Deactivated in the organisation's directory"


@dataclass(frozen=True)
class Details:
    user_name: str
    external_id: str
    name: str
    email: str
    active: bool

    @classmethod
    def of(cls, person: Person) -> "Details":
        """Someone whom only the application has seen so far is known to the directory by their subject."""
        by_external_id = person.organisation.scim_subject_attribute == "externalId"
        external_id = person.scim_external_id or (str(person.subject) if by_external_id else "")
        user_name = person.scim_user_name or str(person.subject)
        return cls(user_name, external_id, person.name, person.email, person.status == Status.ACTIVE)


def listed_people(principal: Principal) -> QuerySet[Person]:
    principal.require(Ability.PROVISION)
    people = principal.organisation.person_set.filter(scim_deleted=False).exclude(status=Status.ERASED)
    return people.exclude(subject=None).order_by("pk")


def matching_people(principal: Principal, attribute: str, value: str) -> QuerySet[Person]:
    matches = {
        "userName": Q(scim_user_name__iexact=value),
        "externalId": Q(scim_external_id=value),
        "email": Q(email__iexact=value),
    }[attribute]
    if attribute == principal.organisation.scim_subject_attribute:
        matches |= Q(scim_user_name="", subject=value)
    return listed_people(principal).filter(matches) if value else listed_people(principal).none()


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
    attribute = principal.organisation.scim_subject_attribute
    subject = {"userName": details.user_name, "externalId": details.external_id, "email": details.email}[attribute]
    if not subject:
        raise Invalid(f"{attribute}: is required, because it is how the application knows this person.")
    person = lock_membership(find_or_create_person(principal.organisation, subject))
    if person.status == Status.ERASED:
        raise Conflict("This person was erased; the operator can make a new account with `person add`.")
    if person.scim_user_name and not person.scim_deleted:
        raise Conflict("This user exists.", code="uniqueness")
    return _apply(principal, person, details)


@transaction.atomic
def update(principal: Principal, person_id: str, details: Details, *, deleted: bool = False) -> Person:
    """The subject never changes, since the application would then find an empty account."""
    lock_membership(listed_person(principal, person_id))
    return _apply(principal, listed_person(principal, person_id), details, deleted=deleted)


def _apply(principal: Principal, person: Person, details: Details, *, deleted: bool = False) -> Person:
    namesakes = listed_people(principal).filter(scim_user_name__iexact=details.user_name).exclude(pk=person.pk)
    if (details.active or details.user_name != Details.of(person).user_name) and namesakes.exists():
        raise Conflict("Another user has that userName.", code="uniqueness")
    person.scim_user_name, person.scim_external_id, person.scim_deleted = (
        details.user_name,
        details.external_id,
        deleted,
    )
    person.name = details.name or person.name
    if details.email and details.email.upper() != person.email.upper() and person.role == Role.MEMBER:
        person.email, person.email_signs_in = details.email, False
    person.save()

    case = open_case_of(person)
    if not details.active and case is None:
        case = end_access(person, reason=REASON, opened_by=None)
        log_access(principal, Action.DEPARTURE, subject=person, reason_id=case.pk)
    # A routine sync says "active" of everyone, which must not cancel a departure that an admin began.
    elif details.active and case and case.opened_by is None:
        restore_access(person)
        log_access(principal, Action.DEPARTURE_CANCELLED, subject=person, reason_id=case.pk)
    return person
