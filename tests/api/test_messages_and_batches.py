from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from tests.clients import ok, refusal, words_of


def send(api, *texts):
    messages = [{"role": "user" if text.islower() else "assistant", "content": text} for text in texts]
    return ok(api.post("/conversations/c/messages", {"messages": messages}))["turns"]


@pytest.mark.parametrize(
    ("then", "numbers"),
    [("a B c D e", [1, 2, 3, 4, 5]), ("c D e", [3, 4, 5]), ("e", [5]), ("a B", [1, 2]), ("c D", [3, 4]), ("c", [5])],
)
def test_a_history_a_window_a_retry_and_a_new_message_are_told_apart(hers, then, numbers):
    send(hers, *"aBcD")

    assert send(hers, *then.split()) == numbers


def test_a_deleted_message_stays_deleted_and_swallows_no_new_one(hers):
    send(hers, *"aBc")
    ok(hers.post("/conversations/c/turns/delete", {"turns": [3]}))

    assert (send(hers, "d"), send(hers, *"aBcdE")) == ([4], [1, 2, 3, 4, 5])
    assert [turn["text"] for turn in ok(hers.get("/conversations/c"))["turns"]] == ["a", "B", None, "d", "E"]


def test_a_batch_goes_on_past_a_refusal_and_can_be_sent_again(hers):
    hers.delete(hers.write("Gone."))
    body = {"records": [{"text": text, "derivation": "inferred"} for text in ("One.", "Gone.", "One.", "Two.")]}

    first, again = (ok(hers.post("/memory/batch", body, headers={"Idempotency-Key": "k"}))["results"] for _ in range(2))

    outcomes = [[each.get("outcome") or each["error"]["code"] for each in results] for results in (first, again)]
    assert outcomes == [["created", "suppressed", "duplicate", "created"]] * 2
    assert [each["assertion_count"] for each in ok(hers.get("/memory"))["records"]] == [1, 2]


def test_metadata_and_expiry_can_be_changed_and_a_duplicate_says_what_it_ignored(hers):
    record, soon = hers.write("Rows.", metadata={"n": 1}), (timezone.now() + timedelta(minutes=5)).isoformat()
    assert ok(hers.try_write("Rows.", metadata={"n": 2}, expires_at=soon))["ignored"] == ["metadata", "expires_at"]
    named = ok(hers.try_write("Rows.", metadata={"n": 3}, supersedes=record["id"]))
    assert (named["record"]["metadata"], "ignored" in named) == ({"n": 3}, False)

    amended = ok(hers.post(f"/memory/{record['id']}/amend", {"metadata": {"token": "t"}, "expires_at": soon}))["record"]

    assert (amended["id"], amended["metadata"], amended["pinned"]) == (record["id"], {"token": "[redacted]"}, False)
    assert all(each["expires_at"] for each in hers.record(record)["assertions"])
    with time_machine.travel(timedelta(minutes=6)):
        assert hers.recalled("rows") == []
    ok(hers.post(f"/memory/{record['id']}/amend", {"expires_at": None}))
    ok(hers.post(f"/memory/{record['id']}/confirm"))
    assert refusal(hers.post(f"/memory/{record['id']}/amend", {"expires_at": soon})) == (409, "pinned")
    with time_machine.travel(timedelta(minutes=6)):
        assert hers.recalled("rows") == ["Rows."]


def test_an_applications_deletion_is_not_passed_off_as_the_persons(hers, her_pages):
    receipt = hers.delete(hers.write("Rows."))

    assert (receipt["via"], "person deleted" in hers.try_write("Rows.").json()["detail"]) == ("assistant", False)
    assert "Asked for by The app “assistant”" in words_of(her_pages.get(f"/receipts/{receipt['receipt_id']}"))


def test_a_regenerated_or_edited_history_adds_only_what_is_new(hers):
    def send(*texts):
        messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
        ok(hers.post("/conversations/c/messages", {"messages": messages}))

    send("Boat.", "Ok.", "Two cats.", "Cute.")
    ok(hers.post("/conversations/c/turns/delete", {"turns": [1]}))
    send("Boat.", "Ok.", "Two cats.", "Sweet.")
    send("Boat.", "Ok.", "Three cats.")
    send("Boat.", "Ok.", "Three cats.", "Many.")

    held = [turn.get("text") for turn in ok(hers.get("/conversations/c"))["turns"]]
    assert held == [None, "Ok.", "Two cats.", "Cute.", "Sweet.", "Three cats.", "Many."]


@pytest.mark.parametrize(("data", "ignored"), [({"n": 1}, []), ({"n": True}, ["data"]), ({}, ["data"])])
def test_a_duplicate_names_any_data_that_is_not_the_records(hers, data, ignored):
    until = (timezone.now() + timedelta(minutes=5)).isoformat()
    hers.write("Rows.", data={"n": 1}, metadata={"n": 1}, expires_at=until)

    answer = ok(hers.try_write("Rows.", data=data, metadata={}, expires_at=until))

    assert answer.get("ignored", []) == ignored


def test_a_long_conversations_opening_brings_no_deleted_words_back(hers):
    turns = [{"turn": n, "role": ("assistant", "user")[n % 2], "text": f"Words {n}."} for n in range(1, 1_003)]
    for part in (turns[:1_000], turns[1_000:]):
        ok(hers.post("/conversations/c/turns", {"turns": part}))
    ok(hers.post("/conversations/c/turns/delete", {"turns": [1]}))
    opening = [{"role": each["role"], "content": each["text"]} for each in turns[:4]]

    answer = ok(hers.post("/conversations/c/messages", {"messages": opening}))

    assert (answer["stored"], answer["turns"]) == (0, [1, 2, 3, 4])
