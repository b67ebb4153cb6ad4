"""A repeat adds an assertion and changes no other, so no line pairs a derivation with another write's quote."""

import re
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memoryportal.accounts.organisations import change_settings
from memoryportal.memories.models import Evidence
from tests.clients import ok, refusal, words_of

PRAM = "Which pram fits on a bus?"


@pytest.fixture
def hers(odile, api):
    """A token that does not expire while a test travels in time."""
    return api(odile)


@pytest.fixture
def typed(her_pages, hers):
    def typed(text):
        assert her_pages.post("/memories/add", {"text": text}).status_code == 302
        return next(record for record in ok(hers.get("/memory"))["records"] if record["text"] == text)

    return typed


def repeat(api, text, **fields):
    answer = ok(api.try_write(text, **fields))
    assert answer["outcome"] == "duplicate"
    return answer["record"]


def in_days(days):
    return (timezone.now() + timedelta(days=days)).isoformat()


def story(pages, record):
    return words_of(pages.get(f"/memories/{record['id']}")).partition("Its story")[2]


def test_what_was_typed_stays_typed_when_the_assistant_repeats_it(hers, her_pages, typed):
    record = typed("Has a dog called Rex.")

    repeat(hers, record["text"], evidence=hers.say("a", 1, "How is Rex?", "assistant"))

    statement = words_of(her_pages.get("/"))
    assert ("You typed" in statement, "How is Rex?" in statement) == (True, False)
    assert "Inferred from the assistant’s words, not yours: How is Rex?" in story(her_pages, record)


@pytest.mark.parametrize("first", ["typed", "corrected", "stated with no source"])
def test_an_inferences_quote_stands_only_under_inferred(hers, her_pages, typed, first):
    if first == "corrected":
        her_pages.post(f"/memories/{hers.write('Has a cat.')['id']}/correct", {"text": "Has a baby."})
    else:
        typed("Has a baby.") if first == "typed" else hers.write("Has a baby.", derivation="stated")

    record = repeat(hers, "Has a baby.", evidence=hers.say("a", 1, PRAM))

    assert (record["derivation"], record["evidence"], record["assertion_count"]) == ("stated", None, 2)
    assert [(each["derivation"], each["quote"]) for each in record["more_evidence"]] == [("inferred", PRAM)]
    for path in ("/", f"/memories/{record['id']}", "/conversations/a"):
        assert "You said" not in words_of(her_pages.get(path))
    assert f"Inferred from your words: {PRAM}" in story(her_pages, record)


def test_a_story_runs_from_inferred_to_said_to_confirmed(hers, odile, her_pages):
    with time_machine.travel("2026-03-03 12:00Z"):
        first = hers.write("Is vegan.", evidence=hers.say("a", 1, "Any oat milk?"), written_by="guesser")
    with time_machine.travel("2026-05-05 12:00Z"):
        said = hers.say("b", 1, "Yes I am vegan.")
        repeat(hers, "Is vegan.", derivation="stated", evidence=said, written_by="listener")
    with time_machine.travel("2026-06-06 12:00Z"):
        ok(hers.post(f"/memory/{first['id']}/confirm"))

    record = hers.record(first)
    assert (record["derivation"], record["written_by"]) == ("stated", "listener")
    assert record["written_at"] == first["written_at"]
    assert [(each["derivation"], each["evidence"][0]["quote"]) for each in record["assertions"]] == [
        ("stated", "Yes I am vegan."),
        ("inferred", "Any oat milk?"),
    ]
    assert "You said Yes I am vegan." in words_of(her_pages.get("/"))
    parts = ["Mar", "Inferred from your words: Any oat", "May", "You said Yes I am", "Jun", "Confirmed as right"]
    assert sorted(parts, key=story(her_pages, record).index) == parts


@pytest.mark.parametrize("turns_arrive", ["before", "after"])
def test_the_persons_own_turn_is_the_evidence_wherever_it_stood(hers, her_pages, turns_arrive):
    def talk():
        return [hers.say("a", 1, "Do you row?", "assistant"), hers.say("a", 2, "I row.")]

    cited = talk() if turns_arrive == "before" else [{"conversation_id": "a", "turn": turn} for turn in (1, 2)]
    record = hers.write("Rows.", derivation="stated", evidence=cited)
    talk()

    assert hers.record(record)["evidence"]["quote"] == hers.recall("rows")[0]["evidence"]["quote"] == "I row."
    for path in ("/", f"/memories/{record['id']}"):
        assert "Rows. You said I row." in words_of(her_pages.get(path))


def test_what_was_typed_outlives_a_chat_that_repeated_it(hers, typed):
    cited = hers.say("a", 1, "Words.")
    repeat(hers, typed("Has a dog.")["text"], evidence=cited)
    hers.write("From the chat.", evidence=cited)

    receipt = ok(hers.post("/conversations/a/delete", {"memories": "delete"}))

    assert (hers.texts(), receipt["primary_deleted"], receipt["memories_kept"]) == (["Has a dog."], 1, 1)


@pytest.mark.parametrize(
    ("then", "lasts"),
    [
        ("repeated", True),
        ("repeated for longer", True),
        ("repeated for less", False),
        ("corrected", True),
        ("typed", True),
    ],
)
def test_a_record_lasts_as_long_as_its_longest_assertion(hers, her_pages, typed, then, lasts):
    record = hers.write("Is in Porto.", expires_at=in_days(2))
    {
        "repeated": lambda: repeat(hers, record["text"]),
        "repeated for longer": lambda: repeat(hers, record["text"], expires_at=in_days(9)),
        "repeated for less": lambda: repeat(hers, record["text"], expires_at=in_days(1)),
        "corrected": lambda: her_pages.post(f"/memories/{record['id']}/correct", {"text": "Is near Porto."}),
        "typed": lambda: typed(record["text"]),
    }[then]()

    for hours, is_there in ((36, True), (72, lasts)):
        with time_machine.travel(timedelta(hours=hours)):
            assert bool(hers.texts()) == bool(hers.recall("Porto")) == is_there


@pytest.mark.parametrize("how", ["said again", "confirmed", "corrected"])
def test_undoing_an_import_keeps_what_has_been_vouched_for_since(hers, load, how):
    imported = load([{"person": "odile", "text": text} for text in ("Keeps bees.", "Only imported.")]).import_id
    (record,) = ok(hers.get("/memory", q="bees"))["records"]
    if how == "said again":
        repeat(hers, record["text"], derivation="stated")
    else:
        action, body = ("confirm", None) if how == "confirmed" else ("correct", {"text": "Keeps many bees."})
        ok(hers.post(f"/memory/{record['id']}/{action}", body))

    receipt = ok(hers.post("/memory/delete", {"import_id": imported}))

    (kept,) = ok(hers.get("/memory"))["records"]
    assert (receipt["primary_deleted"], receipt["memories_kept"], "bees" in kept["text"]) == (1, 1, True)
    assert [each.get("import_id") for each in hers.record(kept)["assertions"]] == [None]


@pytest.mark.parametrize("confirmed", [False, True])
def test_an_undoing_counts_as_kept_only_what_then_stays(hers, load, confirmed):
    record = hers.write("Is in Porto.", expires_at=in_days(1))
    imported = load([{"person": "odile", "text": record["text"]}]).import_id
    if confirmed:
        ok(hers.post(f"/memory/{record['id']}/confirm"))

    with time_machine.travel(timedelta(days=2)):
        receipt = ok(hers.post("/memory/delete", {"import_id": imported}))

        assert receipt["memories_kept"] == len(hers.texts()) == 1 - receipt["primary_deleted"] == confirmed


def test_undoing_an_import_brings_back_the_version_that_it_replaced(hers, her_pages, load):
    first = hers.write("Lives in Leeds.", key="home", event_time=in_days(0.01))
    ok(hers.post(f"/memory/{first['id']}/correct", {"text": "Lives in York."}))
    later = {"person": "odile", "text": "Lives in Porto.", "derivation": "stated", "event_time": in_days(0.02)}
    imported = load([later | {"key": "home"}]).import_id
    assert hers.texts() == ["Lives in Porto."]
    assert "goes back to another of its versions" in words_of(her_pages.get(f"/import/{imported}/undo"))

    ok(hers.post("/memory/delete", {"import_id": imported}))

    assert hers.texts() == ["Lives in York."]


def test_a_restore_is_an_entry_of_its_own_and_changes_no_other(hers, her_pages):
    said = {"derivation": "stated", "evidence": hers.say("c", 1, "I am vegan."), "written_by": "listener"}
    with time_machine.travel("2020-05-03"):
        first = hers.write("Is vegan.", key="diet", **said)
    hers.write("Eats meat.", key="diet")

    her_pages.post(f"/memories/{first['id']}/restore")

    record = hers.record(first)
    acts = [(each["act"], each["written_by"]) for each in record["assertions"]]
    assert acts == [("restored", "portal"), ("written", "listener")]
    told = story(her_pages, record).partition("Earlier versions")[0]
    assert re.search("3 May 2020.*listener.*You said I am vegan.*brought back.*Made current", told)
    assert told.count("You said") == 1


def test_an_older_import_that_leads_is_not_called_a_repeat(hers, her_pages, load):
    hers.write("Is vegan.")
    chat = {"type": "conversation", "id": "c", "turns": [{"turn": 1, "role": "user", "text": "I am vegan."}]}
    said = {"derivation": "stated", "evidence": {"conversation_id": "c", "turn": 1}, "written_at": "2020-05-03"}

    load([chat | {"person": "odile"}, {"person": "odile", "text": "Is vegan.", **said}])

    assert "written on 3 May 2020" in words_of(her_pages.get("/"))


def test_a_lasting_version_still_lasts_when_it_is_restored(hers):
    first = hers.write("Lives in Leeds.", key="home")
    hers.write("Is in York this week.", key="home", expires_at=in_days(7))

    assert ok(hers.post(f"/memory/{first['id']}/restore"))["record"]["expires_at"] is None


def test_an_old_link_tells_the_current_story_unless_asked_for_its_own(hers, her_pages):
    first = hers.write("Lives in Leeds.", key="home")
    hers.write("Lives in York.", key="home")
    repeat(hers, "Lives in York.", key="home", written_by="listener")

    assert "listener" in story(her_pages, first)
    assert "The story of an earlier version Lives in Leeds." in words_of(
        her_pages.get(f"/memories/{first['id']}?story=1")
    )


def test_a_shared_record_is_not_corrected_while_sharing_is_off(pellam, hers, his):
    record = hers.write("The office shuts at six.", scope="org")
    change_settings(pellam, {"sharing": "off"})

    assert refusal(hers.post(f"/memory/{record['id']}/correct", {"text": "At five."})) == (403, "sharing_off")


def test_a_correction_that_changes_nothing_is_a_confirmation(hers, her_pages):
    record = hers.write("Is vegan.", evidence=hers.say("a", 1, "Any oat milk?"))

    for text in ("Is vegan.", "Is\u200b vegan.\u200d"):
        her_pages.post(f"/memories/{record['id']}/correct", {"text": text})

    now = hers.record(record)
    assert (now["id"], now["derivation"], now["versions"], now["assertion_count"]) == (record["id"], "inferred", [], 1)
    assert now["confirmed_at"]


def test_correcting_a_record_into_anothers_text_leaves_one(hers, her_pages):
    kept, merged = hers.write("Lives in Porto."), hers.write("Lives in Leeds.")

    her_pages.post(f"/memories/{merged['id']}/correct", {"text": "Lives in Porto."})

    record = hers.record(merged)
    assert (hers.texts(), record["id"]) == (["Lives in Porto."], kept["id"])
    assert [version["text"] for version in record["versions"]] == ["Lives in Leeds."]
    assert "You typed" in words_of(her_pages.get("/"))


def test_a_text_that_shows_nothing_is_refused(hers, her_pages):
    record, blank = hers.write("A fact."), "\u200b\u2060\ufeff"

    assert refusal(hers.try_write(blank)) == refusal(hers.post(f"/memory/{record['id']}/correct", {"text": blank}))
    assert her_pages.post("/memories/add", {"text": blank}).status_code == 422
    assert hers.texts() == ["A fact."]


def test_another_products_citation_never_links_into_the_application(pellam, hers, her_pages, load):
    change_settings(pellam, {"conversation_url": "https://chat.example/c/{conversation_id}"})
    foreign = {"source": {"type": "imported_archive"}, "evidence": {"conversation_id": "theirs", "turn": 1}}
    load([{"person": "odile", "text": "Imported.", **foreign}])
    hers.write("Written.", evidence={"conversation_id": "ours", "turn": 1})

    links = {record["text"]: record["evidence"]["deep_link"] for record in ok(hers.get("/memory"))["records"]}

    assert links == {"Imported.": None, "Written.": "https://chat.example/c/ours"}
    assert "chat.example/c/theirs" not in her_pages.get("/").content.decode()


def test_a_colleague_learns_nothing_of_the_assertions(hers, his):
    record = hers.write("Ours.", scope="org")
    before = his.record(record)

    repeat(hers, "Ours.", scope="org", derivation="stated", evidence=hers.say("a", 1, "Ours."))

    assert his.record(record) == before
    assert not {"assertions", "assertion_count"} & set(before)
    assert refusal(his.get(f"/memory/{record['id']}/appearances"))[0] in (403, 404)


def test_a_deletion_offers_the_words_that_were_quoted_from_a_long_message(hers, her_pages):
    said = hers.say("c", 1, f"{'and so on ' * 100}I am vegan.")
    record = hers.write("Eats no meat.", evidence={**said, "start": 1000, "end": 1011})

    assert "I am vegan. The whole message goes" in words_of(her_pages.get(f"/memories/{record['id']}/delete"))


def test_deleting_a_chat_warns_of_a_memory_that_another_chat_gave_too(hers, her_pages):
    hers.write("Is vegan.", derivation="stated", evidence=hers.say("c", 1, "I am vegan."))
    repeat(hers, "Is vegan.", evidence=hers.say("d", 1, "As a vegan…", "assistant"))

    assert "One of them also comes from another chat." in words_of(her_pages.get("/conversations/d/delete"))


@pytest.mark.parametrize("by_an_earlier_release", [False, True])
def test_the_story_of_a_restored_version_quotes_its_source_once(hers, her_pages, by_an_earlier_release):
    first = hers.write("Rows.", key="sport", derivation="stated", evidence=hers.say("a", 1, "I row."))
    repeat(hers, "Rows.", key="sport")
    hers.write("Swims.", key="sport")
    restored = ok(hers.post(f"/memory/{first['id']}/restore"))["record"]
    if by_an_earlier_release:  # Only the restoring assertion kept the citation.
        Evidence.objects.for_housekeeping().filter(version__is_current=True, assertion_number__gt=1).delete()

    story = words_of(her_pages.get(f"/memories/{restored['id']}")).split("Its story")[1].split("Earlier versions")[0]

    assert story.count("I row.") == 1
    assert ("Made current again You said I row." in story) == by_an_earlier_release


@pytest.mark.parametrize(("text", "is_joined"), [("Has a dog.", True), ("Has a hen.", False)])
def test_the_page_says_when_a_correction_makes_two_memories_one(hers, her_pages, text, is_joined):
    cat, _ = hers.write("Has a cat."), hers.write("Has a dog.")

    page = words_of(her_pages.post(f"/memories/{cat['id']}/correct", {"text": text}, follow=True))

    assert ("the two are now one" in page, "Memory changed." in page) == (is_joined, not is_joined)
