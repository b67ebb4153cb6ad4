import re
from html import unescape

import pytest
from django.test import Client

from memoryportal.accounts.organisations import change_settings
from tests.clients import ok, signed_in, words_of

HTMX = {"HX-Request": "true"}
MARKUP = '<img src=x onerror="alert(1)">'


@pytest.fixture
def browser(odile):
    return signed_in(odile)


def listed(response):
    return [line.record.text for line in response.context["lines"]]


def follow(browser, response, rel):
    address = unescape(re.search(rf'rel="{rel}" href="([^"]+)"', response.content.decode())[1])
    return browser.get(address if address.startswith("/") else f"/{address}")


@pytest.mark.parametrize(
    ("derivation", "turn", "expected"),
    [
        ("stated", {}, "You said Words."),
        ("stated", {"role": "assistant"}, "Stated by the assistant, not by you: Words."),
        ("stated", {"role": "tool"}, "Stated by a tool, not by you: Words."),
        ("stated", {"role": "other", "speaker": "Bram"}, "Stated by Bram, not by you: Words."),
        ("stated", {"reported": True}, "Stated in words that the assistant reported as yours: Words."),
        ("stated", "elsewhere", "Stated according to the application. The source is held elsewhere"),
        ("stated", None, "Stated according to the application. No source was given"),
        ("inferred", {}, "Inferred from your words: Words."),
        ("inferred", {"role": "assistant"}, "Inferred from the assistant’s words, not yours: Words."),
        ("inferred", {"role": "other"}, "Inferred from someone else’s words, not yours: Words."),
        ("inferred", None, "Inferred No source was given"),
        ("unknown", {}, "Taken from your words: Words."),
        ("unknown", None, "origin not recorded We cannot tell"),
    ],
)
def test_you_said_appears_only_for_the_persons_own_turn(hers, browser, derivation, turn, expected):
    evidence = turn if turn is None else {"conversation_id": "a", "turn": 1}
    if isinstance(turn, dict):
        hers.say("a", 1, "Words.", **turn)
    record = hers.write("A fact.", derivation=derivation, evidence=evidence, written_by="portal")

    assert expected in words_of(browser.get("/"))
    for path in ("/", f"/memories/{record['id']}", *(["/conversations/a"] if isinstance(turn, dict) else [])):
        page = words_of(browser.get(path))
        assert ("You said" in page) == expected.startswith("You said")
        assert "You typed" not in page


@pytest.mark.parametrize(("role", "label"), [("user", "You said this, but"), ("assistant", "Stated by the assistant")])
def test_a_deleted_source_is_named(hers, browser, role, label):
    hers.write("A fact.", derivation="stated", evidence=hers.say("a", 1, "Words.", role))
    ok(hers.post("/conversations/a/delete"))

    page = words_of(browser.get("/"))

    assert label in page
    assert "The source conversation has been deleted." in page


def test_filters_count_what_the_search_matches(hers, browser):
    for text, derivation in [
        ("heron one", "stated"),
        ("heron two", "inferred"),
        ("heron 3", "inferred"),
        ("cat", "unknown"),
    ]:
        hers.write(text, derivation=derivation)

    page = browser.get("/", {"q": "heron", "origin": "inferred"})

    assert listed(page) == ["heron 3", "heron two"]
    assert "All 3 Unchecked 3 Said or typed 1 Inferred 2 Search" in words_of(page)
    assert "No memory matches" in words_of(browser.get("/", {"q": "stork"}))


@pytest.mark.parametrize("sort", ["newest", "oldest", "retrieved"])
def test_paging_skips_nothing_when_lines_are_deleted_on_the_way(hers, browser, load, sort):
    load([{"person": "odile", "text": f"{n}", "written_at": f"{1901 + n}-01-01", "use_count": n} for n in range(120)])
    expected = [str(n) for n in (range(120) if sort == "oldest" else range(119, -1, -1))]

    first = browser.get("/", {"sort": sort})
    hers.delete({"id": first.context["lines"][-1].record.id})
    second = follow(browser, first, "next")
    third = follow(browser, second, "next")

    assert listed(first) + listed(second) + listed(third) == expected
    assert listed(follow(browser, third, "prev")) == listed(second)
    assert b'rel="next"' not in third.content


def test_the_empty_statement_says_what_will_appear(browser):
    page = words_of(browser.get("/"))

    for words in ("Nothing is remembered about you", "Add a memory", "not a legal data-access request"):
        assert words in page


def test_an_added_memory_goes_where_the_assistant_will_find_it(hers, browser):
    hers.write("Likes tea.", namespace="acme")
    namespace = re.search(r'name="namespace" value="(\w+)"', browser.get("/").content.decode())[1]

    page = browser.post("/memories/add", {"text": "Likes cake.\r\nA lot.", "namespace": namespace}, follow=True)

    assert "You typed this here." in words_of(page)
    assert hers.recalled("cake", namespace="acme") == ["Likes cake.\nA lot."]


@pytest.mark.parametrize("headers", [{}, HTMX])
def test_a_refused_correction_keeps_what_was_typed(hers, browser, headers):
    first, _ = hers.write("One.", key="k"), hers.write("Two.", key="k")

    for text, reason in (("My words", "changed a moment ago"), ("My words" * 1001, "Keep it to 8000 characters")):
        page = browser.post(f"/memories/{first['id']}/correct", {"text": text}, headers=headers)
        assert page.status_code == 422
        assert reason in words_of(page)
        assert text in words_of(page)


def test_an_action_returns_only_to_this_site(hers, browser):
    record = hers.write("One.")

    def lands(back):
        return browser.post(f"/memories/{record['id']}/confirm", {"back": back})["Location"]

    assert lands("/?sort=oldest") == f"/?sort=oldest#{record['id']}"
    assert lands("//evil.example") == f"/memories/{record['id']}"


def test_users_text_stays_text_on_every_page(hers, browser, odile, key):
    ok(key.post("/tokens", {"subject": "odile", "name": MARKUP}), 201)
    change_settings(odile.organisation, {"name": MARKUP})
    turn = hers.say("a", 1, MARKUP, "other", title=MARKUP, speaker=MARKUP)
    labels = dict.fromkeys(("key", "namespace", "written_by", "external_id"), MARKUP)
    for text in (MARKUP, MARKUP * 2):
        record = hers.write(text, evidence=turn, scope="org", metadata={MARKUP: MARKUP}, data=MARKUP, **labels)
    receipt = hers.delete(hers.write("Gone."))["receipt_id"]
    hers.write("Elsewhere.")
    browser.post("/settings/tokens", {"name": MARKUP})

    for path in (
        "/",
        "/shared",
        f"/memories/{record['id']}/correct",
        "/conversations",
        "/conversations/a",
        "/settings",
        f"/receipts/{receipt}",
    ):
        page = browser.get(path, {"q": "img", "back": "/" + MARKUP.replace(" ", "")})
        assert b"&lt;img" in page.content
        assert b"<img" not in page.content
        assert page["Cache-Control"] == "no-store"
        assert "default-src 'none'" in page["Content-Security-Policy"]


def test_a_deep_link_reaches_a_turn_past_the_first_page(hers, browser):
    turns = [{"turn": number, "role": "user", "text": f"Turn text {number}."} for number in range(450)]
    ok(hers.post("/conversations/long/turns", {"turns": turns}))
    record = hers.write("Late fact.", evidence={"conversation_id": "long", "turn": 440, "start": 5, "end": 9})

    page = browser.get(record["evidence"]["deep_link"].partition("#")[0])

    assert b'id="turn-440"' in page.content
    assert b"Turn <mark>text</mark> 440." in page.content
    assert "Late fact." in words_of(page)


def test_a_signed_out_visitor_goes_to_the_organisations_sign_in(pellam):
    change_settings(pellam, {"sign_in_url": "https://app.example/in?from=portal"})

    answer = Client().get("/receipts", {"q": "Quillon"})

    assert answer["Location"] == "https://app.example/in?from=portal&next=%2Freceipts"


def test_typing_what_was_inferred_confirms_it(hers, browser):
    inferred = hers.write("Likes tea.")

    browser.post("/memories/add", {"text": "likes tea"})

    assert hers.try_write("Hates tea.", supersedes=inferred["id"]).json()["code"] == "pinned"


def test_deleting_matches_takes_only_what_was_counted(hers, browser):
    hers.write("heron one"), hers.write("cat")
    address = "/memories/delete-matching?q=heron"
    counted = browser.get(address).context["seal"]
    hers.write("heron two")

    asked_again = browser.post(address, {"seal": counted})

    assert (asked_again.status_code, len(hers.texts())) == (409, 3)
    assert "Delete all 2 memories that match?" in words_of(asked_again)
    browser.post(address, {"seal": asked_again.context["seal"]})
    assert hers.texts() == ["cat"]


def test_an_applications_confirmation_is_not_passed_off_as_the_persons(hers, her_pages):
    ok(hers.post(f"/memory/{hers.write('Keeps a heron.')['id']}/confirm"))

    shown = words_of(her_pages.get("/"))

    assert "Confirmed as right on" in shown and "You confirmed" not in shown
