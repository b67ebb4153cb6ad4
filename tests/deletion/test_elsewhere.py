"""Deleting offers the other places where the words stand, and the receipt names those that are left."""

import pytest

from tests.clients import OpenForm, ok, refusal, tables_containing, words_of

CODE = "48213"


@pytest.fixture
def door(hers, his):
    """The assistant repeats the code in turns that nothing cites."""
    cited = hers.say("a", 1, f"The door code is {CODE}.")
    hers.say("a", 2, f"Noted: {CODE}.", "assistant")
    hers.say("a", 3, "Thanks.")
    hers.say("b", 1, "Try 48-213 at the door.", "assistant")
    return hers.write(f"Her door code is {CODE}.", derivation="stated", evidence=cited)


def receipt_now(api, receipt):
    return ok(api.get(f"/receipts/{receipt['receipt_id']}"))


def test_appearances_are_her_own_turns_and_records(hers, his, door):
    other = hers.write(f"Uses {CODE} for the bicycle too.", namespace="n")
    hers.write("Her door is green.")
    his.write(f"The code is {CODE}.", scope="org", evidence=his.say("a", 9, CODE))

    found = ok(hers.get(f"/memory/{door['id']}/appearances"))

    assert found["records"] == [other["id"]]
    assert [tuple(turn.values()) for turn in found["turns"]] == [
        ("a", 1, "user", True),
        ("a", 2, "assistant", False),
        ("b", 1, "assistant", False),
    ]


def test_a_receipt_names_what_is_left_until_it_goes(hers, her_pages, door):
    receipt = hers.delete(door, evidence="delete")

    assert {"source_conversation", "other_conversations"} <= set(receipt["retained"])
    assert receipt["still_held"]["turns"] == [{"conversation_id": "a", "turn": 2}, {"conversation_id": "b", "turn": 1}]
    page = words_of(her_pages.get(f"/receipts/{receipt['receipt_id']}"))
    assert "Some of its words still stand here" in page
    assert "a: its unusual words or numbers stand in message 2" in page
    assert CODE not in page

    ok(hers.post("/conversations/a/turns/delete", {"turns": [2]}))
    ok(hers.post("/conversations/b/delete"))
    assert "other_conversations" not in receipt_now(hers, receipt)["retained"]
    assert "source_conversation" in receipt_now(hers, receipt)["retained"]
    ok(hers.post("/conversations/a/turns/delete", {"turns": [3]}))
    assert "source_conversation" not in receipt_now(hers, receipt)["retained"]


def test_the_page_offers_every_place_under_one_receipt(hers, her_pages, door):
    other = hers.write(f"Uses {CODE} for the bicycle too.")
    form = OpenForm(her_pages, f"/memories/{door['id']}/delete", "Delete memory")
    assert f"Noted: {CODE}." in form.words
    assert tables_containing(CODE) >= {"conversations_turn", "memories_version"}

    page = words_of(form.send("turns", "2@a", "1@b", other["id"]))

    assert tables_containing(f"{CODE}.") == tables_containing("48-213") == set()
    assert ("2 memories deleted" in page, "The words of 3 messages" in page, "still stand" in page) == (
        True,
        True,
        False,
    )
    assert len(ok(hers.get("/receipts"))["receipts"]) == 1


def test_the_api_takes_turns_with_a_record_and_repeats_its_receipt(hers, door):
    found = ok(hers.get(f"/memory/{door['id']}/appearances"))["turns"]
    turns = [{"conversation_id": each["conversation_id"], "turn": each["turn"]} for each in found]

    first, again = (hers.delete(door, turns=turns) for _ in range(2))

    assert (first["turns_deleted"], first["still_held"]["turns"], again["receipt_id"]) == (3, [], first["receipt_id"])


def test_one_turn_that_is_not_hers_refuses_the_whole_deletion(hers, his, door):
    foreign = his.say("c", 1, "His words.")

    assert refusal(hers.post(f"/memory/{door['id']}/delete", {"turns": [foreign]})) == (404, "not_found")
    assert refusal(hers.post("/conversations/a/turns/delete", {"turns": [1, 8]})) == (404, "not_found")
    assert hers.record(door)["evidence"]["state"] == "available"


@pytest.mark.parametrize(
    ("fact", "same", "other"),
    [
        ("Her number is +44 7700 900123.", "Call 07700900123", "Call 07700900124"),
        ("Her number is 07700 900123.", "Call +44 7700-900-123", "Call 7700000123"),
        ("Her PIN is 4821.", "４８２１ or ٤٨٢١", "148210"),
        ("رمزها ٤٨٢١", "4821", "4822"),
        ("Knows Zoë Müllerhoff.", "ZOE MULLERHOFF", "Zoe Müller"),
        ("Her plate is AB12 CDE.", "ab12cde", "AB13 CDE"),
        ('Uses "butterfly" as her password.', "It is butterfly.", "butterflies"),
        ("Her password is !!?^]\\##", "Try !!?^]\\## now", "!!?^]##"),
        ("Die Geheimzahl ist 1987.", "1987", "1988"),
        ("Her password is sunshine.", '{"log": "line\\nsunshine"}', "nsunshine"),
    ],
)
def test_a_secret_is_found_however_it_is_written(hers, fact, same, other):
    hers.say("a", 1, same, "tool")
    hers.say("a", 2, other, "tool")

    found = ok(hers.get(f"/memory/{hers.write(fact)['id']}/appearances"))

    assert [each["turn"] for each in found["turns"]] == [1]


def test_a_title_that_holds_the_words_is_named_until_it_goes(hers, her_pages):
    hers.say("a", 1, "Hello.", title=f"Door code {CODE}")
    hers.say("a", 2, "Hello again.")

    receipt = hers.delete(hers.write(f"Her door code is {CODE}."))

    assert (receipt["still_held"]["titles"], "other_conversations" in receipt["retained"]) == (["a"], True)
    assert "stand in the title" in words_of(her_pages.get(f"/receipts/{receipt['receipt_id']}"))
    ok(hers.post("/conversations/a/turns/delete", {"turns": [1]}))
    assert (tables_containing(f"code {CODE}"), receipt_now(hers, receipt)["still_held"]["titles"]) == (set(), [])


def test_staff_are_not_told_which_uncited_turns_hold_the_words(hers, admin, api, door):
    receipt = api(admin).impersonate("odile").delete(door)

    assert (receipt["still_held"]["turns"], "other_conversations" in receipt["retained"]) == ([], True)
    assert len(receipt_now(hers, receipt)["still_held"]["turns"]) == 3


def test_a_records_data_is_searched_for_but_not_its_field_names(hers, door):
    hers.write("Has a bicycle.", data={"quillonish": "red"})
    record = hers.write("Has a door code.", data={"quillonish": [{"code": int(CODE)}]})

    found = ok(hers.get(f"/memory/{record['id']}/appearances"))

    assert (found["records"], len(found["turns"])) == ([door["id"]], 3)


@pytest.mark.parametrize("what", [{"namespace": "default"}, {"all": True}])
def test_a_receipt_that_did_not_search_says_so(hers, her_pages, door, what):
    receipt = ok(hers.post("/memory/delete", what))

    assert receipt["still_held"]["searched"] is False
    assert "We have not checked that." in words_of(her_pages.get(f"/receipts/{receipt['receipt_id']}"))


@pytest.mark.parametrize(("action", "button"), [("delete", "Delete memory"), ("delete-version", "Delete this version")])
def test_a_turn_that_only_an_earlier_version_cites_is_offered(hers, her_pages, action, button):
    first = hers.write("Lives in Leeds.", evidence=hers.say("a", 1, "My heron likes Leeds."), key="home")
    second = hers.write("Lives in Porto.", key="home")

    OpenForm(her_pages, f"/memories/{(second if action == 'delete' else first)['id']}/{action}", button).send("turns")

    assert tables_containing("heron") == set()


def test_one_turn_is_removed_from_its_conversations_page(hers, her_pages, door):
    assert 'href="/conversations/a/turns/1/delete"' in her_pages.get("/conversations/a").content.decode()
    form = OpenForm(her_pages, "/conversations/a/turns/1/delete", "Delete message")

    first, again = form.send(), form.send()

    assert first.redirect_chain == again.redirect_chain
    assert ("One message deleted." in words_of(first), "No memory was deleted." in words_of(first)) == (True, True)
    assert hers.record(door)["evidence"]["state"] == "deleted"
    hers.say("a", 1, f"The door code is {CODE}.")
    assert [turn["text"] for turn in ok(hers.get("/conversations/a"))["turns"]] == [None, f"Noted: {CODE}.", "Thanks."]


def test_lines_that_quote_a_deleted_turn_are_drawn_again(hers, her_pages, door):
    form = OpenForm(her_pages, f"/memories/{door['id']}/delete", "Delete memory")

    assert form.send("turns", headers={"HX-Request": "true"})["HX-Refresh"] == "true"


def test_a_receipt_does_not_say_that_words_are_out_of_reach_which_another_memory_quotes(hers, her_pages):
    said = hers.say("c", 1, "I am ill and I have a dog.")
    hers.write("Has a dog.", evidence=said)

    receipt = hers.delete(hers.write("Is ill.", evidence=said))

    page = words_of(her_pages.get(f"/receipts/{receipt['receipt_id']}"))
    assert hers.recalled("ill") == ["Has a dog."]
    assert "unless another memory says or quotes it" in page and "any other memory that quotes it" in page


def test_a_turns_receipt_says_that_its_words_have_left_the_index(hers, her_pages):
    hers.write("Has a stash.", evidence=hers.say("c", 1, "My quokkazine stash."))

    receipt = ok(hers.post("/conversations/c/turns/delete", {"turns": [1]}))

    assert hers.recalled("quokkazine") == []
    assert "those were taken out" in words_of(her_pages.get(f"/receipts/{receipt['receipt_id']}"))


def test_deleting_one_turn_of_a_chat_held_elsewhere_says_nothing_of_the_rest(hers):
    whole = hers.write("Rows.", evidence={"conversation_id": "x", "turn": None})

    hers.delete(hers.write("Sails.", evidence={"conversation_id": "x", "turn": 3}), evidence="delete")

    assert hers.record(whole)["evidence"]["state"] == "not_held"
