"""What real model servers do, and what others do while a model thinks."""

import json
from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from memoryportal.accounts.language_models import ModelSettings, set_model
from memoryportal.accounts.principal import Principal
from memoryportal.departures.erasure import ErasureRequest, erase_subject
from memoryportal.learning import endpoint
from tests.clients import Api, OpenForm, ok, refusal, tables_containing, words_of
from tests.learning.conftest import after_a_while, proposal, proposing, saying

BEES = proposal("Keeps bees.", "I keep bees")
AS_JSON = json.dumps({"memories": [BEES]})
TOO_LONG = 400, {"error": {"message": "the request exceeds the available context size"}}, {}


@pytest.mark.parametrize(
    "answers",
    [
        [saying(f"Here you are:\n```json\n{AS_JSON}\n```")],
        [saying(f'<think>Perhaps {{"memories": []}}?</think>{AS_JSON}')],
        [saying(f"Let me see. {{ hmm </think>\n{AS_JSON}")],
        [saying(json.dumps([BEES]))],
        [saying([{"type": "text", "text": AS_JSON}])],
        [(400, {"error": "response_format json_schema is not supported"}, {})] * 2 + [saying(AS_JSON)],
    ],
)
def test_an_answer_in_any_usual_dress_is_read(hers, model, learn, answers):
    model.answers = list(answers)

    assert (learn("I keep bees.")["status"], hers.texts()) == ("done", ["Keeps bees."])
    assert model.requests[0]["response_format"]["type"] == "json_schema"


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (saying(None, refusal="I cannot help with Quillon."), "model_refused"),
        (saying("I cannot help with Quillon."), "unreadable_answer"),
        (saying(AS_JSON[:-9], "length"), "answer_cut_off"),
        (TOO_LONG, "context_too_short"),
        ((401, {"error": "Quillon"}, {}), "key_refused"),
        ((307, {}, {"Location": "/v1/elsewhere"}), "request_refused"),
        ((200, ["Quillon"], {}), "unreadable_answer"),
        ((503, {}, {}), "unavailable"),
        (after_a_while, "timed_out"),
    ],
)
def test_a_failure_is_visible_and_loses_no_turn(hers, her_pages, model, learn, work, monkeypatch, caplog, answer, code):
    model.answers = [answer]
    with monkeypatch.context() as patch:
        patch.setattr(endpoint, "SECONDS_TO_ANSWER", 0.1 if answer is after_a_while else 30)
        id_ = learn("I keep bees.")["learning_id"]
        for minutes in (1, 2, 3):
            with time_machine.travel(timezone.now() + timedelta(minutes=minutes)):
                work()

    failed = ok(hers.get(f"/learnings/{id_}"))
    assert (failed["status"], failed["error"]["code"], hers.texts()) == ("failed", code, [])
    assert "these messages failed" in words_of(her_pages.get("/conversations/c"))
    assert (code in caplog.text, "Quillon" in caplog.text, tables_containing("Quillon")) == (True, False, set())

    model.answers = [proposing(BEES)]
    assert (learn()["status"], hers.texts()) == ("done", ["Keeps bees."])
    assert "these messages failed" not in words_of(her_pages.get("/conversations/c"))


def test_it_waits_as_long_as_a_429_asks(hers, model, learn, work):
    model.answers = [(429, {}, {"Retry-After": "90"}), proposing(BEES)]
    waiting, seen = learn("I keep bees."), []

    for seconds in (80, 100):
        with time_machine.travel(timezone.now() + timedelta(seconds=seconds)):
            work()
        seen.append(hers.texts())

    assert (waiting["status"], waiting["error"]["code"], seen) == ("queued", "rate_limited", [[], ["Keeps bees."]])


def test_a_short_context_gets_the_turns_in_pieces(hers, model, learn):
    def small(request):
        turns = json.loads(request["messages"][-1]["content"])["turns"]
        if sum(len(each["text"]) for each in turns) > 700:
            return TOO_LONG
        return proposing(
            *(proposal("Keeps bees.", "I keep bees", each["turn"]) for each in turns if "bees" in each["text"])
        )

    model.answers = [small]

    assert (learn("Hello there.", f"{'And so on. ' * 200}I keep bees.")["status"], hers.texts()) == (
        "done",
        ["Keeps bees."],
    )


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("meanwhile", ["write", "turn", "withdrawal", "erasure"])
def test_no_lock_is_held_while_the_model_thinks(hers, pellam, model, work, meanwhile):
    def thinking(request):
        other = Api(hers.secret)
        {
            "write": lambda: other.write("Rows."),
            "turn": lambda: ok(other.post("/conversations/c/turns/delete", {"turns": [1]})),
            "withdrawal": lambda: ok(other.post("/consent", {"state": "withdrawn"})),
            "erasure": lambda: erase_subject(
                Principal.operator_of(pellam), ErasureRequest(subject="odile", shared="keep", reason="R")
            ),
        }[meanwhile]()
        connection.close()
        return proposing(BEES)

    model.answers = [thinking]
    hers.say("c", 1, "I keep bees.")
    ok(hers.post("/conversations/c/learn"), 202)

    work()

    assert tables_containing("Keeps bees") == ({"memories_version"} if meanwhile == "write" else set())
    assert len(model.requests) == 1


@pytest.fixture
def processor(pellam, model):
    set_model(pellam, ModelSettings(url=model.url, name="big", processor="Tarn AI", retention_days=30))
    model.answers = [proposing(BEES)]


def test_a_processor_gets_nothing_until_consent_names_it(hers, her_pages, model, processor, learn, work):
    hers.say("c", 1, "I keep bees.")
    assert refusal(hers.post("/conversations/c/learn")) == (403, "processor_consent_required")
    assert ok(hers.post("/consent", {"state": "granted", "processors": ["Tarn AI"]}))["processors"] == ["Tarn AI"]
    asked = ok(hers.post("/conversations/c/learn"), 202)

    OpenForm(her_pages, "/settings", "Stop sending").browser.post("/settings/processor", {"name": "Tarn AI"})
    work()

    stopped = ok(hers.get(f"/learnings/{asked['learning_id']}"))
    assert (stopped["status"], stopped["data_policy"]["external_processors"], model.requests) == ("failed", [], [])
    assert refusal(hers.post("/consent", {"processors": ["Tarn AI"]})) == (403, "withdrawn_by_person")
    her_pages.post("/settings/processor", {"name": "Tarn AI", "allow": ""})
    assert learn()["data_policy"]["external_processors"] == ["Tarn AI"]
    assert ok(hers.post("/consent", {"state": "withdrawn"}))["processors"] == []


def test_receipts_for_what_it_saw_name_its_logs(hers, pellam, processor, learn):
    ok(hers.post("/consent", {"processors": ["Tarn AI"]}))
    shown = hers.write("Rows.")
    learn("I keep bees.")
    unseen, in_30 = hers.write("Swims."), str(timezone.now().date() + timedelta(days=30))
    set_model(pellam, None)

    receipts = [hers.delete(each) for each in (shown, hers.recall("bees")[0], unseen)]
    receipts.append(ok(hers.post("/conversations/c/delete")))

    stage = {"store": "Tarn AI", "status": "aged_out_by", "basis": "declared", "date": in_30}
    assert [stage in receipt["derived"] for receipt in receipts] == [True, True, False, True]
