from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.conftest import PHONE
from tests.transfer.exports import CHATGPT, zipped


def test_upload_choose_watch_and_undo(open_as):
    page = open_as("colleague", viewport=PHONE)
    heading = page.get_by_role("heading", level=1)
    page.goto("/import")
    assert_accessible(page)
    file = {"name": "export.zip", "mimeType": "application/zip", "buffer": zipped({"conversations.json": CHATGPT})}
    page.get_by_label("One or more files").set_input_files(file)
    page.get_by_role("button", name="Preview the file").click()

    expect(heading).to_have_text("Choose what to import", timeout=20_000)
    assert_accessible(page)
    page.get_by_label("Drinks oolong.").uncheck()
    page.get_by_role("button", name="Import what is ticked").click()
    expect(heading).to_have_text("The import is finished", timeout=20_000)
    expect(page.locator(".facts dd")).to_have_text(["2", "1"])
    assert_accessible(page)

    page.get_by_role("link", name="Delete all that this import brought in…").click()
    page.get_by_role("button", name="Delete what was imported").click()
    expect(heading).to_contain_text("What one import brought in was deleted.")
