"""Calls every method of whichever client is on the path. test_upgrade.py runs it with a release's."""

import asyncio
import inspect
import io
import json
import sys

import pytest

from memoryportal import client as released
from memoryportal.client.langgraph import MemoryPortalStore

url, key, expected_place = sys.argv[1:]
assert released.__file__.startswith(expected_place)
methods = {name for name, _ in inspect.getmembers(released.Client, inspect.isfunction) if name[0] != "_"}
called = set()


class Watched(released.Client):
    def __getattribute__(self, name):
        called.add(name)
        return super().__getattribute__(name)


app = Watched(url, key)
her = app.acting_for("newcomer", name="Nadia Newcomer")
with pytest.raises(released.MemoryOff):
    her.recall("heron")
assert her.set_consent("granted").state == her.consent().state == "granted"

her.add_turns("c", [{"turn": turn, "role": "user", "text": f"My heron, {turn}."} for turn in (1, 2)], title="Birds")
one, two = ({"conversation_id": "c", "turn": turn} for turn in (1, 2))
first = her.write("Keeps a heron.", derivation="stated", evidence=one, key="pet").record
again = her.write("Keeps a heron.", derivation="inferred", evidence=two, key="pet")
assert (again.outcome, [each.quote for each in again.record.more_evidence]) == ("duplicate", ["My heron, 2."])
assert [(each.id, each.evidence.quote) for each in her.recall("herons").records] == [(first.id, "My heron, 1.")]
assert her.used([first.id]).counted == 1

corrected = her.correct(first.id, "Keeps an egret.").record
with pytest.raises(released.Pinned):
    her.write("Keeps a crow.", derivation="inferred", key="pet")
assert her.confirm(corrected.id).record.confirmed_at
restored = her.restore(first.id).record
assert [each.text for each in her.get(restored.id).versions] == ["Keeps an egret.", "Keeps a heron."]
assert [each.id for each in her.records()] == [each.id for each in her.list_page().items] == [restored.id]
assert her.namespaces().namespaces == ["default"]
assert [turn.text for turn in her.turns("c")] == ["My heron, 1.", "My heron, 2."]
her.export(exported := io.BytesIO())
assert len(json.loads(exported.getvalue())["records"]) == 3

assert her.delete(corrected.id, only_this_version=True).primary_deleted == 0
receipt = her.delete(restored.id)
assert (her.receipt(receipt.receipt_id).primary_deleted, "source_conversation" in receipt.retained) == (1, True)
with pytest.raises(released.Suppressed):
    her.write("Keeps a heron.", derivation="inferred")
assert her.delete_conversation("c").turns_deleted == 2
assert her.delete_many(ids=[her.write("Rows.", derivation="unknown").record.id]).primary_deleted == 1
assert len(list(her.receipts())) == 4
assert all([list(her.operations()), list(her.access_log()), her.usage().charges, her.capabilities().as_sent()])
assert her.portal_link().url.startswith(url)

store = MemoryPortalStore(app)
store.put(("memories", "newcomer"), "drink", {"content": "Drinks oolong."})
assert [each.key for each in store.search(("memories", "newcomer"), query="oolong")] == ["drink"]
store.delete(("memories", "newcomer"), "drink")
assert store.get(("memories", "newcomer"), "drink") is None


async def write_and_list():
    async with released.AsyncClient(url, key) as waiting:
        person = await waiting.acting_for("newcomer")
        await person.write("Sails.", derivation="stated")
        return [each.text async for each in person.records()]


assert asyncio.run(write_and_list()) == ["Sails."]
app.close()
assert methods - called == set()
