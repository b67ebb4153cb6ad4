from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.test_pruning import line, press
from tests.installation import Installation
from tests.other_stores import RecordingWebhook


def heading(page):
    return page.get_by_role("heading", level=1)


@pytest.mark.parametrize("javascript", [True, False])
def test_every_way_to_delete_asks_first_and_gives_one_receipt(open_as, javascript):
    page = open_as("member", java_script_enabled=javascript)

    def confirm(question, button, outcome):
        expect(heading(page)).to_have_text(question)
        if javascript:
            assert_accessible(page)
        press(page, button)
        expect(heading(page)).to_contain_text(outcome)
        page.goto("/")

    page.goto("/?origin=unknown")
    for text in ("Signs off messages with her initials.", "Likes short answers."):
        line(page, text).get_by_role("checkbox").check()
    press(page, "Delete selected…")
    confirm("Delete these 2 memories?", "Delete 2 memories", "2 memories deleted.")

    page.goto("/?q=print+studio")
    line(page, "Works in the print studio on Fridays.").get_by_role("link", name="Details").click()
    press(page, "Delete this version…")
    confirm("Delete this earlier version?", "Delete this version", "One earlier version deleted.")

    page.goto("/conversations/island-survey")
    press(page, "Delete conversation…")
    expect(page.locator("main")).to_contain_text("3 memories stay, without their quotes.")
    confirm("Delete this conversation?", "Delete conversation", "One conversation deleted.")

    page.goto("/?q=cliff")
    press(line(page, "Avoids the cliff path in high wind."), "Delete…")
    page.get_by_label("Also delete these words from the chat").check()
    press(page, "Delete memory")
    expect(page.locator("main")).to_contain_text("emory deleted")
    page.goto("/conversations/route-review")
    expect(page.locator("#turn-2")).to_contain_text("This message has been deleted.")

    page.goto("/?flag=health")
    page.get_by_role("link", name="Delete all that match…").click()
    confirm("Delete all 2 memories that match?", "Delete 2 memories", "2 memories deleted.")

    page.get_by_role("link", name="Delete everything…").click()
    page.get_by_label("Also delete the").check()
    confirm("Delete everything?", "Delete everything", "192 memories deleted.")
    expect(page.locator("main")).to_contain_text("Nothing is remembered about you")

    page.goto("/receipts")
    expect(page.locator(".rows > li")).to_have_count(2 + 6)
    page.goto("/settings")
    press(page, "Lift all blocks…")
    press(page, "Lift all blocks")
    expect(page.locator("main")).to_contain_text("Nothing is blocked.")


def test_the_receipt_follows_its_stages_can_be_paused_and_prints_on_one_page(open_as, demo):
    operator, page = Installation(Path(demo.announced["home"])), open_as("member")
    with RecordingWebhook() as webhook:
        webhook.status = 202
        operator.run("store", "add", "--org", "pellam", "team_notes", "--webhook", webhook.url)
        press(line(page, "Wants distances in kilometres."), "Delete…")
        press(page, "Delete memory")
        page.get_by_role("link", name="View receipt").click()
        notes = page.locator(".step", has_text="Team notes")
        expect(notes).to_contain_text("will tell us when it has finished", timeout=15_000)

    page.get_by_label("Stop this page refreshing itself").check()
    demo.client(demo.announced["key"]).post(
        f"/v1/deletion-jobs/{webhook.calls[0]['job_id']}/complete"
    ).raise_for_status()
    page.wait_for_timeout(3_000)
    expect(notes).to_contain_text("Waiting")
    page.get_by_label("Stop this page refreshing itself").uncheck()

    expect(notes).to_contain_text("Reported as removed")
    expect(page.get_by_role("status")).to_have_text("4 of 7 steps done")
    for words in ("covers only the places listed", "Answers may not change", "The same fact in other words"):
        expect(page.locator("main")).to_contain_text(words)
    expect(page.locator("main")).not_to_contain_text("kilometres")
    assert_accessible(page)
    assert page.pdf(format="A4").count(b"/Type /Page\n") == 1
