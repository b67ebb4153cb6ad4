import json
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.conftest import PHONE
from tests.browser.test_pruning import line, press


def follow(page, name):
    assert_accessible(page)
    page.get_by_role("link", name=name).first.click()


def submit(page, name):
    assert_accessible(page)
    press(page, name)


def test_support_answers_where_did_it_get_this(open_as):
    page = open_as("support", permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("link", name="Support").click()
    page.get_by_role("searchbox").fill("odile@")
    press(page, "Find")
    follow(page, "View memories…")
    page.get_by_label("Reason").fill("Asked why Skarrow comes up")
    submit(page, "Start viewing")

    expect(page.get_by_role("region", name="You are viewing as Odile Sample")).to_contain_text("Read-only")
    winter = line(page, "Is thinking of spending the winter on Skarrow.")
    expect(winter).to_contain_text("from their words")
    expect(winter.get_by_role("button")).to_have_count(0)
    winter.get_by_role("link", name="Link to send").click()
    expect(page.get_by_role("status")).to_have_text("Link copied")
    sent = page.evaluate("navigator.clipboard.readText()")
    follow(winter.page, "Chat “Planning the island survey”, message 3")
    expect(page.locator("#turn-3")).to_contain_text("cottage")
    assert_accessible(page)
    page.goto(sent)
    submit(page, "Start an investigation")
    submit(page, "End viewing")
    expect(page.get_by_role("heading", level=1)).to_have_text("Support")

    hers = open_as("member", viewport=PHONE)
    hers.goto(sent)
    expect(hers.locator("main")).to_contain_text("Under investigation until")
    follow(hers, "Who looked")
    expect(hers.locator(".rows > li").first).to_contain_text("Sunniva Example")
    submit(hers, "Sign out")
    follow(hers, "Forgotten it?")
    assert_accessible(hers)


def test_an_admin_takes_a_leaver_through_to_the_receipt(open_as):
    page = open_as("admin", color_scheme="dark")
    page.get_by_role("link", name="Admin").click()
    assert_accessible(page)
    page.locator(".rows > li", has_text="Odile").get_by_role("link", name="departure").click()
    page.get_by_label("Reason").fill("Moves to Skarrow")
    submit(page, "End access and open a case")
    submit(page, "Start viewing")
    expect(page.get_by_role("heading", level=1)).to_have_text("Odile Sample’s memories")
    submit(page, "End viewing")

    press(page, "Make a one-time link")
    assert_accessible(page)
    leaver = page.context.browser.new_page()
    leaver.goto(page.locator("#new-link").inner_text())
    with leaver.expect_download() as download:
        submit(leaver, "Download")
    assert json.loads(Path(download.value.path()).read_text())["person"]["subject"] == "odile"
    leaver.close()
    page.goto("/admin/departures")
    follow(page, "Odile Sample")
    page.get_by_label("Keep without author").check()
    submit(page, "Erase…")  # Without saving first.
    expect(page.locator("main")).to_contain_text("Shared records to keep without their author: 1")
    submit(page, "Erase for good")
    follow(page, "View receipt")
    expect(page.get_by_role("heading", level=1)).to_contain_text("One person erased.")
    expect(page.locator("main")).to_contain_text("One was kept, without its author or origin.")
    assert_accessible(page)

    page.set_viewport_size(PHONE)
    for path in ("log", "outcomes", "stores", "keys", "settings", "operations", "prices", "storage", "departures"):
        page.goto(f"/admin/{path}")
        assert_accessible(page)
    page.get_by_role("link", name="Lorne Madeup").click()
    expect(page.locator(".decision")).to_have_count(3)
    assert_accessible(page)


def test_a_privacy_officer_holds_answers_and_proves(open_as):
    page = open_as("admin", viewport=PHONE)
    page.goto("/admin/people?q=odile")
    follow(page, "Odile Sample")
    page.locator("#hold-reason").fill("Tribunal")
    submit(page, "Place a hold")
    page.locator("#request-reason").fill("Asked for a copy")
    submit(page, "Make a one-time link")
    follow(page, "Back")
    submit(page, "Release the hold")
    page.goto("/admin/settings")
    page.get_by_label("Days to keep an unused memory").fill("30")
    page.get_by_label("May be a password or code").check()
    submit(page, "Save settings")
    submit(page, "Save and delete")
    follow(page, "Receipts")
    follow(page, "deleted.")
    with page.expect_download() as download:
        follow(page, "Download a signed copy")

    assert json.loads(Path(download.value.path()).read_text())["format"] == "memoryportal-receipt"
    page.goto("/admin/log?staff_only=on")
    expect(page.get_by_role("row").filter(has_text="Changed a setting").first).to_contain_text("refuse: – → secret")
