"""Does again what the ledger holds and the database has forgotten, as after a restore."""

from collections.abc import Callable

from django.db import transaction

from memoryportal.accounts.consent import withdraw_again
from memoryportal.accounts.hold_changes import set_hold
from memoryportal.accounts.models import Credential, Organisation, Person, Reason, Role, Status
from memoryportal.accounts.people import lock_person
from memoryportal.accounts.principal import OF_ROLE
from memoryportal.core.errors import Conflict
from memoryportal.deletion.carrying_out import carry_out_again, carry_out_the_rest
from memoryportal.departures.access import deactivate, reactivate
from memoryportal.departures.erasure import clear_account, split_records
from memoryportal.ledger.models import Entry, EntryKind
from memoryportal.memories.guard import remove_guards
from memoryportal.recovery.replayed_rows import log_replayed


@transaction.atomic
def replay(entry: Entry) -> bool:
    if entry.kind not in EntryKind.values:
        raise Conflict("The ledger was written by a newer Memory Portal; upgrade this one.")
    fields = {"kind": entry.kind, "at": entry.at, "facts": entry.facts, "segment": entry.segment}
    if not Entry.objects.get_or_create(public_id=entry.public_id, defaults=fields)[1]:
        return False  # Another process got there first.
    if entry.kind == EntryKind.REVOCATION:
        Credential.objects.filter(public_id=entry.facts["credential"], revoked_at=None).update(revoked_at=entry.at)
        return True
    if person := _person_of(entry):
        _FOR_A_PERSON[EntryKind(entry.kind)](lock_person(person), entry)
        log_replayed(person, entry)
    return person is not None


def _person_of(entry: Entry) -> Person | None:
    """Someone newer than the backup gets an account with no subject, which is theirs when they next appear.

    That keeps their guards and their withdrawal. An organisation newer than the backup has nothing left to protect.
    """
    organisation = Organisation.objects.filter(slug=entry.facts["organisation"]).first()
    if organisation is None:
        return None
    subject_key = bytes.fromhex(entry.facts["subject_key"])
    return (
        organisation.person_set.filter(public_id=entry.facts["person"]).first()
        or organisation.person_set.get_or_create(
            subject_key=subject_key, defaults={"public_id": entry.facts["person"]}
        )[0]
    )


def _delete(owner: Person, entry: Entry) -> None:
    carry_out_again(owner, entry.facts["deletion"], entry.at)


def _clear_guards(person: Person, entry: Entry) -> None:
    remove_guards(person, raised_by=entry.at)


def _demote(person: Person, entry: Entry) -> None:
    """They keep no more than both roles give."""
    held, given = OF_ROLE[person.role], OF_ROLE[entry.facts["role"]]
    if not held <= given:
        person.role = entry.facts["role"] if given <= held else Role.MEMBER
        person.save(update_fields=["role"])


def _hold(person: Person, entry: Entry) -> None:
    unknown = {"text": "Placed since the backup was made, so its reason is lost", "ticket": entry.facts["ticket"]}
    Reason.objects.get_or_create(pk=entry.facts["hold_id"], defaults={"subject": person, **unknown})
    set_hold(person, entry.facts["hold_id"], is_held=entry.kind == EntryKind.HOLD, at=entry.at)


def _withdraw(person: Person, entry: Entry) -> None:
    made = {"at": entry.at, "actor": entry.facts.get("actor"), "via": entry.facts.get("via", "server")}
    withdraw_again(person, entry.facts.get("names"), in_portal=entry.facts["in_portal"], **made)


def _deactivate(person: Person, entry: Entry) -> None:
    if person.status == Status.ACTIVE:
        deactivate(person, reason="Access had been ended since the backup was made", opened_by=entry.facts["opened_by"])


def _reactivate(person: Person, entry: Entry) -> None:
    if person.status == Status.DEACTIVATED:
        reactivate(person)


def _erase(person: Person, entry: Entry) -> None:
    """The erasure's own deletion entry came first. Whatever else the backup holds of them goes now."""
    target, kept = split_records(person, entry.facts["kept"])
    carry_out_the_rest(person, target, receipt_id=entry.facts["receipt_id"], at=entry.at)
    clear_account(person, kept=kept, receipt_id=entry.facts["receipt_id"])


_FOR_A_PERSON: dict[EntryKind, Callable[[Person, Entry], None]] = {
    EntryKind.DELETION: _delete,
    EntryKind.GUARDS_CLEARED: _clear_guards,
    EntryKind.DEMOTION: _demote,
    EntryKind.WITHDRAWAL: _withdraw,
    EntryKind.PROCESSORS_WITHDRAWN: _withdraw,
    EntryKind.DEACTIVATION: _deactivate,
    EntryKind.REACTIVATION: _reactivate,
    EntryKind.ERASURE: _erase,
    EntryKind.HOLD: _hold,
    EntryKind.HOLD_RELEASED: _hold,
}
