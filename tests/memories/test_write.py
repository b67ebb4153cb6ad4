import re
from itertools import permutations

import pytest

from memoryportal.accounts.organisations import change_settings
from tests.clients import Api, at_once, ok, refusal, tables_containing


def test_a_write_answers_the_record_with_its_provenance(hers, odile):
    turn = hers.say("thr_1", 6, "so, what are rents like on Skarrow?")
    source = {"type": "model_inference", "id": "run-41"}

    answer = ok(hers.try_write("Plans a move.", evidence={**turn, "start": 4, "end": 18}, source=source), 201)

    record = answer["record"]
    assert answer["outcome"] == "created"
    assert answer["data_policy"] == {
        "version": "1",
        "input": "submitted_text",
        "private_memory": "retained",
        "derived_representation": "not_created",
        "operational_record": "retained_redacted",
        "aggregate_learning": "not_staged",
        "external_processors": [],
        "deletion": None,
    }
    assert re.fullmatch(r"mem_[0-9a-f]{24}", record["id"])
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", record["written_at"])
    assert record == {
        "id": record["id"],
        "record_id": record["id"],
        "is_current": True,
        "text": "Plans a move.",
        "scope": "user",
        "visible_to": "you only",
        "flags": [],
        "derivation": "inferred",
        "evidence": {
            **turn,
            "start": 4,
            "end": 18,
            "state": "available",
            "role": "user",
            "quote": "what are rents",
            "deep_link": "/conversations/thr_1#turn-6",
        },
        "more_evidence": [],
        "assertion_count": 1,
        "source_conversation": "thr_1",
        "source_user": odile.public_id,
        "origin_note": None,
        "written_at": record["written_at"],
        "written_by": "assistant",
        "last_used_at": None,
        "use_count": 0,
        "updated_from": None,
        "namespace": "default",
        "key": None,
        "external_id": None,
        "import_id": None,
        "event_time": record["written_at"],
        "expires_at": None,
        "confirmed_at": None,
        "pinned": False,
        "source": source,
        "metadata": {},
        "data": None,
    }


@pytest.mark.parametrize("again", ["likes tea", "  LIKES \n tea! ", "Ｌｉｋｅｓ tea."])
def test_the_same_text_is_a_duplicate_that_adds_its_evidence(hers, again):
    first = hers.write("Likes tea.", evidence=hers.say("a", 1, "Tea, please."))

    answer = ok(hers.try_write(again, evidence=[hers.say("a", 1, "Tea, please."), hers.say("b", 2, "More tea.")]))

    assert (answer["outcome"], answer["record"]["id"]) == ("duplicate", first["id"])
    assert [each["quote"] for each in answer["record"]["more_evidence"]] == ["More tea."]


@pytest.mark.parametrize("other", [{"namespace": "other"}, {"scope": "org"}, {"key": "drink"}])
def test_the_same_text_in_another_place_is_another_record(hers, other):
    assert hers.write("Likes tea.")["id"] != hers.write("Likes tea.", **other)["id"]


def test_a_colleagues_shared_text_is_no_duplicate(hers, his):
    assert his.write("Maps need a scale.", scope="org")["id"] != hers.write("Maps need a scale.", scope="org")["id"]


def test_a_duplicate_gives_an_unrecorded_origin_one(hers):
    assert hers.write("Likes tea.", derivation="unknown")["origin_note"] == "origin not recorded"

    record = ok(hers.try_write("Likes tea.", derivation="stated", evidence=hers.say("a", 1, "I like tea.")))["record"]

    assert (record["origin_note"], record["derivation"], record["evidence"]["quote"]) == (None, "stated", "I like tea.")


def test_a_key_makes_a_new_version_and_keeps_the_counters(hers):
    first = hers.write("Lives in Leeds.", key="city")
    hers.recall("Leeds")

    answer = ok(hers.try_write("Lives on Skarrow.", key="city"), 201)

    record = answer["record"]
    assert (answer["outcome"], record["record_id"], record["use_count"]) == ("superseded", first["id"], 1)
    assert record["updated_from"] == {name: first[name] for name in ("id", "text", "written_at")}
    assert hers.texts() == ["Lives on Skarrow."]
    assert hers.recalled("Leeds") == []
    assert [version["text"] for version in hers.record(first)["versions"]] == ["Lives in Leeds."]


def test_under_a_key_other_data_is_a_new_version(hers):
    hers.write("Has a setting.", key="k", data={"on": True, "n": 2})

    assert ok(hers.try_write("Has a setting.", key="k", data={"n": 2, "on": True}))["outcome"] == "duplicate"
    assert ok(hers.try_write("Has a setting.", key="k", data={"n": 2, "on": 1}), 201)["outcome"] == "superseded"


def test_an_older_event_is_kept_as_history(hers):
    current = hers.write("Lives on Skarrow.", key="city", event_time="2026-02-01T00:00:00+01:00")

    answer = ok(hers.try_write("Lives in Leeds.", key="city", event_time="2020-01-01T00:00:00Z"), 201)

    assert (answer["outcome"], answer["record"]["is_current"]) == ("history", False)
    assert current["event_time"] == "2026-01-31T23:00:00Z"
    assert hers.record(answer["record"])["id"] == current["id"]
    assert hers.recalled("Leeds") == []


def test_supersedes_keeps_the_place_and_refuses_a_stale_version(hers):
    first = hers.write("One.", namespace="n", key="k")

    second = hers.write("Two.", supersedes=first["id"])

    assert (second["namespace"], second["key"]) == ("n", "k")
    assert refusal(hers.try_write("Three.", supersedes=first["id"])) == (409, "not_current")
    assert ok(hers.try_write("Two.", supersedes=first["id"]))["outcome"] == "duplicate"
    assert refusal(hers.try_write("Three.", supersedes=second["id"], scope="org")) == (422, "invalid")


def test_supersedes_reaches_own_records_only(hers, his):
    assert refusal(hers.try_write("Mine.", supersedes=his.write("His.")["id"])) == (404, "not_found")
    assert refusal(hers.try_write("Mine.", supersedes=his.write("Ours.", scope="org")["id"])) == (403, "not_author")


def test_only_a_statement_replaces_what_the_person_confirmed(hers):
    ok(hers.post(f"/memory/{hers.write('Lives in Leeds.', key='city')['id']}/confirm"))

    assert refusal(hers.try_write("Lives on Skarrow.", key="city")) == (409, "pinned")
    assert hers.write("Lives on Skarrow.", key="city", derivation="stated")["pinned"] is False


def test_an_expired_record_is_gone_and_frees_its_key(hers):
    expired = hers.write("Is on Skarrow this week.", key="place", expires_at="2020-01-01T00:00:00Z")

    assert (hers.texts(), hers.recalled("Skarrow"), hers.recalled("")) == ([], [], [])
    assert hers.get(f"/memory/{expired['id']}").status_code == 404
    assert hers.record(hers.write("Is on Skarrow this week.", key="place"))["versions"] == []


def test_with_sharing_off_nothing_is_shared(hers, pellam):
    shared = hers.write("Maps need a scale.", scope="org")
    change_settings(pellam, {"sharing": "off"})

    assert refusal(hers.try_write("Maps need a key.", scope="org")) == (403, "sharing_off")
    assert refusal(hers.try_write("Maps need a key.", supersedes=shared["id"])) == (403, "sharing_off")


def test_metadata_is_inert_and_loses_its_secrets(hers, his, bram, odile):
    secrets = {"Password": "Quillon", "deep": [{"accessToken": "Quillon", "X-API-Key": {"a": "Quillon"}}]}
    harmless = {"user_id": bram.public_id, "subject": "bram", "max_tokens": 5, "author": "x", "secretary": "y"}

    record = hers.write("Likes tea.", metadata=secrets | harmless)

    deep = [{"accessToken": "[redacted]", "X-API-Key": "[redacted]"}]
    assert record["metadata"] == {"Password": "[redacted]", "deep": deep, **harmless}
    assert (record["source_user"], his.texts(), tables_containing("Quillon")) == (odile.public_id, [], set())


def test_data_comes_back_as_given(hers):
    data = {"zebra": 1.0, "a": [1e100, 2**70, None], "token": "kept"}

    assert repr(hers.record(hers.write("Likes tea.", data=data))["data"]) == repr(data)


@pytest.mark.django_db(transaction=True)
def test_of_simultaneous_replacements_one_wins(hers):
    first = hers.write("Zero.")

    answers = at_once(*(lambda n=n: Api(hers.secret).try_write(f"No. {n}", supersedes=first["id"]) for n in range(6)))

    assert sorted(answer.status_code for answer in answers) == [201, 409, 409, 409, 409, 409]
    assert len(hers.texts()) == 1


@pytest.mark.django_db(transaction=True)
def test_simultaneous_writes_by_key_queue(hers):
    answers = at_once(*(lambda n=n: Api(hers.secret).try_write(f"No. {n}", key="k") for n in range(6)))

    assert sorted(ok(answer, 201)["outcome"] for answer in answers) == ["created"] + ["superseded"] * 5
    assert len(hers.texts()) == 1


def test_a_late_write_sent_twice_is_kept_once(hers):
    current = hers.write("Lives on Skarrow.", key="city")

    first, again = (hers.write("Lives in York.", key="city", event_time="2020-01-01T00:00:00Z") for _ in range(2))

    assert [version["id"] for version in hers.record(current)["versions"]] == [first["id"]] == [again["id"]]


@pytest.mark.parametrize("moves", list(permutations([("Leeds.", 1), ("Porto.", 3), ("Leeds.", 6)])))
def test_a_key_ends_at_what_was_last_so_in_whatever_order_that_arrives(hers, moves):
    for text, month in moves:
        assert hers.try_write(text, key="city", event_time=f"2024-0{month}-01T00:00:00Z").status_code in (200, 201)

    assert hers.texts() == ["Leeds."]


@pytest.mark.parametrize("named_by", ["key", "supersedes"])
@pytest.mark.parametrize(("derivation", "code"), [("stated", "expired"), ("inferred", "pinned")])
def test_a_write_that_has_expired_does_not_take_a_confirmed_record_with_it(hers, named_by, derivation, code):
    record = hers.write("Leeds.", key="city")
    ok(hers.post(f"/memory/{record['id']}/confirm"))
    named = {named_by: record["key" if named_by == "key" else "id"]}

    answer = hers.try_write("Porto.", derivation=derivation, expires_at="2020-01-01T00:00:00Z", **named)

    assert (refusal(answer), hers.texts()) == ((409, code), ["Leeds."])


@pytest.mark.parametrize("its_key", [None, "city"])
def test_a_repeat_that_gives_no_time_holds_no_change_back(hers, its_key):
    hers.write("Leeds.", key="city", event_time="2024-01-01T00:00:00Z")
    ok(hers.try_write("Leeds.", key=its_key))

    assert ok(hers.try_write("Porto.", key="city", event_time="2024-03-01T00:00:00Z"), 201)["outcome"] == "superseded"


def test_a_restored_wording_is_as_of_its_restoring(hers):
    first = hers.write("Leeds.", key="city", event_time="2099-01-01T00:00:00Z")
    ok(hers.post(f"/memory/{first['id']}/correct", {"text": "Hull."}))
    ok(hers.post(f"/memory/{first['id']}/restore"))

    assert ok(hers.try_write("Porto.", key="city", derivation="stated"), 201)["outcome"] == "superseded"


def test_a_restored_wording_keeps_the_times_that_its_writes_gave(hers):
    first = hers.write("Leeds.", event_time="2020-01-01T00:00:00Z")
    ok(hers.try_write("Leeds."))
    ok(hers.post(f"/memory/{first['id']}/correct", {"text": "Hull."}))

    restored = hers.record(ok(hers.post(f"/memory/{first['id']}/restore"))["record"])

    assert [each["event_time"] for each in restored["assertions"][1:]] == ["2020-01-01T00:00:00Z", None]
