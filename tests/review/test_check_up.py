import re

from memoryportal.review import overview
from memoryportal.review.models import CheckUp, Tally
from tests.clients import OpenForm, ok, signed_in, words_of
from tests.factories import PersonFactory


def answer(browser, records, **choice):
    return words_of(browser.post("/check-up", {"memory": [each["id"] for each in records], **choice}, follow=True))


def deleting(browser, records, going):
    query = "&".join(f"memory={each['id']}" for each in records)
    return OpenForm(browser, f"/check-up?{query}&delete={going['id']}", "Delete memory")


def test_a_whole_check_up_left_and_resumed(hers, her_pages, odile, admin, mixed):
    assert "6 worth a look." in words_of(her_pages.get("/"))
    first = words_of(her_pages.get("/check-up"))
    assert ("1 of 6" in first, "may hold a password" in first, "4471" in first) == (True, True, False)

    assert "2 of 6" in words_of(deleting(her_pages, mixed["secret"], mixed["secret"][0]).send("turns"))
    assert "These two may disagree" in answer(her_pages, mixed["not_your_words"], text="Runs after lunch.")
    elsewhere = signed_in(odile)
    assert "Continue the check-up" in words_of(elsewhere.get("/"))
    assert "3 of 6" in words_of(elsewhere.get("/check-up"))
    deleting(elsewhere, mixed["look_alike"], mixed["look_alike"][1]).send()
    answer(elsewhere, mixed["sensitive"], right="")
    answer(elsewhere, mixed["guess"], skip="")
    ending = answer(elsewhere, mixed["stale"], right="")

    assert "Marked as right 2 Changed 1 Deleted 2 Skipped 1 Your receipts" in ending
    assert "One is still worth a look" in ending
    assert sorted(hers.texts(confirmed="false")) == ["Collects herons.", "Draws maps."]
    assert {"Lives in Leeds.", "Walks after lunch.", "The door code is 4471."}.isdisjoint(hers.texts())
    assert len(ok(hers.get("/receipts"))["receipts"]) == 2
    assert "1 of 1" in words_of(her_pages.get("/check-up"))
    for _ in range(4):  # The figures are hidden below five visitors.
        signed_in(PersonFactory(organisation=odile.organisation)).get("/")
    assert "Check-ups begun 2 Check-ups finished 1" in words_of(signed_in(admin).get("/admin/outcomes"))


def test_two_tabs_that_keep_opposite_halves_of_a_pair_leave_one(hers, her_pages):
    older = hers.write("Lives in Leeds.")
    pair = [hers.write("Lives in Lisbon."), older]
    tabs = [deleting(her_pages, pair, going) for going in pair]

    tabs[1].send()

    assert "in the meantime" in words_of(tabs[0].send())
    assert hers.texts() == ["Lives in Lisbon."]


def test_what_the_assistant_wrote_meanwhile_is_not_confirmed_unseen(hers, her_pages):
    shown = hers.write("Has asthma.", key="k")
    her_pages.get("/check-up")
    hers.write("Has diabetes.", key="k")

    page = answer(her_pages, [shown], right="")

    assert ("Has diabetes." in page, "1 of 1" in page, hers.texts(confirmed="true")) == (True, True, [])


def test_a_refused_change_keeps_what_was_typed(hers, her_pages):
    record = hers.write("Has asthma.")

    assert "Write what the assistant should remember." in answer(her_pages, [record], text=" ")
    assert hers.texts(confirmed="false") == ["Has asthma."]


def test_with_nothing_to_ask_none_begins(hers, her_pages, odile):
    hers.write("Draws maps.")

    assert "found nothing that needs a look" in words_of(her_pages.get("/check-up"))
    assert not CheckUp.objects.of(odile).exists()


def test_the_count_follows_every_change(hers, her_pages):
    def count():
        return her_pages.get("/").context["glance"].overview.worth_a_look

    counts, guess = [], hers.write("Collects herons.")
    for change in (
        lambda: hers.write("Has asthma."),
        lambda: [hers.recall("herons") for _ in range(3)],
        lambda: hers.write("Walks.", evidence={"conversation_id": "a", "turn": 1}),
        lambda: hers.say("a", 1, "Try a walk.", "assistant"),
        lambda: ok(hers.post(f"/memory/{guess['id']}/confirm")),
        lambda: ok(hers.post("/memory/delete", {"all": True})),
    ):
        count()
        change()
        counts.append(count())

    assert counts == [1, 2, 2, 3, 2, 0]


def test_a_long_statement_says_when_it_was_counted_until_a_job_counts_again(hers, her_pages, odile, work, monkeypatch):
    monkeypatch.setattr(overview, "MOST_WHILE_WAITING", 1)
    hers.write("Has asthma.")
    her_pages.get("/")
    hers.write("Is in debt.")

    assert re.search("1 worth a look. Counted on [^.]+, and being counted again", words_of(her_pages.get("/")))
    work()
    assert "2 worth a look. Start" in words_of(her_pages.get("/"))

    her_pages.post("/memories/delete-everything")
    assert not Tally.objects.of(odile).exists()


def test_a_change_that_came_too_late_shows_what_was_typed(hers, her_pages):
    shown = hers.write("Has asthma.", key="k")
    her_pages.get("/check-up")
    hers.write("Has diabetes.", key="k")

    page = answer(her_pages, [shown], text="Had asthma as a child.")

    assert ("You had typed: Had asthma as a child." in page, "Has diabetes." in page) == (True, True)


def test_a_secret_typed_as_a_change_is_asked_about(hers, her_pages):
    assert "may hold a password" in answer(her_pages, [hers.write("Has asthma.")], text="The PIN is 4821.")


def test_an_old_tab_cannot_skip_what_was_marked_as_right(hers, her_pages):
    first, second = hers.write("Is in debt."), hers.write("Has asthma.")
    her_pages.get("/check-up")
    answer(her_pages, [second], right="")

    answer(her_pages, [second], skip="")

    assert "Marked as right 2 Changed 0 Deleted 0 Skipped 0" in answer(her_pages, [first], right="")
