"""Finds, adds and locks people."""

from collections.abc import Callable

from django.db import IntegrityError, transaction
from django.utils import timezone

from memoryportal.accounts.identities import claimant_of, link_accounts, make_way, release, subject_key
from memoryportal.accounts.models import Credential, Impersonation, Kind, Organisation, Person, Role, Status
from memoryportal.accounts.principal import OF_ROLE, Principal
from memoryportal.accounts.trails import add_to_ledger, log_access
from memoryportal.audit.models import Action
from memoryportal.core.errors import Conflict, Forbidden, Gone, NotFound
from memoryportal.core.ids import new_id
from memoryportal.core.limits import Email, Label, checked
from memoryportal.db.calls import ask_instances
from memoryportal.ledger.models import EntryKind
from memoryportal.signing.fingerprints import fingerprint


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
    person = find_person(organisation, subject)
    # An active account with no subject is one that a restore made from the ledger, which knows of no links.
    if person is None or (person.subject is None and person.status == Status.ACTIVE):
        person = _create(organisation, subject, details)
    changed = {name: value for name, value in details.items() if getattr(person, name) != value}
    if person.email_signs_in:
        changed.pop("email", None)
    # The conditions are in the statement, because no lock is held and an erasure may have got there first.
    unchanged_since = {"role": Role.MEMBER, "status": Status.ACTIVE, "email_signs_in": person.email_signs_in}
    if changed and Person.objects.filter(pk=person.pk, **unchanged_since).update(**changed):
        person.refresh_from_db(fields=list(changed))
    return person


@transaction.atomic
def _create(organisation: Organisation, subject: str, details: dict[str, str]) -> Person:
    """A leaver gets no fresh account under another of their names."""
    if entry := claimant_of(organisation, subject):
        entry = lock_person(entry)  # Whoever ends their access holds this lock, and then sees the new account.
        require_active(entry)
    people, first_use = organisation.person_set, {"public_id": new_id("usr"), **details}
    person, _ = people.get_or_create(subject_key=subject_key(organisation, subject), defaults=first_use)
    if entry:
        link_accounts(entry, people.filter(pk=person.pk))
        person.refresh_from_db()
    return person


def start_afresh(organisation: Organisation, subject: str) -> None:
    """Lets a new account have the subject of an erased one."""
    lock_organisation(organisation)
    if (holder := find_person(organisation, subject)) and holder.status == Status.ERASED:
        make_way(holder)
    if (entry := claimant_of(organisation, subject)) and entry.status == Status.ERASED:
        release(entry)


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
    start_afresh(organisation, subject)
    known, operator = find_person(organisation, subject), Principal.operator_of(organisation)
    person = lock_person(find_or_create_person(organisation, subject))
    before = personal_fields(person)
    _update(person, _given(name=name))
    if email:
        set_sign_in_address(person, email)
    log_person(operator, person, before if known else None)
    if role:
        set_role(person, role, by=operator)
    return person


def personal_fields(person: Person) -> dict[str, object]:
    directory = (person.scim_user_name, person.scim_external_id, person.scim_deleted, person.scim_profile)
    return {"name": person.name, "address": (person.email, person.email_signs_in), "directory": directory}


def log_person(principal: Principal, person: Person, before: dict[str, object] | None) -> None:
    """It names the fields that changed, and not their values, which an erasure must be able to take."""
    if before is None:
        log_access(principal, Action.PERSON, subject=person, what="added")
    elif changed := [name for name, value in personal_fields(person).items() if before[name] != value]:
        log_access(principal, Action.PERSON, subject=person, what="changed", fields=changed)


def set_role(person: Person, role: Role, *, by: Principal | None = None) -> None:
    """The caller holds the membership lock."""
    by = by or Principal.operator_of(person.organisation)
    if role == person.role:
        return
    if not OF_ROLE[role] >= OF_ROLE[person.role]:
        require_another_admin(person)
        add_to_ledger(EntryKind.DEMOTION, person, role=role, actor=by.actor_id, via=by.via)
        end_staff_grants(person)
    log_access(by, Action.ROLE, subject=person, changes={"role": [person.role, role]})
    _update(person, {"role": role})


def end_staff_grants(person: Person) -> None:
    """What they began as staff ends for good, and does not wake up if they get the role back."""
    now = timezone.now()
    Impersonation.objects.filter(actor=person, ended_at=None, expires_at__gt=now).update(ended_at=now)
    Credential.objects.filter(kind=Kind.EXPORT, granted_by=person, expires_at__gt=now).update(expires_at=now)


def set_sign_in_address(person: Person, address: str, *, verified: bool = True) -> None:
    """An unverified address never stands in the way of its real owner."""
    person.email, person.email_signs_in = checked(Email, address, name="email"), True
    person.email_unverified, person.pending_email = not verified, ""
    others = person.organisation.person_set.filter(email__iexact=address).exclude(pk=person.pk)
    try:
        with transaction.atomic():
            if verified:
                others.filter(email_unverified=True).update(email="", email_signs_in=False, email_unverified=False)
            elif others.exists():
                raise IntegrityError
            person.save(update_fields=["email", "email_signs_in", "email_unverified", "pending_email"])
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
    lock_organisation(person.organisation)
    return lock_person(person)


def lock_organisation(organisation: Organisation) -> None:
    list(Organisation.objects.filter(pk=organisation.pk).select_for_update(no_key=True).values_list("pk"))


def lock_person(person: Person) -> Person:
    """Every change to a person's data starts here, which settles all races between such changes.

    Returns the row as it is once the lock is held, so that checks of status and consent cannot be stale.
    """
    return ask_to_lock(person)()


def ask_to_lock(person: Person) -> Callable[[], Person]:
    """The result waits for the lock."""
    rows = ask_instances(Person, "id = $1 FOR NO KEY UPDATE", person.pk)

    def locked() -> Person:
        (current,) = rows()
        current.organisation = person.organisation
        return current

    return locked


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
