"""Keeps the relearn guard: keyed fingerprints of what must not be learned again. Its rules are in core/write_rules.py.

It holds no text, so a reworded fact from another turn gets through.
"""

from collections.abc import Collection
from datetime import datetime
from functools import partial
from hashlib import sha256

from django.db import transaction

from memoryportal.accounts.models import Person
from memoryportal.accounts.people import lock_person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import add_to_ledger
from memoryportal.core.asking import Marks
from memoryportal.db.calls import send_sql
from memoryportal.ledger.models import EntryKind
from memoryportal.memories.models import Guard
from memoryportal.signing.fingerprints import fingerprint, wording_fingerprint


def turn_key(person: Person) -> bytes:
    return fingerprint("turn", person.public_id, size=32)


def marks_of(person: Person) -> Marks:
    key = turn_key(person)
    return Marks(
        of_wording=partial(wording_fingerprint, person.public_id),
        of_turn=lambda place: sha256(key + f"{place[0]}/{place[1]}".encode()).digest()[:16],
    )


def raise_guards(person: Person, marks: Collection[bytes], *, since: datetime) -> None:
    if marks:
        send_sql("memories_raise_guards", person.organisation_id, person.pk, list(marks), since)


def lift_guards(person: Person, marks: Collection[bytes]) -> None:
    if marks:
        Guard.objects.of(person).filter(fingerprint__any=marks).delete()


def count_guards(principal: Principal) -> int:
    return Guard.objects.owned_by(principal).count()


@transaction.atomic
def clear_guards(principal: Principal) -> None:
    """Only in the portal: an application that could clear them could undo any deletion."""
    principal.require(Ability.CLEAR_GUARDS)
    person = lock_person(principal.person)
    remove_guards(person)
    add_to_ledger(EntryKind.GUARDS_CLEARED, person)


def remove_guards(person: Person, *, raised_by: datetime | None = None) -> None:
    """A replay names the time, to spare those that have been raised since."""
    guards = Guard.objects.of(person)
    (guards.filter(since__lte=raised_by) if raised_by else guards).delete()
