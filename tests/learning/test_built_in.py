import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryportal.accounts.principal import Principal
from memoryportal.core.turns import NewTurn
from memoryportal.learning import built_in, gate
from memoryportal.learning.proposals import Said
from memoryportal.learning.requesting import keep_as_said
from tests.clients import ok, refusal, tables_containing, words_of


def kept(text):
    return [each.text for each in built_in.propose([Said(1, "user", text)])]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Hi! I live in Lisbon. What's the weather like?", ["I live in Lisbon."]),
        ("im allergic to walnuts\nany ideas for lunch", ["im allergic to walnuts"]),
        (
            "Some background about me:\n- I teach at St. Brede's.\n- My son is six.",
            ["I teach at St. Brede's.", "My son is six."],
        ),
        ("From now on, give me distances in kilometres.", ["From now on, give me distances in kilometres."]),
        ("Where do I live?", []),
        ("I live in Leeds but please don't remember that.", []),
        ("I am a doctor. Just kidding.", []),
        ("Thanks, I appreciate it!", []),
        ("Write me a poem about my cat.", []),
        ("I need a title for this.", []),
        ("If I lived in Oslo, I would ski.", []),
        ("Pretend that you are my coach. I am a famous sprinter.", []),
        ("Translate this: I live in Oslo. I have two dogs.", []),
        ('She wrote "I own a lighthouse and I love it."', []),
        ("> I own a lighthouse.\nI own a van.", ["I own a van."]),
        ("```\n# I own a lighthouse.\n```", []),
    ],
)
def test_what_it_keeps(message, expected):
    assert kept(message) == expected


@given(st.lists(st.sampled_from(["I live in Lisbon.", '"', "```", "\n", ":", "'"]) | st.text(max_size=9)).map(" ".join))
def test_whatever_it_keeps_is_in_the_turn(text):
    said = Said(1, "user", text.replace("\0", ""))

    assert all(gate.judge(each, {1: said}, ()) != "quote_not_found" for each in built_in.propose([said]))


def test_the_loop_gives_a_line_with_its_words_once_however_often_it_is_asked(hers, her_pages, learn):
    history = [
        {"role": "system", "content": "I am a helpful assistant."},
        {"role": "user", "content": [{"type": "text", "text": "Hello! I live in Lisbon."}, {"type": "image_url"}]},
        {"role": "assistant", "content": "I love Lisbon."},
    ]

    first, again = learn(*history), learn(*history)
    later = learn(*history, "I keep bees. I always use the PIN 4471.")

    assert [len(each["written"]) for each in (first, again, later)] == [1, 0, 1]
    assert (later["status"], later["rejected"]) == ("done", {"refused_by_policy": 1})
    (record,) = hers.recall("Which city do I live in?")
    assert (record["evidence"]["quote"], record["assertion_count"]) == ("I live in Lisbon.", 1)
    assert record["written_by"] == "extractor:built-in / gate:1"
    assert "You said I live in Lisbon." in words_of(her_pages.get("/"))
    assert tables_containing("helpful") == set()


def test_asking_twice_before_the_job_runs_is_one_learning(hers, work):
    hers.say("c", 1, "I keep bees.")

    first, second = (ok(hers.post("/conversations/c/learn"), 202) for _ in range(2))

    assert (first, first["status"], tables_containing("keep bees")) == (second, "queued", {"conversations_turn"})


def test_what_was_deleted_is_not_learned_from_the_same_history(hers, learn):
    learn("I keep bees.", {"role": "assistant", "content": "Nice."})
    hers.delete(hers.recall("bees")[0], evidence="delete")

    learn("I keep bees.", {"role": "assistant", "content": "Nice."}, "I row.  I own a van.")

    assert tables_containing("keep bees") == set()


@pytest.mark.parametrize("meanwhile", ["withdrawal", "turn", "conversation", "everything"])
def test_all_is_checked_again_when_it_writes(hers, work, meanwhile):
    hers.say("c", 1, "I keep bees.")
    asked = ok(hers.post("/conversations/c/learn"), 202)
    path, body = {
        "withdrawal": ("/consent", {"state": "withdrawn"}),
        "turn": ("/conversations/c/turns/delete", {"turns": [1]}),
        "conversation": ("/conversations/c/delete", None),
        "everything": ("/memory/delete", {"all": True}),
    }[meanwhile]
    ok(hers.post(path, body))

    work()

    status = ok(hers.get(f"/learnings/{asked['learning_id']}"))["status"]
    assert (hers.texts(), status) == ([], "failed" if meanwhile == "withdrawal" else "done")


@pytest.mark.parametrize(("cleared", "learned"), [("work", []), ("home", ["I keep bees."])])
def test_clearing_a_namespace_ends_only_the_learning_for_it(hers, work, cleared, learned):
    hers.say("c", 1, "I keep bees.")
    ok(hers.post("/conversations/c/learn", {"namespace": "work"}), 202)
    ok(hers.post("/memory/delete", {"namespace": cleared}))

    work()

    assert hers.texts() == learned


def test_a_conversation_that_is_not_held_is_refused(hers):
    assert refusal(hers.post("/conversations/nowhere/learn")) == (404, "not_found")


@pytest.mark.parametrize("is_extracted", [True, False])
def test_a_memory_is_not_dated_later_than_its_turn_arrived(hers, odile, work, is_extracted):
    turn = NewTurn(turn=1, role="user", text="I live in Lisbon.", at="2090-01-01T00:00:00Z")
    hers.say("c", 1, turn.text, at=turn.at.isoformat())

    if is_extracted:
        ok(hers.post("/conversations/c/learn"), 202)
        work()
    else:
        keep_as_said(Principal.operator(odile), "c", [turn], options={})

    (record,) = ok(hers.get("/memory"))["records"]
    assert record["event_time"] <= record["written_at"]


def test_a_turn_kept_as_said_is_a_repeat_though_a_replaced_version_cites_its_conversation(hers, odile):
    turn = NewTurn(turn=1, role="user", text="I live in Lisbon.")
    hers.say("c", 1, turn.text)
    hers.write("Chats a lot.", key="habit", evidence={"conversation_id": "c"})
    hers.write("Is quiet.", key="habit")

    learnings = [keep_as_said(Principal.operator(odile), "c", [turn], options={}) for _ in range(2)]

    assert [kept["outcome"] for each in learnings for kept in each.written] == ["created", "duplicate"]
