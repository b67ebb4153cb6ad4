from datetime import timedelta

import time_machine

from memoryportal.accounts.organisations import change_settings
from tests.clients import ok, refusal, tables_containing


def items(api, **query):
    return [
        (item["reason"], [record["id"] for record in item["records"]])
        for item in ok(api.get("/review", **query))["items"]
    ]


def ids(records):
    return [record["id"] for record in records]


def test_the_most_urgent_come_first_and_none_counts_as_retrieved(hers, his, mixed):
    his.write("The safe code is 9912.", scope="org")

    assert items(hers) == [(reason, ids(records)) for reason, records in mixed.items()]
    assert items(hers, limit=1) == [("secret", ids(mixed["secret"]))]
    assert ok(hers.get("/review"))["summary"] == {"total": 8, "shared": 0, "inferred": 6, "unconfirmed": 8}
    assert hers.record(mixed["secret"][0])["use_count"] == 0
    assert refusal(hers.get("/review", limit=0))[0] == 422


def test_a_confirmed_record_leaves_and_a_pair_leaves_with_both(hers, mixed):
    newer, older = ids(mixed["look_alike"])
    others = [records[0]["id"] for reason, records in mixed.items() if reason != "look_alike"]

    assert ok(hers.post("/memory/confirm", {"ids": [*others, newer, newer]})) == {"confirmed": 6}
    assert items(hers) == [("look_alike", [newer, older])]
    ok(hers.post("/memory/confirm", {"ids": [older]}))
    assert items(hers) == []
    assert hers.texts(confirmed="false") == ["Draws maps."]


def test_one_foreign_id_refuses_them_all(hers, his):
    mine, theirs = hers.write("Mine."), his.write("His.", scope="org")

    assert refusal(hers.post("/memory/confirm", {"ids": ids([mine, theirs])}))[0] == 404
    assert hers.texts(confirmed="true") == his.texts(confirmed="true") == []


def test_her_own_words_take_a_record_out_of_not_your_words(hers):
    record = hers.write("Walks.", evidence=hers.say("a", 1, "Try a walk.", "assistant"))
    assert (items(hers), hers.texts(not_my_words="true")) == ([("not_your_words", [record["id"]])], ["Walks."])

    ok(hers.try_write("Walks.", evidence=hers.say("a", 2, "I do walk.")))

    assert (items(hers), hers.texts(not_my_words="true")) == ([], [])


def test_long_disuse_makes_a_record_stale(hers, user_token):
    record = hers.write("Draws maps.")
    with time_machine.travel(timedelta(days=400)):
        later = user_token("odile")
        assert items(later) == [("stale", [record["id"]])]
        later.recall("maps")
        assert items(later) == []


def test_flags_reach_no_colleague_and_no_trail(hers, his):
    record = hers.write("Has diabetes.", scope="org")

    assert (record["flags"], hers.texts(flag="health"), hers.texts(flag="money")) == (["health"], ["Has diabetes."], [])
    assert items(hers) == [("sensitive", [record["id"]])]
    assert "flags" not in his.record(record) | his.recall("diabetes")[0]
    assert (his.texts(flag="health"), items(his), tables_containing("health")) == ([], [], set())
    assert refusal(hers.get("/memory", flag="gossip"))[0] == 422


def test_since_takes_what_was_written_from_then_on(hers, load):
    load([{"person": "odile", "text": f"Of {year}.", "written_at": f"{year}-06-01"} for year in (2024, 2025)])

    assert hers.texts(since="2025-01-01T00:00:00Z") == ["Of 2025."]


def test_an_organisation_refuses_flags_on_every_way_in(hers, her_pages, pellam, load):
    kept = hers.write("Draws maps.")
    change_settings(pellam, {"refuse": "secret, Health"})

    refused = hers.try_write("The door code is 4471.")

    assert refusal(refused) == (422, "refused_by_policy")
    assert ("secret" in refused.json()["detail"], b"4471" in refused.content) == (True, False)
    assert refusal(hers.post(f"/memory/{kept['id']}/correct", {"text": "Has diabetes."}))[1] == "refused_by_policy"
    assert her_pages.post("/memories/add", {"text": "The door code is 4471."}).status_code == 422
    load([{"person": "odile", "text": "The door code is 4471."}, {"person": "odile", "text": "Is in debt."}])
    assert sorted(hers.texts()) == ["Draws maps.", "Is in debt."]
    assert tables_containing("code is 4471") == set()
