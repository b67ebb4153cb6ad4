"""The relearn guard: what a person deleted is not learned again from the same words or the same turn.

It keeps keyed fingerprints and no text, so a reworded fact from another turn gets through.
"""

from collections.abc import Collection, Iterable
from datetime import datetime
from hashlib import sha256

from django.db import transaction
from django.db.models import Q

from memoryportal.accounts.models import Person
from memoryportal.accounts.people import lock_person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import add_to_ledger
from memoryportal.conversations.models import Speaker, Turn
from memoryportal.core.assertions import Reference
from memoryportal.core.errors import Conflict
from memoryportal.db.calls import call_sql
from memoryportal.ledger.models import EntryKind
from memoryportal.memories.models import Channel, Derivation, Guard
from memoryportal.memories.versions import Unsaved
from memoryportal.signing.fingerprints import fingerprint


def turn_key(person: Person) -> bytes:
    """With it, the routine memories_turn_fingerprint gets the same results as `turn_fingerprints`."""
    return fingerprint("turn", person.public_id, size=32)


def turn_fingerprints(person: Person, references: Iterable[Reference]) -> list[bytes]:
    """A reference to a whole conversation guards nothing: it would block every other fact from that conversation."""
    turns = [f"{ref.conversation_id}/{ref.turn}".encode() for ref in references if ref.turn is not None]
    return [sha256(turn_key(person) + turn).digest()[:16] for turn in turns]


def fingerprints_of(person: Person, new: Unsaved) -> list[bytes]:
    return [bytes(new.version.wording), *turn_fingerprints(person, new.references)]


def raise_guards(person: Person, fingerprints: Collection[bytes], *, since: datetime) -> None:
    if fingerprints:
        call_sql("memories_raise_guards", person.organisation_id, person.pk, list(fingerprints), since)


def lift_guard(person: Person, wording: bytes) -> None:
    Guard.objects.of(person).filter(fingerprint=wording).delete()


def count_guards(principal: Principal) -> int:
    return Guard.objects.owned_by(principal).count()


@transaction.atomic
def clear_guards(principal: Principal) -> None:
    """Only in the portal: an application that could clear them could undo any deletion."""
    principal.require(Ability.CLEAR_GUARDS)
    person = lock_person(principal.person)
    Guard.objects.of(person).delete()
    add_to_ledger(EntryKind.GUARDS_CLEARED, person)


def guarded(person: Person, fingerprints: Collection[bytes]) -> dict[bytes, datetime]:
    """Those of the fingerprints that are guarded, each with the time of its deletion."""
    rows = Guard.objects.of(person).filter(fingerprint__any=fingerprints).values_list("fingerprint", "since")
    return {bytes(found): since for found, since in rows}


def pass_guard(person: Person, new: Unsaved, *, claimed_time: datetime | None) -> None:
    """Refuses a guarded write, unless the person has said it again. `claimed_time` is an explicit `event_time`."""
    guards = guarded(person, fingerprints_of(person, new))
    if not guards:
        return
    if new.version.channel != Channel.PORTAL and not _said_again(person, new, guards, claimed_time):
        raise Conflict(
            "The person deleted or corrected this, so it is not learned again until they say it in a later turn.",
            code="suppressed",
        )
    lift_guard(person, bytes(new.version.wording))


def _said_again(person: Person, new: Unsaved, guards: dict[bytes, datetime], claimed_time: datetime | None) -> bool:
    cited = [reference for reference in new.references if reference.turn is not None]
    if not cited or new.version.derivation != Derivation.STATED or new.version.channel == Channel.IMPORT:
        return False
    deleted_at = max(guards.values())
    named = Q(*(Q(conversation__external_id=ref.conversation_id, number=ref.turn) for ref in cited), _connector=Q.OR)
    turns = Turn.objects.of(person).filter(named).select_related("conversation").defer("text")
    held = {(turn.conversation.external_id, turn.number): turn for turn in turns}

    def counts(reference: Reference) -> bool:
        if turn := held.get((reference.conversation_id, reference.turn or 0)):
            first_hand = turn.role == Speaker.USER and not turn.reported and turn.import_id is None
            return first_hand and min(turn.received_at, turn.at or turn.received_at) > deleted_at
        unguarded = turn_fingerprints(person, [reference])[0] not in guards
        return unguarded and claimed_time is not None and claimed_time > deleted_at

    return any(counts(reference) for reference in cited)
