import re

import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.conftest import PHONE

INFERENCE = "Is thinking of spending the winter on Skarrow."
CORRECTION = "Asked about Skarrow rents for a colleague."


def line(page, text):
    return page.locator("li.record, li.kept").filter(has=page.locator("h2, h3").get_by_text(text, exact=True))


def press(where, name):
    where.get_by_role("button", name=name, exact=True).click()


@pytest.mark.parametrize("javascript", [True, False])
def test_follow_an_inference_correct_it_restore_it_delete_it_and_read_the_receipt(open_as, javascript):
    page = open_as("member", java_script_enabled=javascript)
    check = assert_accessible if javascript else lambda page: None  # axe is itself a script.
    check(page)

    line(page, INFERENCE).get_by_role("link", name="Chat “Planning the island survey”, message 3").click()
    expect(page.locator(".turn:target mark")).to_have_text(
        "What does a cottage on Skarrow cost to rent over the winter?"
    )
    expect(page.locator(".turn:target")).to_contain_text(INFERENCE)
    expect(page.locator(".turn:target .cited-flag")).to_be_in_viewport()
    check(page)
    page.get_by_role("link", name="Back to the memories").click()
    page.wait_for_load_state()
    loads = []
    page.on("load", lambda _: loads.append(page.url))

    press(line(page, INFERENCE), "Change…")
    expect(page.get_by_label("What should it say?")).to_be_focused()
    check(page)
    page.get_by_label("What should it say?").fill(CORRECTION)
    press(page, "Save the change")
    expect(line(page, CORRECTION)).to_contain_text("Replaced an earlier version from 14 September 2026")
    expect(page.locator("#filters")).to_contain_text("Inferred 25")
    check(page)

    press(line(page, CORRECTION), "Go back to this earlier wording")
    expect(line(page, INFERENCE)).to_contain_text("from your words")

    press(line(page, INFERENCE), "Delete…")
    expect(page.get_by_role("heading", name="Delete this memory?")).to_be_focused()
    check(page)
    press(page, "Delete memory")
    if javascript:
        expect(page.locator(".receipt-line")).to_be_focused()
        expect(page.get_by_role("status")).to_have_text("Memory deleted.")
        expect(page.locator("#total")).to_have_text("196 memories in all.")
        assert loads == []
        check(page)
        page.get_by_role("link", name="View receipt").click()

    expect(page).to_have_url(re.compile(r"/receipts/del_"))
    expect(page.get_by_role("heading", level=1)).to_contain_text("One memory deleted.")
    expect(page.locator("main")).to_contain_text("2 earlier versions were removed.")
    expect(page.locator("main")).not_to_contain_text("Skarrow")
    check(page)


def test_confirm_cancel_and_add_in_place(open_as):
    page = open_as("member", expected_errors=["422"])

    press(line(page, "Prefers ferries to flying."), "That’s right")
    expect(line(page, "Prefers ferries to flying.")).to_contain_text("Confirmed as right on")
    expect(line(page, "Prefers ferries to flying.")).to_be_focused()

    page.get_by_text("Add a memory").click()
    page.get_by_label("What should the assistant remember?").fill("Draws with a dip pen.")
    assert_accessible(page)
    press(page, "Add memory")
    expect(line(page, "Draws with a dip pen.")).to_contain_text("You typed")

    page.goto("/conversations/island-survey#turn-3")
    press(line(page, INFERENCE), "Delete…")
    page.get_by_role("link", name="Cancel").click()
    expect(page.locator("li.kept:focus")).to_contain_text(INFERENCE)
    press(line(page, INFERENCE), "Change…")
    page.get_by_label("What should it say?").fill("   ")
    press(page, "Save the change")
    expect(page.locator(".error")).to_have_text("Write what the assistant should remember.")
    assert_accessible(page)


def test_a_failure_during_an_action_is_shown(open_as, running_demo, request):
    page = open_as("member", expected_errors=["401", "403", "404", "500", "ERR_FAILED", "htmx:"])
    for path in ("/nowhere", "/admin/people", "/capabilities"):
        page.goto(path)
        assert_accessible(page)
    page.goto("/")

    _, database, _ = running_demo
    database.execute("ALTER TABLE memories_version ADD CONSTRAINT fault CHECK (false) NOT VALID")
    request.addfinalizer(lambda: database.execute("ALTER TABLE memories_version DROP CONSTRAINT fault"))
    press(line(page, INFERENCE), "That’s right")
    expect(page.get_by_role("alert")).to_contain_text("Something went wrong on our side")

    page.context.clear_cookies(name="memoryportal_session")
    press(line(page, INFERENCE), "That’s right")
    expect(page.get_by_role("alert")).to_contain_text("You have been signed out")

    page.route("**/confirm", lambda route: route.abort())
    press(line(page, INFERENCE), "That’s right")
    expect(page.get_by_role("alert")).to_contain_text("did not answer")


def test_every_page_is_accessible_and_the_demo_shows_every_state(open_as):
    page = open_as("member", viewport=PHONE)
    assert_accessible(page)
    assert sum(each.bounding_box()["y"] + 40 < PHONE["height"] for each in page.locator("li.record").all()[:4]) >= 3
    shown = page.locator(".ledger").inner_text()
    while page.get_by_role("link", name="Next page").count():
        with page.expect_navigation():
            page.get_by_role("link", name="Next page").click()
        shown += page.locator(".ledger").inner_text()
        assert_accessible(page)
    for state in (
        "You said",
        "from the assistant’s words, not yours",
        "by Bram, not by you",
        "The source conversation has been deleted",
        "The source is held elsewhere",
        "origin not recorded (written before November 2025)",
        "Date not recorded",
        "Replaced an earlier version from 7 April 2026",
        "Shared with everyone at Pellam Mapworks",
        "Never looked up",
        "Not looked up since we began counting",
        "Confirmed as right",
    ):
        assert state in shown
    page.goto("/?q=studio&view=compact")
    assert_accessible(page)

    line(page, "Works in the print studio on Fridays.").get_by_role("link", name="Details").click()
    expect(page.locator("main")).to_contain_text("Works in the print studio on Tuesdays.")
    assert_accessible(page)
    for path in ("/shared", "/conversations", "/conversations/route-review", "/receipts", "/who-looked", "/settings"):
        page.goto(path)
        assert_accessible(page)
    page.get_by_label("Name for a new token").fill("Laptop")
    press(page, "Create token")
    expect(page.locator("#new-token")).to_contain_text("mp_personal_")
    assert_accessible(page)
    press(page, "Sign out")
    expect(page.locator("main")).to_contain_text("You are signed out")
    assert_accessible(page)


def test_the_api_page_works_from_this_host_alone(open_as):
    page = open_as("member")

    page.goto("/v1/docs")
    page.get_by_text("Recall memories").click()

    expect(page.get_by_text("The cue is stored nowhere.")).to_be_visible()
