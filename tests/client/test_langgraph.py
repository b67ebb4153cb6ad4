import asyncio
import random
from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore
from langmem import create_manage_memory_tool, create_search_memory_tool

from memoryportal.accounts.organisations import change_settings
from memoryportal.client.langgraph import MemoryPortalStore
from tests.clients import ok, signed_in

HERS = ("memories", "odile")
PLACES = [HERS, (*HERS, "food"), (*HERS, "food", "é %"), (*HERS, "foo"), ("memories", "bram"), ("notes", "odile")]
KEYS = ["a", "A", "", "b\n%41", "mem_0"]
FILTERS = [
    None,
    {"n": 1},
    {"n": {"$gte": 1, "$lt": 3}},
    {"n": {"$ne": 2}},
    {"deep": {"tags": ["x"]}},
    {"content": "Tea."},
]


@pytest.fixture
def store(served, pellam):
    change_settings(pellam, {"consent_default": "granted"})
    return MemoryPortalStore(served)


def random_step(chance):
    place, key, pick = chance.choice(PLACES), chance.choice(KEYS), chance.choice
    value = {
        "n": pick([0, 1, 2, 3.0]),
        **pick(
            [
                {},
                {"content": "Tea."},
                {"content": "tea"},
                {"content": {"content": "Jam."}},
                {"deep": {"tags": ["x"], "token": None}},
            ]
        ),
    }
    prefix, wanted, query = place[: pick([0, 1, 2, 3])], pick(FILTERS), pick([None, "tea"])
    listing = {
        "prefix": pick([None, prefix, ("*", "odile")]),
        "suffix": pick([None, ("food",), ("odile", "*")]),
        "max_depth": pick([None, 1, 2]),
        "offset": pick([0, 1]),
    }

    def seen(item):
        return item and (item.namespace, item.key, item.value)

    return pick(
        [
            *[lambda store: store.put(place, key, value)] * 3,
            lambda store: store.delete(place, key),
            lambda store: seen(store.get(place, key)),
            lambda store: sorted(
                map(seen, store.search(prefix, filter=wanted, query=query, limit=100)), key=lambda item: item[:2]
            ),
            lambda store: len(store.search(prefix, filter=wanted, query=query, limit=2, offset=len(key) % 2)),
            lambda store: store.list_namespaces(**listing),
            lambda store: list(
                map(seen, store.batch([PutOp(place, key, None), PutOp(place, key, value), GetOp(place, key)]))
            ),
        ]
    )


def test_it_answers_as_langgraphs_own_store_does(store, served):
    ours, theirs, chance = MemoryPortalStore(served, subjects=["odile", "bram"]), InMemoryStore(), random.Random(1)

    for number in range(80):
        step = random_step(chance)
        assert step(ours) == step(theirs), number
        # InMemoryStore goes on listing a namespace that was emptied or only read. PostgresStore does not.
        for place in [place for place, items in theirs._data.items() if not items]:
            del theirs._data[place]


class State(TypedDict):
    said: str
    known: list


def test_a_graph_with_langmems_tools_reads_what_the_person_left(store, odile, hers):
    def agent(state):
        create_manage_memory_tool(HERS).invoke({"content": state["said"]})
        return {"known": create_search_memory_tool(HERS).invoke({"query": "heron"})}

    graph = StateGraph(State).add_node(agent).add_edge(START, "agent").compile(store=store)
    config, browser = {"configurable": {"thread_id": "thread-1"}}, signed_in(odile)
    graph.invoke({"said": "Keeps a heron."}, config)
    (record,) = ok(hers.get("/memory"))["records"]
    assert (record["text"], record["source_conversation"], record["use_count"]) == ("Keeps a heron.", "thread-1", 1)

    browser.post(f"/memories/{record['id']}/correct", {"text": "Fed a heron."})
    assert (
        '"value":{"content":"Fed a heron."}' in asyncio.run(graph.ainvoke({"said": "Keeps a heron."}, config))["known"]
    )
    browser.post(f"/memories/{record['id']}/delete", {"block": "on"})
    assert graph.invoke({"said": "Fed a heron."}, config)["known"] == "[]"


def test_versions_corrections_and_the_agents_own_delete(store, hers, odile):
    profile, browser = {"kind": "Profile", "content": {"home": "Leeds", "age": 40}}, signed_in(odile)
    store.put(HERS, "p", {"kind": "Profile", "content": {"home": "Oslo"}})
    store.put(HERS, "p", profile)
    store.delete(HERS, "p")
    store.put(HERS, "p", {"kind": "Profile", "content": {"home": "Oslo"}})
    store.put(HERS, "p", profile)
    (record,) = ok(hers.get("/memory"))["records"]
    assert (record["text"], record["updated_from"]["text"]) == ("home: Leeds; age: 40", "Oslo")

    browser.post(f"/memories/{record['id']}/correct", {"text": "Lives in Porto."})
    store.put(HERS, "p", {"content": "Lives in Ghent."})
    browser.post("/memories/add", {"text": "Rows.", "namespace": "langgraph.memories"})

    typed, corrected = store.search(HERS)
    assert corrected.value == {"kind": "Memory", "content": {"content": "Lives in Porto."}}
    assert store.get(HERS, typed.key).value["content"] == {"content": "Rows."}
    ok(hers.post("/consent", {"state": "withdrawn"}))
    assert (store.put(HERS, "q", profile), store.get(HERS, "p"), store.search(HERS)) == (None, None, [])
    with pytest.raises(ValueError, match="names nobody"):
        store.search(("memories",))
