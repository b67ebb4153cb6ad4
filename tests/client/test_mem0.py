"""Mem0's own client, against a real server."""

import asyncio
import json
import os
import tempfile

import pytest

from memoryportal.accounts.holds import place_hold
from memoryportal.accounts.keys import create_key
from memoryportal.accounts.models import Kind, Person
from memoryportal.accounts.organisations import change_settings
from memoryportal.accounts.principal import Principal
from memoryportal.deletion.on_request import delete
from tests.clients import ok, words_of

ODILE = {"user_id": "odile"}
OLD_ID = "0b9f6c1e-1111-4222-8333-444455556666"


@pytest.fixture
def connect(live_server, pellam):
    os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": tempfile.gettempdir() + "/memoryportal-tests-mem0"}
    import mem0

    change_settings(pellam, {"consent_default": "granted"})
    key = create_key(pellam, name="shop", kind=Kind.MEM0).secret
    return lambda kind="MemoryClient": getattr(mem0, kind)(api_key=key, host=f"{live_server.url}/mem0")


@pytest.fixture
def client(connect):
    return connect()


def texts(answer):
    return [each["memory"] for each in answer["results"]]


def failure(call, *arguments, **options):
    with pytest.raises(Exception) as caught:
        call(*arguments, **options)
    return caught.value.debug_info["status_code"], str(caught.value)


def test_a_program_for_the_hosted_service(client, hers, his, her_pages):
    his.write("We keep bees at the office.", scope="org")
    chat = [{"role": "user", "content": "Hi! I keep bees."}, {"role": "assistant", "content": "I love bees."}]
    added = client.add(chat, user_id="odile", metadata={"topic": "hobby"}, timestamp=1_700_000_000)
    client.add("I live in Lisbon.", filters=ODILE | {"run_id": "run 7", "agent_id": "guide"})
    id_ = added["results"][0]["id"]

    assert (added["status"], added["results"][0]["data"]) == ("SUCCEEDED", {"memory": "I keep bees."})
    assert client.client.get(f"/v1/event/{added['event_id']}/").json()["results"] == added["results"]
    assert "You said I keep bees." in words_of(her_pages.get("/"))
    found = client.search("any bees?", filters=ODILE)["results"]
    assert [(each["memory"], each["score"] > 0.5) for each in found] == [
        ("I keep bees.", True),
        ("I live in Lisbon.", False),
    ]
    assert texts(client.search("any bees?", filters=ODILE, threshold=0.3)) == ["I keep bees."]
    assert (found[0]["metadata"], found[0]["created_at"][:10]) == ({"topic": "hobby"}, "2023-11-14")
    assert (found[1]["run_id"], found[1]["agent_id"], found[1]["metadata"]) == ("run 7", "guide", {})

    assert client.update(id_, text="Keeps two hives.")["id"] == id_
    client.update(id_, metadata={"topic": "work"}, expiration_date="2099-01-31")
    now = client.get(id_)
    assert (now["memory"], now["metadata"], now["expiration_date"]) == (
        "Keeps two hives.",
        {"topic": "work"},
        "2099-01-31",
    )
    assert [(each["event"], each["old_memory"]) for each in client.history(id_)] == [
        ("ADD", None),
        ("UPDATE", "I keep bees."),
    ]
    assert hers.record({"id": id_})["pinned"] is False

    receipt = ok(hers.get(f"/receipts/{client.delete(id_)['receipt_id']}"))
    assert (receipt["via"], failure(client.get, id_)[0]) == ("shop", 404)
    assert sorted(each["name"] for each in client.users()["results"]) == ["bram", "odile"]
    client.delete_users(user_id="odile")
    assert [each["name"] for each in client.users()["results"]] == ["bram"]
    assert texts(client.add(chat, user_id="odile")) == ["I keep bees."]


def test_filters_pages_and_batches(client):
    for person, text, more in (
        ("odile", "Rows.", {"agent_id": "a", "metadata": {"n": 1}}),
        ("odile", "Swims.", {"agent_id": "b", "metadata": {"n": 2}, "timestamp": 1_600_000_000}),
        ("odile", "Rows.", {"agent_id": "c"}),
        ("bram", "Runs.", {"app_id": "x"}),
    ):
        client.add(text, user_id=person, infer=False, **more)
    both = {"user_id": {"in": ["odile", "bram", "nobody"]}}

    for filters, expected in (
        ({"AND": [ODILE, {"agent_id": "a"}]}, "Rows."),
        (ODILE | {"agent_id": "c"}, "Rows."),
        (both | {"agent_id": "*"}, "Rows. Swims."),
        ({"OR": [ODILE | {"metadata": {"n": {"gte": 2}}}, {"user_id": "bram"}]}, "Runs. Swims."),
        ({"AND": [both, {"NOT": [ODILE]}]}, "Runs."),
        (both | {"created_at": {"lt": "2021-01-01T00:00:00"}}, "Swims."),
        ({"user_id": "nobody"}, ""),
    ):
        answers = client.get_all(filters=filters), client.search("anything", filters=filters)
        assert [" ".join(sorted(texts(each))) for each in answers] == [expected] * 2, filters
    pages = [client.get_all(filters=both, page=number, page_size=2) for number in (1, 2)]
    assert [(each["count"], len(each["results"]), bool(each["next"])) for each in pages] == [
        (3, 2, True),
        (3, 1, False),
    ]
    assert not Person.objects.filter(subject="nobody").exists()

    runs, swims, rows = (each["id"] for page in pages for each in page["results"])
    client.batch_update([{"memory_id": runs, "text": "Jogs."}, {"memory_id": rows, "text": "Sculls."}])
    client.delete_all(filters=ODILE | {"agent_id": "b"})
    assert sorted(texts(client.get_all(filters=both))) == ["Jogs.", "Sculls."]
    assert failure(client.batch_delete, [{"memory_id": runs}, {"memory_id": swims}])[0] == 404
    assert len(client.batch_delete([{"memory_id": runs}, {"memory_id": rows}])["receipt_ids"]) == 2


def test_what_the_person_deleted_stays_deleted_however_the_history_is_sent(client, hers, her_pages):
    chat = [{"role": "user", "content": "Hello"}, {"role": "user", "content": "I keep bees."}]
    id_ = client.add(chat, user_id="odile")["results"][0]["id"]
    her_pages.post(f"/memories/{id_}/delete", {"block": "on"})

    for again in (
        chat,
        [*chat, {"role": "user", "content": "Bye"}],
        [chat[1], *({"role": "user", "content": each} for each in ("Bye", "Oh"))],
    ):
        assert (texts(client.add(again, user_id="odile")), hers.texts()) == ([], [])


def test_a_history_counts_as_new_after_the_applications_own_delete_all(client, hers):
    chat = [{"role": "user", "content": "Hello"}, {"role": "user", "content": "I keep bees."}]
    for _ in range(2):
        assert texts(client.add(chat, user_id="odile")) == hers.texts() == ["I keep bees."]
        ok(hers.post("/memory/delete", {"namespace": "another"}))
        assert texts(client.add(chat, user_id="odile")) == []

        client.delete_all(user_id="odile")

        assert hers.texts() == []


def test_refusals_say_why(client, hers, load):
    load([{"person": "odile", "text": "Rows.", "external_id": OLD_ID}])
    ok(hers.post(f"/memory/{client.get(OLD_ID)['id']}/confirm"))

    assert failure(client.update, OLD_ID, text="Swims.")[0] == 409
    assert [failure(client.get, each)[0] for each in ("seven", OLD_ID.replace("0b", "0c"))] == [400, 404]
    for call in (
        lambda: client.add("Hi", agent_id="a"),
        lambda: client.get_all(filters={"user_id": "*"}),
        client.delete_all,
    ):
        assert (failure(call)[0], "belongs to a person" in failure(call)[1]) == (400, True)
    assert failure(client.add, "Hi", user_id="odile", enable_graph=True) == (
        501,
        "Memory Portal does not have Mem0's enable_graph; leave it out.",
    )
    assert failure(client.get_summary)[0] == 501
    ok(hers.post("/consent", {"state": "withdrawn"}))
    assert failure(client.add, "I row.", user_id="odile")[0] == 403


def test_the_async_client(connect, her_pages):
    async def program():
        client = connect("AsyncMemoryClient")
        await client.add([{"role": "assistant", "content": "Try the ferry."}], user_id="odile", infer=False)
        return await client.search("ferry", filters=ODILE)

    assert texts(asyncio.run(program())) == ["Try the ferry."]
    assert "by the assistant, not by you" in words_of(her_pages.get("/"))


def test_a_history_without_a_run_undoes_no_deletion_and_a_message_can_serve_two_agents(client):
    history = [{"role": "user", "content": "I own a boat."}, {"role": "assistant", "content": "Nice."}]
    client.delete(client.add(history, **ODILE)["results"][0]["id"])
    client.add(history, **ODILE)
    for agent in "ab":
        client.add("I like tea.", agent_id=agent, **ODILE)

    assert (
        texts(client.get_all(filters=ODILE))
        == texts(client.get_all(filters=ODILE | {"agent_id": "b"}))
        == ["I like tea."]
    )


def test_an_update_leaves_it_to_the_write_rules_whether_a_text_is_new(client):
    client.add("I live in lisbon", user_id="odile", infer=False)
    (id_,) = (each["id"] for each in client.get_all(filters=ODILE)["results"])

    assert client.update(id_, text="I live in Lisbon.")["text"] == "I live in lisbon"
    with pytest.raises(Exception, match="timestamp"):
        client.update(id_, text="I live in Lisbon.", timestamp=1_700_000_000)
    assert client.update(id_, text="I live in Oslo.", expiration_date="2020-01-01")["text"] == "I live in Oslo."


CHAT = [
    {"role": ("user", "assistant")[number % 2], "content": text}
    for number, text in enumerate(["I live in Leeds.", "Fine.", "I keep bees.", "Nice.", "I have a dog.", "Good."])
]


def texts_in(client):
    return {each["memory"]: each["id"] for each in client.get_all(filters=ODILE)["results"]}


def test_a_window_that_is_sent_again_brings_a_deleted_fact_back_only_after_a_fresh_start(client):
    client.add("I play the oboe.", user_id="odile", timestamp=4_000_000_000)
    client.add(CHAT[:4], user_id="odile")
    client.delete(texts_in(client)["I keep bees."])

    for _ in range(2):
        client.add(CHAT[2:], user_id="odile")
        assert texts_in(client).keys() == {"I play the oboe.", "I live in Leeds.", "I have a dog."}

    client.delete_all(user_id="odile")
    client.add(CHAT[2:], user_id="odile")
    assert texts_in(client).keys() == {"I keep bees.", "I have a dog."}


def test_a_system_prompt_does_not_make_a_history_of_a_lone_message(client):
    messages = [{"role": "system", "content": "Be kind."}, CHAT[2]]
    client.add(messages, user_id="odile")
    client.delete(texts_in(client)["I keep bees."])

    client.add(messages, user_id="odile")

    assert texts_in(client).keys() == {"I keep bees."}


def test_a_history_kept_as_said_does_not_bring_back_what_was_updated(client):
    client.add(CHAT[:1], user_id="odile", run_id="r", infer=False)
    client.update(texts_in(client)["I live in Leeds."], text="I live in Lisbon.")

    client.add(CHAT[:2], user_id="odile", run_id="r", infer=False)

    assert texts_in(client).keys() == {"I live in Lisbon.", "Fine."}


def test_an_update_cannot_write_the_lists_of_runs(client):
    client.add(CHAT[:1], user_id="odile")

    with pytest.raises(Exception, match="use another"):
        client.update(texts_in(client)["I live in Leeds."], metadata={"mem0": {"run_id": ["x"]}})


def test_an_import_reads_dates_and_runs_as_add_does(client, load):
    row = {"memory": "Rows.", "user_id": "odile", "expiration_date": "2099-01-31"}

    load([row | {"id": run, "run_id": run} for run in ("r1", "r2")])

    found = [client.get_all(filters=ODILE | {"run_id": run})["results"] for run in ("r1", "r2")]
    assert [each["expiration_date"] for (each,) in found] == ["2099-01-31"] * 2


@pytest.mark.parametrize("is_a_batch", [True, False])
def test_a_hold_on_one_person_refuses_before_anothers_memories_have_gone(client, pellam, odile, is_a_batch):
    ids = [client.add("I row.", user_id=name, infer=False)["results"][0]["id"] for name in ("bram", "odile")]
    place_hold(Principal.operator_of(pellam), odile, reason="A dispute")

    with pytest.raises(Exception, match="nothing was deleted"):
        if is_a_batch:
            client.batch_delete([{"memory_id": id_} for id_ in ids])
        else:
            client.delete_all(filters=json.dumps({"user_id": {"in": ["bram", "odile"]}}))

    assert client.get(ids[0])["memory"] == "I row."


def test_a_hold_that_is_placed_halfway_does_not_say_that_nothing_went(client, pellam, odile, monkeypatch):
    ids = [client.add("I row.", user_id=name, infer=False)["results"][0]["id"] for name in ("bram", "odile")]

    def delete_and_hold(principal, request):
        receipt = delete(principal, request)
        place_hold(Principal.operator_of(pellam), odile, reason="A dispute")
        return receipt

    monkeypatch.setattr("memoryportal.mem0_api.views.delete", delete_and_hold)
    with pytest.raises(Exception, match="only some people's memories were deleted: see del_"):
        client.batch_delete([{"memory_id": id_} for id_ in ids])

    assert [texts(client.get_all(filters={"user_id": name})) for name in ("bram", "odile")] == [[], ["I row."]]


def test_a_run_that_is_kept_as_said_counts_as_new_after_delete_all(client):
    for _ in range(2):
        assert texts(client.add(CHAT[:1], user_id="odile", run_id="r", infer=False)) == ["I live in Leeds."]
        client.delete_all(user_id="odile")


def test_a_chat_with_no_run_that_opens_as_a_deleted_one_did_is_refused_until_a_fresh_start(client, hers, her_pages):
    client.add(CHAT[:2], user_id="odile")
    her_pages.post(f"/conversations/{hers.export()['conversations'][0]['id']}/delete")

    assert failure(client.add, CHAT[:3], user_id="odile")[0] == 410
    client.delete_all(user_id="odile")
    assert "I keep bees." in texts(client.add(CHAT[:3], user_id="odile"))


def test_an_old_id_that_two_people_have_reaches_neither(client, load, hers, his):
    load([{"person": name, "text": "Rows.", "external_id": OLD_ID} for name in ("odile", "bram")])

    assert [failure(call, OLD_ID)[0] for call in (client.get, client.delete)] == [400, 400]
    assert hers.texts() == his.texts() == ["Rows."]
