"""How staff find the person whom a ticket is about. Nothing here shows what is remembered."""

from django.db.models import Q, QuerySet

from memoryportal.accounts.models import Person, Status
from memoryportal.accounts.people import find_person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.core.errors import NotFound
from memoryportal.core.ids import is_id
from memoryportal.core.limits import Search, checked
from memoryportal.deletion.models import DeletedVersion, Receipt
from memoryportal.memories.models import Version


def people_of(principal: Principal) -> QuerySet[Person]:
    principal.require(Ability.IMPERSONATE)
    return principal.organisation.person_set.exclude(status=Status.ERASED).exclude(subject=None)


def search_people(principal: Principal, words: str) -> QuerySet[Person]:
    people = people_of(principal)
    for word in checked(Search, words, name="q").split():
        people = people.filter(
            Q(name__icontains=word) | Q(email__icontains=word) | Q(subject__icontains=word) | Q(public_id=word)
        )
    return people.order_by("name", "subject")


def person_with_id(principal: Principal, person_id: str) -> Person:
    people = people_of(principal)
    return _found(people.filter(public_id=person_id).first() if is_id(person_id) else None)


def person_with_subject(principal: Principal, subject: str) -> Person:
    principal.require(Ability.IMPERSONATE)
    return _found(find_person(principal.organisation, subject))


def trace(principal: Principal, item_id: str) -> tuple[Person, str]:
    """Whose a `mem_…` or `del_…` id is, and the page that shows it. Reveal the person only by an impersonation."""
    principal.require(Ability.IMPERSONATE)
    if is_id(item_id):
        organisation = principal.organisation
        if version := Version.objects.within(organisation).filter(public_id=item_id).first():
            return version.person, f"/memories/{item_id}"
        deleted = DeletedVersion.objects.within(organisation).filter(public_id=item_id).first()
        receipts = Receipt.objects.within(organisation).filter(public_id=item_id)
        if receipt := deleted.receipt if deleted else receipts.first():
            return receipt.person, f"/receipts/{receipt.public_id}"
    raise NotFound("record: no memory or receipt here has that id; check it.")


def _found(person: Person | None) -> Person:
    if person is None:
        raise NotFound("subject: there is no such person here; check the spelling.")
    return person
