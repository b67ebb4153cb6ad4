from tests.clients import ok, refusal, tables_containing


def send(api, conversation, *turns, title=None):
    turns = [{"turn": number, "role": "user", "text": text} for number, text in turns]
    return api.post(f"/conversations/{conversation}/turns", {"title": title, "turns": turns})


def test_sending_again_changes_nothing_and_other_text_stores_nothing(hers):
    assert ok(send(hers, "a", (1, "One"), (2, "Two")))["stored"] == 2

    assert ok(send(hers, "a", (2, "Two"), (3, "Three")))["stored"] == 1
    assert refusal(send(hers, "a", (4, "Four"), (1, "Uno"))) == (409, "turn_conflict")
    assert refusal(send(hers, "b", (1, "One"), (1, "Uno"))) == (409, "turn_conflict")
    assert [turn["text"] for turn in ok(hers.get("/conversations/a"))["turns"]] == ["One", "Two", "Three"]
    assert hers.get("/conversations/b").status_code == 404


def test_an_id_is_each_persons_own(hers, his):
    send(hers, "a", (1, "Hers"))
    assert his.get("/conversations/a").status_code == 404

    ok(send(his, "a", (1, "His")))

    assert ok(hers.get("/conversations/a"))["turns"][0]["text"] == "Hers"


def test_turns_come_in_pages(hers):
    send(hers, "a", (2**31 - 1, "Last"), (0, "First"), (7, "Middle"), title="Three")

    first = ok(hers.get("/conversations/a", limit=2))
    second = ok(hers.get("/conversations/a", cursor=first["next_cursor"]))

    assert [turn["turn"] for turn in first["turns"] + second["turns"]] == [0, 7, 2**31 - 1]
    assert (first["title"], second["next_cursor"]) == ("Three", None)


def test_a_removed_turn_stays_removed_and_takes_the_title(hers):
    send(hers, "a", (1, "My password is Quillon"), (2, "Fine"), title="About Quillon")
    cited = [{"conversation_id": "a", "turn": turn} for turn in (1, 9)]
    hers.delete(hers.write("Has a password.", evidence=cited), evidence="delete")

    assert ok(send(hers, "a", (1, "My password is Quillon"), (9, "Quillon"), title="About Quillon"))["stored"] == 0

    turns = ok(hers.get("/conversations/a"))["turns"]
    assert [(turn["state"], turn["text"]) for turn in turns] == [
        ("deleted", None),
        ("available", "Fine"),
        ("deleted", None),
    ]
    assert tables_containing("Quillon") == set()
