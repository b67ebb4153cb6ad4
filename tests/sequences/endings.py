"""What a sequence can only end with: the person's erasure, and the restore of a backup that was made on the way."""

import pytest
from django.db import transaction

from memoryportal.accounts.principal import Principal
from memoryportal.conversations.lookup import held_turns
from memoryportal.core.drafts import Draft
from memoryportal.core.errors import Refusal
from memoryportal.deletion.models import Receipt
from memoryportal.departures.erasure import ErasureRequest, erase_subject
from memoryportal.ledger.models import Entry
from memoryportal.memories.models import Version
from memoryportal.memories.write import write_memory
from memoryportal.recovery.replay import replay


def held_by(person):
    versions = Version.objects.of(person).values_list("public_id", flat=True)
    return {*versions, *held_turns(person).values_list("conversation__external_id", "number")}


def erase(assistant, memory):
    person = assistant.person
    request = ErasureRequest(subject=person.subject, shared="delete", reason="Left")
    receipt = erase_subject(Principal.operator_of(person.organisation), request)

    counts = receipt.primary_deleted, receipt.primary_deleted + receipt.versions_deleted, receipt.turns_deleted
    assert counts == (len(memory.records), len(memory.versions), len(memory.held_turns))
    only_cited = {chat for version in memory.versions for chat, _ in version.cites} - memory.chats_heard_of
    expected = {"subject_fingerprint", "operational_history", *["source_conversation"] * bool(only_cited)}
    assert receipt.conversations_deleted == len({name for name, _ in memory.held_turns})
    assert set(receipt.retained) - {"database_files"} == expected
    with pytest.raises(Refusal):
        write_memory(assistant, Draft(text="Is back.", derivation="inferred"))
    assert held_by(person) == set()
    memory.remove(list(memory.records), turns=list(memory.turns))


class Backup:
    """A savepoint stands in for the file, which tests/recovery covers."""

    def __init__(self, memory):
        self.savepoint = transaction.savepoint()
        self.records = [{version.id for version in record} for record in memory.records]
        self.turns = {place: memory.turns[place] for place in memory.held_turns}

    def restore(self, person, memory):
        """Nothing deleted is back, and what no deletion has touched is whole. Returns how much had been deleted."""
        ledger, receipts = list(Entry.objects.order_by("at", "public_id")), _receipts(person)
        transaction.savepoint_rollback(self.savepoint)
        backed_up = set(self.turns).union(*self.records)
        assert held_by(person) == backed_up
        for entry in ledger:
            replay(entry)

        turns = {place for place, turn in self.turns.items() if memory.turns.get(place) is turn}
        surviving = backed_up & {*turns, *(version.id for version in memory.versions)}
        assert turns.union(*filter(surviving.issuperset, self.records)) <= held_by(person) <= surviving
        versions = list(Version.objects.of(person).values_list("record", "is_current"))
        assert sorted(record for record, is_current in versions if is_current) == sorted(dict(versions))
        assert _receipts(person) == receipts
        return len(backed_up - surviving)


def _receipts(person):
    return set(Receipt.objects.of(person).values_list("public_id", "kind", "primary_deleted", "turns_deleted"))
