"""How staff find the person whom a ticket is about. Nothing here shows what is remembered."""

import re

from django.db.models import Q, QuerySet

from memoryportal.accounts.identities import ever_known_as
from memoryportal.accounts.models import Person, Status
from memoryportal.accounts.people import find_person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_for_organisation
from memoryportal.audit.models import Action
from memoryportal.core.errors import NotFound
from memoryportal.core.ids import ids_in, is_id
from memoryportal.core.limits import Search, checked
from memoryportal.core.wording import without_accents
from memoryportal.deletion.models import DeletedVersion, Receipt
from memoryportal.memories.models import Version, live

_ADDRESS = re.compile(r"<([^<>\s]+@[^<>\s]+)>")
_AROUND_A_WORD = "<>()[],;:.!?\"'“”‘’"


def people_of(principal: Principal) -> QuerySet[Person]:
    principal.require(Ability.IMPERSONATE)
    return principal.organisation.person_set.exclude(status=Status.ERASED).exclude(subject=None)


def search_people(principal: Principal, words: str) -> QuerySet[Person]:
    return matching(people_of(principal), words).order_by("name", "subject")


def matching(people: QuerySet[Person], words: str) -> QuerySet[Person]:
    """As tickets have them: `Name <address>`, `Surname, Name`, an id at the end of a sentence, or no accents."""
    words = checked(Search, words, name="q")
    if addresses := _ADDRESS.findall(words):  # It says more than the name beside it, which may be a nickname.
        exact = people.filter(Q(email__iexact=addresses[0]) | Q(subject__iexact=addresses[0]))
        if exact.exists():
            return exact
    bare = [word.strip(_AROUND_A_WORD) or word for word in without_accents(words).casefold().split()]
    known_by = people.values_list("pk", "public_id", "name", "email", "subject", "scim_user_name", "scim_external_id")
    return people.filter(pk__any=[key for key, *names in known_by if _fit(bare, *names)]) if bare else people


def _fit(words: list[str], public_id: str | None, *names: str | None) -> bool:
    known = without_accents(" ".join(filter(None, names))).casefold()
    return all(word in known or word == public_id for word in words)


def find_people(principal: Principal, words: str) -> list[Person]:
    """A search that support makes, which is logged."""
    found = list(search_people(principal, words))
    log_for_organisation(principal, Action.PEOPLE, found=len(found))
    return found


def ids_of_whoever(principal: Principal, words: str) -> list[str]:
    """For the log and receipts, where an erased person is found by their id or by their exact subject."""
    principal.require(Ability.AUDIT)
    everyone = principal.organisation.person_set
    found = matching(everyone.exclude(status=Status.ERASED), words) | ever_known_as(principal.organisation, words)
    return [*found.values_list("public_id", flat=True), *ids_in(words, "usr")]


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


def is_kept_without_author(principal: Principal, version_id: str) -> bool:
    return (
        Version.objects.shared_with(principal)
        .filter(live(), public_id=version_id, person__status=Status.ERASED)
        .exists()
    )


def _found(person: Person | None) -> Person:
    if person is None:
        raise NotFound("subject: there is no such person here; check the spelling.")
    return person
