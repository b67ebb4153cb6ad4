"""Does again what the ledger holds and the database has forgotten, as after a restore."""

from collections.abc import Callable

from django.db import transaction
from django.utils import timezone

from memoryportal.accounts.models import Consent, Credential, Organisation, Person, Role, Status
from memoryportal.accounts.people import lock_person
from memoryportal.conversations.tombstones import remove_conversations, remove_imported_turns, remove_turns
from memoryportal.core.errors import Conflict
from memoryportal.db.calls import call_sql
from memoryportal.deletion.removal import state_of_turns
from memoryportal.deletion.scrub import next_scrub
from memoryportal.departures.access import deactivate, reactivate
from memoryportal.departures.erasure import clear_account, split_records
from memoryportal.ledger.models import Entry, EntryKind
from memoryportal.memories.dropping import remove_versions
from memoryportal.memories.guard import raise_guards
from memoryportal.memories.models import Guard, Version
from memoryportal.transfer.models import ImportedRow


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
    deletion, receipt, own = entry.facts["deletion"], entry.facts["deletion"]["receipt"], Version.objects.of(owner)
    whole = set(
        own.filter(is_current=True, record__public_id__any=deletion["records"]).values_list("record", flat=True)
    )
    alone = list(own.filter(public_id__any=deletion["versions"]).values_list("pk", flat=True))
    raise_guards(owner, list(map(bytes.fromhex, deletion["guards"])), since=entry.at)
    removed = remove_versions(owner, records=whole, versions=alone)
    if import_id := deletion["import_id"]:
        remove_imported_turns(owner, import_id)
        ImportedRow.objects.of(owner).filter(import_id=import_id).delete()
    remove_turns(owner, list(map(tuple, deletion["turns"])), state=state_of_turns(receipt["way"]), now=entry.at)
    remove_conversations(owner, deletion["conversations"], receipt_id=receipt["public_id"], now=entry.at)
    survivors, now = (
        {version_id: record for version_id, record in removed.values() if record not in whole},
        timezone.now(),
    )
    call_sql(
        "deletion_issue_receipt",
        owner.organisation_id,
        owner.pk,
        deletion,
        list(removed),
        survivors,
        now,
        next_scrub(now),
    )


def _clear_guards(person: Person, entry: Entry) -> None:
    Guard.objects.of(person).filter(since__lte=entry.at).delete()


def _demote(person: Person, entry: Entry) -> None:
    person.role = min(person.role, entry.facts["role"], key=Role.values.index)
    person.save(update_fields=["role"])


def _withdraw(person: Person, entry: Entry) -> None:
    person.consent = Consent.WITHDRAWN
    person.withdrawn_in_portal |= entry.facts["in_portal"]
    person.save(update_fields=["consent", "withdrawn_in_portal"])
    person.consent_decisions.create(
        state=person.consent, at=entry.at, actor=entry.facts["actor"], via=entry.facts["via"]
    )


def _deactivate(person: Person, entry: Entry) -> None:
    if person.status == Status.ACTIVE:
        deactivate(person, reason="Access had been ended since the backup was made", opened_by=entry.facts["opened_by"])


def _reactivate(person: Person, entry: Entry) -> None:
    if person.status == Status.DEACTIVATED:
        reactivate(person)


def _erase(person: Person, entry: Entry) -> None:
    """The erasure's own deletion entry came first. Whatever else the backup holds of them goes now."""
    removal, kept = split_records(person, entry.facts["kept"])
    remove_versions(person, records=removal.records, versions=removal.versions)
    clear_account(person, kept=kept, receipt_id=entry.facts["receipt_id"])


_FOR_A_PERSON: dict[EntryKind, Callable[[Person, Entry], None]] = {
    EntryKind.DELETION: _delete,
    EntryKind.GUARDS_CLEARED: _clear_guards,
    EntryKind.DEMOTION: _demote,
    EntryKind.WITHDRAWAL: _withdraw,
    EntryKind.DEACTIVATION: _deactivate,
    EntryKind.REACTIVATION: _reactivate,
    EntryKind.ERASURE: _erase,
}
