"""Finds, adds and locks people."""

from django.db import IntegrityError, transaction
from django.utils import timezone

from memoryportal.accounts.models import Credential, Impersonation, Kind, Organisation, Person, Role, Status
from memoryportal.accounts.trails import add_to_ledger
from memoryportal.core.errors import Conflict, Forbidden, Gone, NotFound
from memoryportal.core.ids import new_id
from memoryportal.core.limits import Email, Label, checked
from memoryportal.db.calls import instances
from memoryportal.ledger.models import EntryKind
from memoryportal.signing.fingerprints import fingerprint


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
    changed = {name: value for name, value in details.items() if getattr(person, name) != value}
    if person.email_signs_in:
        changed.pop("email", None)
    # The conditions are in the statement, because no lock is held and an erasure may have got there first.
    unchanged_since = {"role": Role.MEMBER, "status": Status.ACTIVE, "email_signs_in": person.email_signs_in}
    if changed and Person.objects.filter(pk=person.pk, **unchanged_since).update(**changed):
        person.refresh_from_db(fields=list(changed))
    return person


def nobody_in(organisation: Organisation) -> Person:
    """The owner of shared records that were kept when their author was erased."""
    first_use = {"public_id": new_id("usr"), "status": Status.ERASED}
    key = fingerprint("nobody", organisation.slug)
    return organisation.person_set.get_or_create(subject_key=key, defaults=first_use)[0]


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
    person = lock_membership(find_or_create_person(organisation, subject))
    if person.status == Status.ERASED:
        # The old account keeps its receipts and log rows under its own id.
        Person.objects.filter(pk=person.pk).update(subject_key=fingerprint("former", person.public_id))
        person = find_or_create_person(organisation, subject)
    _update(person, _given(name=name))
    if email:
        set_sign_in_address(person, email)
    if role:
        set_role(person, role)
    return person


def set_role(person: Person, role: Role) -> None:
    """The caller holds the membership lock."""
    if Role.values.index(role) < Role.values.index(person.role):
        require_another_admin(person)
        add_to_ledger(EntryKind.DEMOTION, person, role=role)
        end_staff_grants(person)
    _update(person, {"role": role})


def end_staff_grants(person: Person) -> None:
    """What they began as staff ends for good, and does not wake up if they get the role back."""
    now = timezone.now()
    Impersonation.objects.filter(actor=person, ended_at=None, expires_at__gt=now).update(ended_at=now)
    Credential.objects.filter(kind=Kind.EXPORT, granted_by=person, expires_at__gt=now).update(expires_at=now)


def set_sign_in_address(person: Person, address: str) -> None:
    person.email, person.email_signs_in = checked(Email, address, name="email"), True
    try:
        with transaction.atomic():
            person.save(update_fields=["email", "email_signs_in"])
    except IntegrityError:
        raise Conflict("Someone else here signs in with that address; use another.", code="address_taken") from None


def set_time_zone(person: Person, zone: str) -> None:
    Person.objects.filter(pk=person.pk, status=Status.ACTIVE).update(time_zone=zone)


def require_another_admin(person: Person) -> None:
    admins = person.organisation.person_set.filter(role=Role.ADMIN, status=Status.ACTIVE)
    if list(admins.values_list("pk", flat=True)[:2]) == [person.pk]:
        raise Conflict("This is the last admin; make someone else an admin first.", code="last_admin")


def lock_membership(person: Person) -> Person:
    """Before a change of role or status. Without it, two admins could remove each other at once."""
    list(Organisation.objects.filter(pk=person.organisation_id).select_for_update(no_key=True).values_list("pk"))
    return lock_person(person)


def lock_person(person: Person) -> Person:
    """Every change to a person's data starts here, which settles all races between such changes.

    Returns the row as it is once the lock is held, so that checks of status and consent cannot be stale.
    """
    (current,) = instances(Person, "id = %s FOR NO KEY UPDATE", person.pk)
    current.organisation = person.organisation
    return current


def require_active(person: Person) -> None:
    if person.status == Status.ERASED:
        raise erased()
    if person.status == Status.DEACTIVATED:
        raise Forbidden("This person is deactivated; an admin can reactivate them.", code="deactivated")


def erased() -> Gone:
    return Gone("This person was erased; the operator can make a new account with `person add`.", code="erased")


def _given(**values: str | None) -> dict[str, str]:
    return {name: value for name, value in values.items() if value is not None}


def _update(person: Person, values: dict[str, str]) -> None:
    changed = [name for name, value in values.items() if getattr(person, name) != value]
    for name in changed:
        setattr(person, name, values[name])
    person.save(update_fields=changed)
