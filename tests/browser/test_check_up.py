import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.conftest import PHONE
from tests.browser.test_access import tab_to
from tests.browser.test_pruning import line, press


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


@pytest.mark.parametrize("javascript", [True, False])
def test_a_check_up_on_a_phone_is_left_resumed_and_finished(open_as, javascript):
    page = open_as("member", viewport=PHONE, java_script_enabled=javascript)
    check = assert_accessible if javascript else lambda page: None
    page.locator("a[href='/check-up']").first.click()

    expect(page.get_by_role("heading", level=1)).to_contain_text("may hold a password")
    assert "4471" not in page.content()
    check(page)
    press(page, "Delete it…")
    check(page)
    press(page, "Delete memory")
    press(page, "Change it…")
    page.get_by_label("What should it say?").fill("Takes the ferry when it suits.")
    press(page, "Save the change")
    place = page.locator("#place").inner_text()
    page.get_by_role("link", name="Stop for now").click()
    page.locator("a[href='/check-up']").first.click()
    expect(page.locator("#place")).to_have_text(place)

    pairs = 0
    while page.locator("#place").count():
        if button(page, "Keep both").count() and not pairs:
            check(page)
        pairs += button(page, "Keep both").count()
        with page.expect_navigation():
            page.locator("button[name=right]").click()

    assert pairs
    expect(page.get_by_role("heading", level=1)).to_have_text("Your check-up is finished")
    expect(page.locator(".receipts > li")).to_have_count(1)
    check(page)


def test_the_check_up_by_keyboard_alone(open_as):
    page = open_as("member")

    tab_to(page, page.locator("a[href='/check-up']").first)
    tab_to(page, button(page, "That’s right, keep it"))
    expect(page.locator("#place")).to_contain_text("2 of")
    tab_to(page, button(page, "Delete it…"))
    tab_to(page, button(page, "Delete memory"))

    expect(page.locator("#place")).to_contain_text("3 of")


def test_filter_page_and_ticks_outlast_a_turned_page_and_a_visit_to_a_record(open_as):
    page = open_as("member")
    page.goto("/?confirmed=false")
    page.locator(".pick input").first.check()
    page.get_by_role("link", name="Next page").click()
    page.wait_for_url("**after=*")
    address, text = page.url, page.locator("li.record h2").nth(3).inner_text()
    line(page, text).get_by_role("checkbox").check()

    line(page, text).locator(".remarks a").last.click()
    page.get_by_role("link", name="Back to the memories").click()

    expect(line(page, text).get_by_role("checkbox")).to_be_checked()
    assert page.url.partition("#")[0] == address
    expect(page.locator("#selection")).to_contain_text("Selected: 2 (not shown on this page: 1)")
    press(page, "These are right")
    expect(page.locator("main")).to_contain_text("2 memories are marked as right.")
    expect(page.locator("#selection")).to_be_hidden()


def test_no_german_select_is_cut_off(open_as):
    page = open_as("member", locale="de")
    too_narrow = """select => {
        const pen = document.createElement("canvas").getContext("2d"), style = getComputedStyle(select);
        pen.font = style.font;
        const room = select.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight);
        return [...select.options].map(each => each.text).filter(text => pen.measureText(text).width > room + 1);
    }"""

    selects = page.locator("select:visible").all()

    assert selects
    assert [text for select in selects for text in select.evaluate(too_narrow)] == []


def test_a_double_click_does_not_answer_the_next_item_too(open_as):
    page = open_as("member", java_script_enabled=False)
    page.goto("/check-up")
    press(page, "Skip for now")
    press(page, "That’s right, keep it")
    page.wait_for_load_state()
    box = button(page, "That’s right, keep it").bounding_box()

    page.mouse.click(box["x"] + 9, box["y"] + 9)

    page.goto("/check-up")
    expect(page.locator("#place")).to_contain_text("3 of")
