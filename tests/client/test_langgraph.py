import asyncio
import random
from datetime import UTC, datetime, timedelta
from typing import TypedDict

import pytest
import time_machine
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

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


@pytest.mark.parametrize("seed", [1, 2])
def test_it_answers_as_langgraphs_own_store_does(store, served, seed):
    ours, theirs, chance = MemoryPortalStore(served, subjects=["odile", "bram"]), InMemoryStore(), random.Random(seed)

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
    from langgraph.graph import START, StateGraph
    from langmem import create_manage_memory_tool, create_search_memory_tool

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


def test_a_query_is_ranked_as_recall_ranks_across_filters_namespaces_and_pages(store, hers):
    store.put(HERS, "dog", {"text": "Walks a dog.", "a": {"b": 1}})
    store.put((*HERS, "car"), "van", {"text": "Owns a van.", "a": {"b": 1}})
    store.put(HERS, "hidden", {"text": "Dogs, dogs.", "a": {"b": 1}}, index=False)
    store.put(HERS, "other", {"text": "Dogs.", "a": {"b": 2}})

    pages = [store.search(HERS, query="dogs", filter={"a.b": 1}, limit=1, offset=at) for at in range(4)]

    assert [[(item.key, bool(item.score)) for item in page] for page in pages] == [
        [("dog", True)],
        [("hidden", False)],
        [("van", False)],
        [],
    ]
    assert sorted(record["use_count"] for record in ok(hers.get("/memory"))["records"]) == [0, 1, 1, 1]
    assert [item.key for item in store.search((*HERS, "car"), query="vans", limit=1)] == ["van"]


def test_an_item_keeps_its_birth_and_lives_for_its_ttl_from_its_last_read(store):
    store.put(HERS, "k", {"at": datetime(2026, 1, 2, tzinfo=UTC)})
    born = store.get(HERS, "k")
    with time_machine.travel(timedelta(minutes=1)) as clock:
        for minutes in (None, 10):
            store.put(HERS, "k", {"text": "Later."}, ttl=minutes)
        clock.shift(timedelta(minutes=8))
        later = store.get(HERS, "k")
        clock.shift(timedelta(minutes=8))
        assert store.get(HERS, "k", refresh_ttl=False)
        clock.shift(timedelta(minutes=3))
        assert store.get(HERS, "k") is None

    assert (born.value, born.created_at) == ({"at": "2026-01-02T00:00:00Z"}, later.created_at)
    assert later.updated_at > later.created_at


def test_nobody_is_invented_and_nobody_is_pooled(store, served, pellam):
    for namespace, cause in (
        (("u-1", "memories"), "subject_at"),
        (("instructions", "email_agent"), "another store"),
        (("memories", "{id}"), "filled in"),
    ):
        with pytest.raises(ValueError, match=cause):
            store.put(namespace, "k", {"text": "A."})
    assert (store.get(("memories", "nobody"), "k"), store.search(("memories", "nobody"))) == (None, [])
    assert not pellam.person_set.exists()

    by_address = MemoryPortalStore(
        served, subject_at=0, subject_of=lambda label: label.replace(",", "."), namespaces={("memories",): "default"}
    )
    by_address.put(("o@pellam,example", "memories"), "k", {"text": "Rows."})
    assert [each.text for each in served.acting_for("o@pellam.example").recall("rows").records] == ["Rows."]
    assert by_address.list_namespaces(prefix=("o@pellam,example",)) == [("o@pellam,example", "memories")]


@pytest.mark.parametrize(
    "run", [lambda graph, state: graph.invoke(state), lambda graph, state: asyncio.run(graph.ainvoke(state))]
)
def test_an_agent_is_told_that_memory_is_off_and_its_run_goes_on(store, hers, run):
    from langchain_core.messages import AIMessage
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode
    from langmem import create_manage_memory_tool

    ok(hers.post("/consent", {"state": "withdrawn"}))
    tools = StateGraph(MessagesState).add_node("tools", ToolNode([create_manage_memory_tool(HERS)]))
    call = AIMessage("", tool_calls=[{"id": "1", "name": "manage_memory", "args": {"content": "Rows."}}])

    told = run(tools.add_edge(START, "tools").compile(store=store), {"messages": [call]})["messages"][-1]

    assert (told.status, told.content[:23]) == ("error", "Nothing was remembered.")
