"""A confirmation and a receipt say what the plan that is carried out comes to, whichever choices are made."""

import json
from datetime import timedelta

import pytest
import time_machine
from django.core.files.uploadedfile import SimpleUploadedFile

from memoryportal.accounts.holds import place_hold, release_hold
from memoryportal.accounts.organisations import change_settings
from memoryportal.accounts.principal import Principal
from memoryportal.deletion.stores import add_postgres
from memoryportal.deletion.tasks import expire
from tests.clients import OpenForm, ok, signed_in, tables_containing, words_of


@pytest.fixture
def table(pellam):
    """It is only named, never called."""
    add_postgres(pellam, "vectors", url="postgres://app@db.invalid/app", table="t", column="c", match="external_id")


def test_a_page_names_a_store_that_only_an_offered_record_is_in(hers, her_pages, table):
    record = hers.write("Door code is 48213.")
    hers.write("The gate takes 48213.", external_id="e1")

    assert "copies: vectors" in OpenForm(her_pages, f"/memories/{record['id']}/delete", "Delete memory").words


def test_a_departure_names_a_store_that_only_a_colleagues_record_is_in(his, odile, admin, table):
    his.write("Ask odile first.", scope="org", external_id="e1")
    browser = signed_in(admin)
    case = browser.post(f"/admin/people/{odile.public_id}/departure", {"reason": "Leaves"}).url

    for choice in ("keep", "delete"):
        (record,) = ok(his.get("/memory"))["records"]
        browser.post(f"{case}/decide", {record["id"]: choice})
        assert ("vectors" in words_of(browser.get(f"{case}/erase"))) == (choice == "delete")


def test_a_versions_receipt_is_headed_by_the_other_memory_too(hers, her_pages):
    earlier = hers.write("Door code is 48213.", key="door")
    hers.write("The door is open.", key="door")
    other = hers.write("The gate takes 48213.")
    form = OpenForm(her_pages, f"/memories/{earlier['id']}/delete-version", "Delete this version")

    assert "One earlier version deleted. One memory deleted." in words_of(form.send(other["id"]))


def test_the_receipt_gives_the_pages_reason_for_a_memory_that_stayed(hers, her_pages):
    record = hers.write("Lives in Leeds.", evidence=hers.say("c", 1, "Leeds."))
    her_pages.post(f"/memories/{record['id']}/correct", {"text": "Lives in York."})
    form = OpenForm(her_pages, "/conversations/c/delete", "Delete conversation")

    assert all("because it was typed, here or" in words for words in (form.words, words_of(form.send("delete"))))


def test_a_title_that_goes_with_a_turn_held_elsewhere_is_on_the_receipt(hers, her_pages):
    hers.say("c", 1, "Hello.", title="Quillon")
    hers.write("Keeps a heron.", evidence={"conversation_id": "c", "turn": 7})

    receipt = ok(hers.post("/conversations/c/turns/delete", {"turns": [7]}))

    assert (tables_containing("Quillon"), receipt["derived"][-1]["store"]) == (set(), "database_files")
    assert "title, if it had one, is gone" in words_of(her_pages.get(f"/receipts/{receipt['receipt_id']}"))


@pytest.mark.parametrize("shared", ["keep", "delete"])
def test_an_erasure_admits_to_a_transcript_that_only_a_shared_record_cites(hers, admin, api, shared):
    hers.write("The kettle is new.", scope="org", evidence={"conversation_id": "elsewhere", "turn": 1})

    receipt = ok(api(admin).post("/people/erase", {"subject": "odile", "shared": shared, "reason": "Left"}))

    assert "source_conversation" in receipt["retained"]


def test_what_fell_unused_under_a_hold_goes_when_it_is_released(hers, odile, pellam):
    hers.write("Keeps a heron.")
    change_settings(pellam, {"unused_days": "1"})
    place_hold(Principal.operator_of(pellam), odile, reason="A dispute")

    with time_machine.travel(timedelta(days=3)):
        expire(0)
        assert tables_containing("heron")
        release_hold(Principal.operator_of(pellam), odile)
        expire(0)

    assert not tables_containing("heron")


def test_an_import_of_which_nothing_is_left_offers_no_undoing(hers, her_pages, settings, tmp_path):
    settings.UPLOADS = tmp_path
    line = {"type": "conversation", "id": "c", "turns": [{"turn": 1, "role": "user", "text": "Hello."}]}
    address = her_pages.post("/import", {"files": SimpleUploadedFile("file", json.dumps(line).encode())}).url
    her_pages.post(address, {"confirm": "", "all_conversations": "on"})
    assert "Delete all that this import" in words_of(her_pages.get(address))

    ok(hers.post("/conversations/c/delete"))

    assert "Delete all that this import" not in words_of(her_pages.get(address))
