"""The top of the statement, its filters and search, and keeping one's place."""

import re
from datetime import timedelta
from html import unescape

import pytest
import time_machine

from tests.clients import signed_in, viewing, words_of
from tests.web.test_statement import listed


def link(response, words):
    return unescape(re.search(rf'href="([^"]+)"[^>]*>(?:<svg.*?</svg>)?{words}', response.content.decode())[1])


def test_the_glance_tells_what_is_new_shared_and_looked_at(hers, her_pages, odile, support, user_token):
    hers.write("Old.", scope="org")
    first = "1 memory Memory is on Your first visit so all of it is new 1 shared with colleagues No staff visits"
    assert first in words_of(her_pages.get("/"))

    with time_machine.travel(timedelta(days=2)):
        user_token("odile").write("Newer.")
        assert "new" not in words_of(viewing(support, odile).get("/")).partition("Search")[0]
        browser = signed_in(odile)
        pages = [browser.get("/"), browser.get("/")]  # A reload is the same visit.

        assert ["1 new since your visit on" in words_of(page) for page in pages] == [True, True]
        assert "Staff have looked" in words_of(pages[0])
        assert listed(browser.get(link(pages[0], "1 new"))) == ["Newer."]


def test_each_filter_shows_as_many_as_it_says(hers, her_pages):
    hers.write("Has asthma.", scope="org")
    hers.write("The door code is 4471.", derivation="stated")
    hers.write("Walks.", evidence=hers.say("a", 1, "Try a walk.", "assistant"))
    her_pages.post("/memories/add", {"text": "Is in debt."})

    for query in ("", "asthma"):
        chips = her_pages.get("/", {"q": query}).context["glance"].chips
        assert [len(listed(her_pages.get(chip.address))) for chip in chips] == [chip.records for chip in chips]
        assert len(chips) == (5 if query else 9)


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("don't", "I don’t drive."),
        ('"spare key"', "The spare key is with Bram."),
        ("“spare key”", "The spare key is with Bram."),
        ("spare key?", "The spare key is with Bram."),
        ("Munch", "Wohnt in München."),
    ],
)
def test_search_finds_words_as_people_type_them(hers, her_pages, search, found):
    for text in ("I don’t drive.", "The spare key is with Bram.", "Wohnt in München.", "Keeps a key to spare, too."):
        hers.write(text)

    also = ["Keeps a key to spare, too."] if search == "spare key?" else []
    assert listed(her_pages.get("/", {"q": search})) == [*also, found]
    assert hers.texts(q=search) == [*also, found]


def test_a_secret_is_masked_wherever_a_list_shows_it_until_asked_for(hers, her_pages):
    hers.write("The door code is 4471.", key="door")
    said = hers.say("a", 1, "It is 9912 now, not 4471.", title="Code 9912")
    record = hers.write("The door code is 9912.", key="door", evidence=said)

    for path in ("/", "/?view=compact", "/check-up"):
        page = words_of(her_pages.get(path))
        assert ("The door code is ••••••." in page, "9912" in page, "4471" in page) == (True, False, False)
    assert "The door code is 9912." in words_of(her_pages.get(link(her_pages.get("/"), "Show what is hidden")))
    assert hers.record(record)["text"] == "The door code is 9912."


def test_the_compact_view_keeps_each_origin(hers, her_pages):
    hers.write("Walks.", evidence=hers.say("a", 1, "Try a stroll.", "assistant"))

    page = words_of(her_pages.get("/", {"view": "compact"}))

    assert ("Walks. Inferred from the assistant’s words, not yours" in page, "stroll" in page) == (True, False)


def test_these_are_right_confirms_only_what_was_shown(hers, her_pages):
    ticked = [hers.write("One."), hers.write("Two.", key="k")]
    hers.write("Three.", key="k")

    page = her_pages.post("/memories/selected", {"memory": [each["id"] for each in ticked], "right": ""}, follow=True)

    assert "One memory is marked as right. Some had been changed or deleted" in words_of(page)
    assert hers.texts(confirmed="true") == ["One."]


def test_the_filter_and_page_survive_a_record_and_an_addition(her_pages, hers, load):
    load([{"person": "odile", "text": f"Heron {n}.", "namespace": "birds"} for n in range(60)])
    load([{"person": "odile", "text": f"Map {n}."} for n in range(70)])
    second = her_pages.get("/", {"namespace": "birds"}).context["page"].next_cursor
    page = her_pages.get("/", {"namespace": "birds", "after": second})
    here = page.context["listing"].here

    assert link(her_pages.get(link(page, "Details")), "Back").partition("#")[0] == here
    assert '<option value="birds" selected>' in page.content.decode().partition("Keep it for")[2]
    assert her_pages.post("/memories/add", {"text": "Stork.", "namespace": "birds", "back": here}).url == here
    assert page.content.index(b'href="#pages"') < page.content.index(b'class="record')


def test_the_shared_page_does_not_tell_which_application_wrote(his, her_pages):
    his.write("Reviews are in May.", scope="org", namespace="hr-bot")

    pages = [her_pages.get("/shared", {"namespace": name}) for name in ("hr-bot", "other")]

    assert [listed(page) for page in pages] == [["Reviews are in May."]] * 2
    assert b"hr-bot" not in her_pages.get("/shared").content


def test_who_looked_leaves_out_ones_own_visits_until_asked(hers, her_pages):
    her_pages.get("/")
    hers.texts()

    def actors(query):
        return [visit.via == "portal" for visit in her_pages.get(f"/who-looked{query}").context["page"].items]

    assert (any(actors("")), any(actors("?own")), bool(actors(""))) == (False, True, True)


def test_the_persons_pages_use_none_of_our_own_words(hers, her_pages):
    hers.write("Once.", key="k", namespace="bot")
    record = hers.write("Twice.", key="k", namespace="bot", evidence=hers.say("a", 3, "Words."))
    receipt = hers.delete(hers.write("Gone.", evidence=hers.say("b", 1, "Words.")))["receipt_id"]
    hers.recall("twice", namespace="bot")
    paths = ["/", "/conversations/a", "/receipts", f"/receipts/{receipt}", "/who-looked?own", "/settings", "/import"]
    jargon = r"(?i)\b(?:extractor|gate|retrieved|turn \d|traces|ledger|purged|queued|namespace|fingerprints?|mem_\w+)\b"

    assert {path: re.findall(jargon, words_of(her_pages.get(path))) for path in paths} == {path: [] for path in paths}
    assert words_of(her_pages.get(f"/memories/{record['id']}")).count("mem_") == 1
