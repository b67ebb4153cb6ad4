"""Finds, adds and locks people."""

from django.db import transaction

from memoryportal.accounts.models import Organisation, Person, Role, Status
from memoryportal.accounts.trails import add_to_ledger
from memoryportal.errors import Forbidden, Gone, NotFound
from memoryportal.fingerprints import fingerprint
from memoryportal.ids import new_id
from memoryportal.ledger.models import EntryKind
from memoryportal.limits import Email, Label, checked


def subject_key(organisation: Organisation, subject: str) -> bytes:
    return fingerprint("subject", organisation.slug, subject)


def find_person(organisation: Organisation, subject: str) -> Person | None:
    return organisation.person_set.filter(subject_key=subject_key(organisation, subject)).first()


def get_person(organisation: Organisation, subject: str) -> Person:
    person = find_person(organisation, checked(Label, subject, name="subject"))
    if person is None:
        raise NotFound(f"{organisation.slug} has nobody with that subject; check its spelling, or use `person add`.")
    return person


def find_or_create_person(
    organisation: Organisation, subject: str, *, name: str | None = None, email: str | None = None
) -> Person:
    """For applications and imports. They may keep a member's name and address current, but never a staff member's."""
    details = _given(subject=subject, name=name, email=email)
    first_use = {"public_id": new_id("usr"), **details}
    person, _ = organisation.person_set.get_or_create(
        subject_key=subject_key(organisation, subject), defaults=first_use
    )
    if person.role == Role.MEMBER and person.status == Status.ACTIVE:
        _update(person, details)
    return person


@transaction.atomic
def add_person(
    organisation: Organisation,
    subject: str,
    *,
    role: Role | None = None,
    name: str | None = None,
    email: str | None = None,
) -> Person:
    """For the operator. Adding someone who exists changes only what is given."""
    checked(Label, subject, name="subject")
    checked(Label | None, name, name="name")
    checked(Email | None, email, name="email")
    person = lock_person(find_or_create_person(organisation, subject))
    _update(person, _given(name=name, email=email))
    if role:
        set_role(person, role)
    return person


def set_role(person: Person, role: Role) -> None:
    """The caller holds the person's lock."""
    if Role.values.index(role) < Role.values.index(person.role):
        add_to_ledger(EntryKind.DEMOTION, person, role=role)
    _update(person, {"role": role})


def lock_person(person: Person) -> Person:
    """Every change to a person's data starts here, which settles all races between such changes.

    Returns the row as it is once the lock is held, so that checks of status and consent cannot be stale.
    """
    current = Person.objects.select_for_update(no_key=True).get(pk=person.pk)
    current.organisation = person.organisation
    return current


def require_active(person: Person) -> None:
    if person.status == Status.ERASED:
        raise Gone("This person was erased; the operator can make a new account with `person add`.", code="erased")
    if person.status == Status.DEACTIVATED:
        raise Forbidden("This person is deactivated; an admin can reactivate them.", code="deactivated")


def _given(**values: str | None) -> dict[str, str]:
    return {name: value for name, value in values.items() if value is not None}


def _update(person: Person, values: dict[str, str]) -> None:
    changed = [name for name, value in values.items() if getattr(person, name) != value]
    for name in changed:
        setattr(person, name, values[name])
    person.save(update_fields=changed)
