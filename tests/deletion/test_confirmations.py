"""What a confirmation showed is what goes, and the receipt says what went."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.clients import OpenForm, ok, words_of
from tests.installation import files_containing

PAGES = {
    "record": ("/memories/{id}/delete", "Delete memory", []),
    "selection": ("/memories/delete-selected?memory={id}", "Delete memory", []),
    "matches": ("/memories/delete-matching?q=lives", "Delete memory", []),
    "conversation": ("/conversations/a/delete", "Delete conversation", ["delete"]),
}


@pytest.mark.parametrize("page", PAGES)
def test_a_record_that_is_replaced_meanwhile_is_asked_about_again(hers, her_pages, page):
    address, button, ticks = PAGES[page]
    cited = hers.say("a", 1, "Words.")
    address = address.format(**hers.write("Lives in Leeds.", key="home", evidence=cited))
    form = OpenForm(her_pages, address, button)
    hers.write("Lives in Porto.", key="home", evidence=cited)

    answer = form.send(*ticks)

    assert (answer.status_code, hers.texts()) == (409, ["Lives in Porto."])
    assert "Something changed while this page was open" in words_of(answer)
    OpenForm(her_pages, address, button).send(*ticks)
    assert hers.texts() == []


@pytest.mark.parametrize("meanwhile", ["a turn", "a memory"])
def test_a_conversation_that_grows_meanwhile_is_asked_about_again(hers, her_pages, meanwhile):
    cited = hers.say("a", 1, "Words.")
    hers.write("One.", evidence=cited)
    form = OpenForm(her_pages, "/conversations/a/delete", "Delete conversation")
    hers.say("a", 2, "More.") if meanwhile == "a turn" else hers.write("Two.", evidence=cited)

    assert form.send("delete").status_code == 409
    assert ok(hers.get("/receipts"))["receipts"] == []


def test_everything_takes_what_came_meanwhile_and_says_so(hers, her_pages):
    hers.write("One.")
    form = OpenForm(her_pages, "/memories/delete-everything", "Delete everything")
    hers.write("Two.")

    assert "Any memory added before you press the button goes too." in form.words
    assert "2 memories deleted." in words_of(form.send())


def test_a_conversations_shared_memory_is_warned_of(hers, her_pages):
    hers.write("Ours.", scope="org", evidence=hers.say("a", 1, "Words."))

    assert "your colleagues lose it too" in words_of(her_pages.get("/conversations/a/delete"))


@pytest.mark.parametrize(
    ("choice", "said", "unsaid"),
    [
        ("keep", "No memory was deleted.", "memory was removed"),
        ("delete", "One conversation and one memory deleted.", "stayed"),
    ],
)
def test_a_conversations_receipt_says_what_went(hers, her_pages, choice, said, unsaid):
    hers.write("One.", evidence=hers.say("a", 1, "Words."))

    receipt = words_of(OpenForm(her_pages, "/conversations/a/delete", "Delete conversation").send(choice))

    assert (said in receipt, unsaid in receipt) == (True, False)


@pytest.mark.parametrize("held", ["a conversation", "an upload"])
def test_everything_is_offered_without_a_memory(hers, her_pages, settings, tmp_path, work, held):
    settings.UPLOADS = tmp_path / "uploads"
    assert "delete-everything" not in her_pages.get("/").content.decode()
    if held == "an upload":
        her_pages.post("/import", {"files": SimpleUploadedFile("export", b'{"text": "Keeps a heron."}')})
        work()
        assert files_containing("heron", settings.UPLOADS)
    else:
        hers.say("a", 1, "My heron!")
    assert "delete-everything" in her_pages.get("/").content.decode()

    OpenForm(her_pages, "/memories/delete-everything", "Delete everything").send()
    work()

    assert (files_containing("heron", tmp_path), "heron" in str(hers.export())) == (set(), False)


def test_turns_and_chats_that_are_only_cited_are_counted_too(hers, her_pages):
    cited = [hers.say("a", 1, "Words."), {"conversation_id": "theirs", "turn": 5}]
    form = OpenForm(her_pages, f"/memories/{hers.write('One.', evidence=cited)['id']}/delete", "Delete memory")
    assert "Words. And one more." in form.words
    ok(hers.try_write("One.", evidence={"conversation_id": "theirs", "turn": 6}))

    assert form.send("turns").status_code == 409

    form = OpenForm(her_pages, "/memories/delete-everything", "Delete everything")
    assert "One more has no words stored here" in form.words
    assert "Your chat application may keep its own copy." in words_of(form.send("conversations"))


@pytest.mark.parametrize(
    ("address", "is_ticked"),
    [
        ("/memories/{id}/delete", True),
        ("/memories/delete-everything", True),
        ("/memories/delete-matching?q=rows", True),
        ("/memories/delete-matching?namespace=default", False),
    ],
)
def test_a_page_offers_the_guard_as_the_api_would_set_it(hers, her_pages, address, is_ticked):
    page = her_pages.get(address.format(id=hers.write("Rows.")["id"])).content.decode()

    assert ('name="block" checked' in page, 'name="block"' in page) == (is_ticked, True)
