"""Legal holds, and the retention that they make wait."""

import json
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memoryportal.accounts.holds import place_hold, release_hold
from memoryportal.accounts.organisations import change_settings
from memoryportal.accounts.principal import Principal
from memoryportal.audit.models import AccessEntry
from memoryportal.core.errors import OnHold
from memoryportal.deletion.ageing import prune, unused_legacy
from memoryportal.deletion.models import Receipt
from memoryportal.deletion.tasks import expire
from memoryportal.memories.models import Version
from memoryportal.transfer.undoing import undo_for_everyone
from tests.clients import OpenForm, content_of, ok, refusal, signed_in, tables_containing, words_of


@pytest.fixture
def hold(odile):
    return lambda: place_hold(Principal.operator_of(odile.organisation), odile, reason="Tribunal", ticket="L-1")


def texts_stored():
    return sorted(Version.unscoped.filter(is_current=True).values_list("text", flat=True))


def test_no_request_deletes_under_a_hold(hers, odile, admin, api, load, hold):
    earlier, record = hers.write("Once.", key="k"), hers.write("Now.", key="k", evidence=hers.say("a", 1, "Now!"))
    shared, imported = hers.write("Shared.", scope="org"), load([{"person": "odile", "text": "Imported."}]).import_id
    hold()
    attempts = [
        *(hers.post(f"/memory/{each['id']}/delete") for each in (earlier, record)),
        *(
            hers.post("/memory/delete", body)
            for body in ({"all": True}, {"import_id": imported}, {"ids": [record["id"]]})
        ),
        hers.post("/conversations/a/delete"),
        hers.post("/conversations/a/turns/delete", {"turns": [1]}),
        api(admin).post(f"/memory/{shared['id']}/delete"),
        api(admin).post("/people/erase", {"subject": "odile", "shared": "delete", "reason": "R", "ticket": "E-1"}),
    ]

    assert {refusal(each) for each in attempts} == {(409, "legal_hold")}
    assert (Receipt.unscoped.count(), len(hers.texts())) == (0, 3)
    assert AccessEntry.objects.filter(action="deletion_refused").count() == len(attempts)
    assert "legal hold" in words_of(signed_in(odile).get(f"/memories/{record['id']}/delete"))
    assert "Tried to erase the person" in words_of(signed_in(admin).get("/admin/log", {"ticket": "E-1"}))
    ok(hers.post(f"/memory/{record['id']}/correct", {"text": "Later."}))
    ok(hers.post("/consent", {"state": "withdrawn"}))


def test_the_person_sees_a_hold_and_not_its_reason(hers, odile, admin, hold):
    hold()
    shown = words_of(signed_in(odile).get("/who-looked")) + json.dumps([hers.export(), ok(hers.get("/access-log"))])

    assert ("Placed a legal hold" in shown, "Tribunal" in shown, "L-1" in shown) == (True, False, False)
    assert "Tribunal" in words_of(signed_in(admin).get("/admin/log", {"ticket": "l-1"}))


def test_age_waits_for_the_release(hers, his, odile, pellam, load, hold):
    soon = (timezone.now() + timedelta(hours=1)).isoformat()
    hers.write("Expires.", expires_at=soon), hers.write("Unused."), hers.say("a", 1, "Quillon"), his.write("His.")
    imported = load([{"person": who, "text": f"Imported for {who}."} for who in ("odile", "bram")]).import_id
    change_settings(pellam, {"conversation_days": "1", "unused_days": "1"})
    hold()

    with pytest.raises(OnHold, match="undone for the 1 others"):
        undo_for_everyone(pellam, imported)
    with time_machine.travel(timedelta(days=3)):
        expire(0), prune(unused_legacy(pellam, unused_days=0, now=timezone.now()))
        assert (texts_stored(), bool(tables_containing("Quillon"))) == (
            ["Expires.", "Imported for odile.", "Unused."],
            True,
        )
        assert b"Expires." not in signed_in(odile).get("/").content
        assert b"Expires." in content_of(signed_in(odile).get("/export"))
    release_hold(Principal.operator_of(pellam), odile)
    with time_machine.travel(timedelta(days=4)):
        expire(0)
    assert (texts_stored(), bool(tables_containing("Quillon"))) == ([], False)


def test_an_old_tab_releases_no_newer_hold(odile, admin, hold):
    hold()
    old_tab = OpenForm(signed_in(admin), f"/admin/people/{odile.public_id}", "Release the hold")
    release_hold(Principal.operator_of(odile.organisation), odile), hold()

    assert "Held since" in words_of(old_tab.send())


def test_unused_means_neither_written_nor_retrieved_nor_confirmed(hers, odile, pellam, user_token):
    for text in ("Idle.", "Repeated.", "Retrieved."):
        hers.write(text)
    ok(hers.post(f"/memory/{hers.write('Confirmed.')['id']}/confirm"))
    change_settings(pellam, {"unused_days": "365"})
    with time_machine.travel(timedelta(days=200)):
        later = user_token("odile")
        later.try_write("Repeated."), later.recall("retrieved"), expire(0)
        assert len(texts_stored()) == 4

    with time_machine.travel(timedelta(days=366)):
        expire(0)
        pages = signed_in(odile)
        assert texts_stored() == ["Confirmed.", "Repeated.", "Retrieved."]
        assert "One unused memory deleted." in words_of(pages.get("/receipts"))
        assert "unused for too long Memory Portal, by itself" in words_of(pages.get("/who-looked")).replace(" ,", ",")


def test_a_setting_that_deletes_shows_how_much_and_asks(hers, pellam, admin):
    hers.write("Idle."), hers.say("a", 1, "Old."), hers.say("a", 2, "Older.")
    with time_machine.travel(timedelta(days=40)):
        browser, shorter = signed_in(admin), {"conversation_days": "30", "unused_days": "30"}
        for shown in ("", "0 1"):
            asked = browser.post("/admin/settings", {**shorter, "shown": shown})
            pellam.refresh_from_db()
            assert ("Unused memories 1 Old messages 2" in words_of(asked), pellam.unused_days) == (True, None)

        assert browser.post("/admin/settings", {**shorter, "shown": "1 2"}).status_code == 302
        assert browser.post("/admin/settings", {"unused_days": "35"}).status_code == 302
        assert "unused_days: 30 → 35" in words_of(browser.get("/admin/log"))


def test_each_matter_has_its_hold_and_the_last_release_says_what_goes(hers, odile, admin, pellam, hold):
    hers.write("Idle."), hers.say("a", 1, "Old."), hold(), hold()
    browser, address = signed_in(admin), f"/admin/people/{odile.public_id}"
    browser.post(f"{address}/hold", {"reason": "Audit", "ticket": "L-2"})
    change_settings(pellam, {"conversation_days": "1", "unused_days": "1"})

    assert release_hold(Principal.operator_of(pellam), odile, ticket="L-1") == 1
    with time_machine.travel(timedelta(days=3)):
        expire(0)
        assert "Memories: 1. Messages: 1. Audit" in words_of(signed_in(admin).get(address))
