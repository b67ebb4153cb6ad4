"""WCAG 2.2 AA, as far as a program can tell."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.conftest import PHONE
from tests.browser.test_pruning import CORRECTION, INFERENCE, line, press


def tab_to(page, target):
    target = target.element_handle()
    for _ in range(120):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            assert target.evaluate("element => getComputedStyle(element).outlineStyle") != "none"
            return page.keyboard.press("Enter")
    raise AssertionError("The keyboard does not reach it.")


def test_pruning_by_keyboard_alone_and_back_shows_no_deleted_text(open_as):
    page = open_as("member", viewport={"width": 640, "height": 450}, device_scale_factor=2)  # 1280 wide, at 200%.
    tab_to(page, line(page, INFERENCE).get_by_role("link", name="Planning the island survey"))
    tab_to(page, line(page, INFERENCE).get_by_role("button", name="Change…"))
    expect(page.get_by_label("What should it say?")).to_be_focused()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(CORRECTION)
    tab_to(page, page.get_by_role("button", name="Save the change"))
    expect(page.locator("main")).to_contain_text("Memory changed.")
    tab_to(page, line(page, CORRECTION).get_by_role("button", name="Delete…"))
    expect(page.get_by_role("heading", name="Delete this memory?")).to_be_focused()
    assert_accessible(page)
    tab_to(page, page.get_by_role("button", name="Delete memory"))
    tab_to(page, page.get_by_role("link", name="View receipt"))
    expect(page).to_have_url(re.compile("/receipts/"))

    for heading in ("Planning the island survey", "My memories"):
        page.go_back()
        expect(page.get_by_role("heading", level=1)).to_have_text(heading)
        assert INFERENCE not in page.content() and CORRECTION not in page.content()

    page = open_as("colleague", viewport=PHONE, locale="de", timezone_id="Asia/Tokyo")
    page.goto("/who-looked")
    expect(page.locator("main time").first).to_contain_text("JST")
    assert_accessible(page)
    press(page, "العربية")
    expect(page.locator("html")).to_have_attribute("dir", "rtl")
    page.goto("/")
    assert_accessible(page)


def test_the_check_finds_faults_on_a_page_that_it_has_passed(open_as):
    page = open_as("member")
    page.goto("/receipts")
    assert_accessible(page)
    heading = page.get_by_role("heading", level=1)

    heading.evaluate("heading => heading.style.color = 'black'")  # Only the dark scheme suffers.
    with pytest.raises(AssertionError, match="color-contrast"):
        assert_accessible(page)
    heading.evaluate("heading => heading.after(document.createElement('input'))")
    with pytest.raises(AssertionError, match="label"):
        assert_accessible(page)
