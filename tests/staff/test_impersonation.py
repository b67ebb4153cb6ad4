from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memoryportal.memories.investigations import drop_ended_investigations
from memoryportal.memories.models import Retrieval
from tests.clients import Api, ok, refusal, signed_in, tables_containing, viewing, words_of


def test_the_person_sees_each_look_with_its_reason(hers, odile, support, api):
    hers.write("Keeps a heron.")
    staff = api(support)
    token = staff.impersonate("odile", reason="Asked about herons", ticket="T-7")
    assert token.texts() == ["Keeps a heron."]
    ok(staff.post(f"/impersonations/{token.id}/end"))

    rows = ok(hers.get("/access-log"))["entries"][:3]

    assert [(row["action"], row["records_returned"]) for row in rows] == [
        ("impersonation_end", 0),
        ("list", 1),
        ("impersonation_start", 0),
    ]
    assert {(row["actor"], row["subject"], row["reason"], row["impersonated"]) for row in rows} == {
        (support.public_id, odile.public_id, "Asked about herons", True)
    }
    assert refusal(token.get("/memory"))[0] == 401
    assert "Visits by staff Sunniva Example Asked about herons · T-7 One page opened" in words_of(
        signed_in(odile).get("/who-looked")
    )


@pytest.mark.parametrize("fields", [{"reason": " "}, {"minutes": 61}, {"record": "mem_1"}, {"subject": "sunniva"}])
def test_an_impersonation_needs_a_reason_a_short_time_and_someone_else(odile, support, api, fields):
    assert refusal(api(support).post("/impersonations", {"subject": "odile", "reason": "R", **fields}))[0] == 422


def test_staff_see_only_cited_turns_each_with_the_assistants_turn_before_it(hers, admin, api):
    for number, role in enumerate(["user", "assistant", "user", "assistant", "user", "user"]):
        hers.say("a", number, f"Turn {number}", role=role)
    hers.say("uncited", 0, "Private chat")
    hers.write("A fact.", evidence=[{"conversation_id": "a", "turn": turn} for turn in (2, 5)])
    token = api(admin).impersonate("odile")

    (exported,) = token.export()["conversations"]

    assert [turn["turn"] for turn in ok(token.get("/conversations/a"))["turns"]] == [1, 2, 5]
    assert [turn["turn"] for turn in exported["turns"]] == [1, 2, 5]
    assert token.get("/conversations/uncited").status_code == 404
    assert [len(each["turns"]) for each in hers.export()["conversations"]] == [6, 1]


def test_only_a_search_by_staff_matches_earlier_versions(hers, support, api):
    for text in ("Lives in Leeds.", "Lives in Lisbon."):
        hers.write(text, key="home")

    assert (api(support).impersonate("odile").texts(q="leeds"), hers.texts(q="leeds")) == (["Lives in Lisbon."], [])


def test_a_pasted_id_names_its_owner_only_once_the_visit_is_logged(hers, support):
    shared, gone = hers.write("Shared.", scope="org"), hers.write("Gone.")
    receipt, browser = hers.delete(gone)["receipt_id"], signed_in(support)

    for pasted, landing in [
        (shared["id"], f"/memories/{shared['id']}"),
        (gone["id"], f"/receipts/{receipt}"),
        (receipt, f"/receipts/{receipt}"),
    ]:
        question = browser.get("/support", {"q": f"See https://x.example/{pasted}."}, follow=True)
        assert "Odile" not in words_of(question)
        arrived = browser.post(question.redirect_chain[-1][0], {"reason": "A ticket"}, follow=True)
        assert (arrived.redirect_chain[-1][0], "viewing as Odile Sample" in words_of(arrived)) == (landing, True)
        browser.post("/support/end")


def test_a_form_drawn_for_oneself_deletes_nothing_of_the_person_being_viewed(hers, odile, admin):
    hers.write("Keeps a heron.")
    browser = signed_in(admin)
    assert f'name="about" value="{admin.public_id}"'.encode() in browser.get("/memories/delete-everything").content
    browser.post(f"/support/view-as/{odile.public_id}", {"reason": "In another tab"})

    answer = browser.post("/memories/delete-everything", {"about": admin.public_id})

    assert (answer.status_code, hers.texts()) == (409, ["Keeps a heron."])


def test_a_viewing_that_expires_says_so(odile, support):
    browser = viewing(support, odile)

    with time_machine.travel(timedelta(minutes=31)):
        assert "Your viewing has ended" in words_of(browser.get("/"))
        assert "viewing as" not in words_of(browser.post("/support/end", follow=True)).replace(
            "no longer viewing as", ""
        )


def test_an_investigation_lists_retrievals_for_thirty_days(hers, his, odile, support, api):
    record = hers.write("The heron is fed at noon.", scope="org")
    hers.write("Heron.")
    hers.recall("heron")
    token = Api(ok(api(support).post("/impersonations", {"record": record["id"], "reason": "R"}), 201)["token"])
    ok(token.post(f"/memory/{record['id']}/investigate", {"reason": "Comes up too often"}), 201)

    own = ok(hers.post("/recall", {"cue": "heron Cueword", "conversation_id": "c", "turn": 4}))
    his.recall("heron", conversation_id="his-chat", turn=9)

    rows = hers.record(record)["investigation"]["retrievals"]
    assert [(row["rank"], row["request_id"], row["conversation_id"], row["turn"]) for row in rows] == [
        (1, None, None, None),
        (2, own["request_id"], "c", 4),
    ]
    assert tables_containing("Cueword") == tables_containing("his-chat") == set()
    assert set(his.record(record)) == {"id", "text", "scope", "visible_to", "written_at"}
    assert "Under investigation until" in words_of(signed_in(odile).get("/"))
    with time_machine.travel(timedelta(days=30)):
        api(odile).recall("heron")
        assert ("investigation" in api(odile).record(record), Retrieval.unscoped.count()) == (False, 2)
        drop_ended_investigations(timezone.now())
    assert not Retrieval.unscoped.exists()
