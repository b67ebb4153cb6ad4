import json
import re
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from memoryportal.accounts.models import Person
from memoryportal.transfer import importing, preview
from memoryportal.transfer.models import Upload
from memoryportal.transfer.uploads import discard_abandoned
from tests.clients import ok, signed_in, tables_containing, words_of
from tests.installation import files_containing
from tests.transfer.exports import CHATGPT, zipped

MOVES = [("Leeds", "2026-01-01T00:00:00Z"), ("Porto", "2026-02-01T00:00:00Z")]


@pytest.fixture
def browser(odile, settings, tmp_path):
    settings.UPLOADS = tmp_path / "uploads"
    return signed_in(odile)


def upload(browser, content):
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    return browser.post("/import", {"files": SimpleUploadedFile("export", content)}).url


def confirm(browser, address, *, untick="\0", **more):
    boxes = re.findall(
        r'name="item" value="(\d+)"( checked)?>\s*<span><bdi>(.*?)<', browser.get(address).content.decode()
    )
    ticked = [number for number, checked, label in boxes if checked and untick not in label]
    browser.post(address, {"shown": [box[0] for box in boxes], "item": ticked, "confirm": "", **more})


def test_only_what_is_ticked_comes_in_and_the_upload_goes(browser, hers, work, settings):
    address = upload(browser, zipped({"conversations.json": CHATGPT}))
    assert "Reading your file" in words_of(browser.get(address))
    work()
    assert "A request to forget something, not a fact 1" in words_of(browser.get(address))
    assert (tables_containing("heron"), len(files_containing("heron", settings.UPLOADS))) == (set(), 1)

    confirm(browser, address, untick="oolong")
    work()

    assert "finished Memories 2 Conversations 1" in words_of(browser.get(address))
    assert set(hers.texts()) == {"Keeps a heron.", "Plays the oboe."}
    assert (tables_containing("oolong"), tables_containing("drizzle"), list(settings.UPLOADS.iterdir())) == (
        set(),
        set(),
        [],
    )


def test_whatever_the_file_names_it_is_private_and_her_own(browser, hers, his, load, odile):
    load([{"person": "odile", "text": "Team fact.", "scope": "org", "id": "t"}])
    lines = [
        {"type": "person", "person": "bram", "name": "Renamed"},
        {"person": "bram", "text": "Planted.", "scope": "org"},
        {"person": "newcomer", "text": "Slipped in.", "supersedes": "t"},
    ]

    confirm(browser, upload(browser, lines))

    assert (his.texts(), hers.texts(scope="user")) == (["Team fact."], ["Planted."])
    assert (Person.objects.count(), tables_containing("Renamed")) == (2, set())


def test_it_needs_consent_at_both_ends(browser, hers):
    address = upload(browser, CHATGPT)
    ok(hers.post("/consent", {"state": "withdrawn"}))

    confirm(browser, address)

    assert (hers.texts(), browser.post("/import", {"list": "Rows."}).status_code) == ([], 403)


def test_an_upload_that_fails_or_is_abandoned_is_removed(browser, settings):
    assert "cut short" in words_of(browser.get(upload(browser, json.dumps(CHATGPT)[:-40].encode())))
    assert list(settings.UPLOADS.iterdir()) == []
    address = upload(browser, CHATGPT)
    discard_abandoned(timezone.now())
    assert files_containing("heron", settings.UPLOADS)

    discard_abandoned(timezone.now() + timedelta(minutes=61))

    assert (list(settings.UPLOADS.iterdir()), browser.get(address).status_code) == ([], 404)
    assert browser.post("/import", {}, CONTENT_LENGTH=str(2 * 1024**3)).status_code == 413


def test_undoing_is_one_deletion_that_guards_nothing_and_keeps_her_own_words(browser, hers):
    address = upload(browser, CHATGPT)
    confirm(browser, address, all_conversations="on")
    ok(
        hers.post(
            f"/memory/{ok(hers.get('/memory', q='oboe'))['records'][0]['id']}/correct", {"text": "Plays the flute."}
        )
    )
    assert all(map(tables_containing, ["Quillon", "drizzle", "oboe"]))

    browser.post(f"{address}/undo")

    (receipt,) = ok(hers.get("/receipts"))["receipts"]
    assert (receipt["primary_deleted"], receipt["turns_deleted"], hers.texts()) == (2, 4, ["Plays the flute."])
    assert not any(map(tables_containing, ["Quillon", "drizzle", "oboe", "About tea"]))
    confirm(browser, upload(browser, CHATGPT))
    assert hers.recall("heron")[0]["evidence"]["quote"] == "My heron is Quillon."


def test_undoing_brings_back_the_version_that_the_import_replaced(hers, load):
    hers.write("Lives in Leeds.", key="home", event_time="2020-01-01T00:00:00Z")
    report = load([{"person": "odile", "text": "Lives in Porto.", "key": "home", "written_at": "2026-01-01"}])
    assert hers.recalled("lives") == ["Lives in Porto."]

    ok(hers.post("/memory/delete", {"import_id": report.import_id}))

    assert hers.recalled("lives") == ["Lives in Leeds."]


def test_a_conversation_that_is_here_with_other_words_is_neither_offered_nor_quoted(browser, hers):
    cited = hers.say("c", 1, "I keep bees.")
    chat = {
        "type": "conversation",
        "id": "c",
        "title": "Boats",
        "turns": [{"turn": 1, "role": "user", "text": "I row."}],
    }
    address = upload(browser, [chat, {"text": "Rows.", "evidence": cited}])
    shown = words_of(browser.get(address))

    confirm(browser, address)

    assert [(each["text"], each["evidence"]) for each in ok(hers.get("/memory"))["records"]] == [("Rows.", None)]
    assert ("Boats" in shown, "come in without citing it 1" in shown) == (False, True)


@pytest.mark.parametrize("order", [1, -1])
def test_a_guard_on_the_turn_here_does_not_keep_out_what_came_from_the_files_other_words(
    browser, hers, monkeypatch, order
):
    monkeypatch.setattr(preview, "LINES_A_STEP", 1)
    monkeypatch.setattr(importing, "LINES_A_BATCH", 1)
    cited = hers.say("c", 1, "I keep bees.")
    hers.delete(hers.write("Keeps bees.", evidence=cited))
    chat = {"type": "conversation", "id": "c", "turns": [{"turn": 1, "role": "user", "text": "I row."}]}

    confirm(browser, upload(browser, [chat, {"text": "Rows.", "evidence": cited}][::order]))

    assert hers.texts() == ["Rows."]


def test_the_preview_knows_the_files_own_turns(browser, hers):
    hers.post(f"/memory/{hers.write('Lives in Leeds.', key='home', event_time='2020-01-01T00:00:00Z')['id']}/confirm")
    chat = {"type": "conversation", "id": "c", "turns": [{"turn": 1, "role": "user", "text": "I live in York."}]}
    said = {"derivation": "stated", "evidence": [{"conversation_id": "c", "turn": 1}]}
    line = {"text": "Lives in York.", "key": "home", "written_at": "2026-01-01"}

    confirm(browser, upload(browser, [chat, line | {"assertions": [{"derivation": "inferred"}, said]}]))

    assert hers.texts() == ["Lives in York."]


def test_a_conversation_of_nothing_but_gaps_comes_in_as_it_does_for_the_operator(browser, hers, work):
    gaps = {"type": "conversation", "id": "c", "turns": [{"turn": 1, "role": "user", "state": "deleted"}]}
    address = upload(browser, [gaps, {"text": "Rows.", "evidence": {"conversation_id": "c", "turn": 1}}])
    work()

    confirm(browser, address)
    work()

    assert [each["evidence"]["state"] for each in ok(hers.get("/memory"))["records"]] == ["deleted"]


def test_the_preview_knows_the_gaps_that_the_import_will_store(browser, hers, work):
    ok(
        hers.post(
            f"/memory/{hers.write('Lives in Leeds.', key='home', event_time='2020-01-01T00:00:00Z')['id']}/confirm"
        )
    )
    said = {"derivation": "stated", "evidence": {"conversation_id": "c", "turn": 1}}
    gaps = {"type": "conversation", "id": "c", "turns": [{"turn": 1, "role": "user", "state": "deleted"}]}
    york = {"text": "Lives in York.", "key": "home", "event_time": "2024-01-01"}
    address = upload(browser, [gaps, york | {"assertions": [{"derivation": "inferred"}, said]}])
    work()

    confirm(browser, address)
    work()

    assert hers.texts() == ["Lives in York."]


@pytest.mark.parametrize(("second", "reason"), [("One.", "repeated in the file"), ("Other.", "An earlier line")])
def test_the_preview_meets_a_conflict_within_one_file(browser, work, second, reason):
    line = {"type": "conversation", "id": "c"}
    address = upload(
        browser, [line | {"turns": [{"turn": 1, "role": "user", "text": text}]} for text in ("One.", second)]
    )
    work()

    page = browser.get(address)
    assert (page.content.decode().count('name="item"'), reason in words_of(page)) == (1, True)


def test_a_file_of_nothing_but_gaps_is_not_called_empty(browser, hers, work):
    address = upload(browser, [{"type": "conversation", "id": "c", "turns": [{"turn": 1, "state": "deleted"}]}])
    work()

    page = browser.get(address)

    assert (page.status_code, "holds no memory" in words_of(page)) == (200, False)
    assert "nothing that can be imported" in words_of(page)


def test_a_line_that_was_never_offered_stays_out_when_the_one_it_conflicts_with_is_unticked(browser, hers, work):
    chat = {"type": "conversation", "id": "c", "title": "Chat"}
    lines = [chat | {"turns": [{"turn": 1, "role": "user", "text": text}]} for text in ("One.", "Zebra.")]
    address = upload(browser, [*lines, {"text": "Rows.", "evidence": {"conversation_id": "c", "turn": 1}}])
    work()

    confirm(browser, address, untick="Chat")
    work()

    assert (hers.texts(), tables_containing("zebra")) == (["Rows."], set())


def test_a_mark_of_deletion_after_a_conversations_text_is_passed_over_as_the_import_passes_it(browser, work):
    chat = {"type": "conversation", "id": "c"}
    first, last = (chat | {"turns": [{"turn": number, "role": "user", "text": "Hello."}]} for number in (1, 2))
    address = upload(browser, [first, chat | {"deleted": True}, last])
    work()

    assert browser.get(address).content.decode().count('name="item"') == 2


def test_the_preview_knows_the_history_that_comes_with_a_record(browser, hers):
    leeds = {"record_id": "r", "id": "v1", "text": "Lives in Leeds.", "written_at": "2024-01-01"}
    york = leeds | {"id": "v2", "supersedes": "v1", "text": "Lives in York.", "written_at": "2025-01-01"}

    page = browser.get(upload(browser, [york, leeds, leeds | {"is_current": False}]))

    assert page.content.decode().count('name="item"') == 1


@pytest.mark.parametrize(("lines", "is_refused"), [(2, False), (3, True)])
def test_an_upload_of_too_many_items_is_refused(browser, monkeypatch, lines, is_refused):
    monkeypatch.setattr(preview, "MOST_ITEMS", 2)

    page = browser.get(upload(browser, [{"text": f"Owns {number} hats."} for number in range(lines)]))

    assert ("Ask the operator to import it" in words_of(page)) == is_refused


CITED = {"conversation_id": "c", "turn": 1}
BOATS = {"type": "conversation", "id": "c", "title": "Boats", "turns": [{"turn": 1, "role": "user", "text": "I row."}]}


HOMES = [
    {"text": text, "key": "home", "event_time": f"2024-0{month}-01"}
    for text, month in [("Leeds.", 1), ("Leeds.", 6), ("York.", 3)]
]


@pytest.mark.parametrize(
    ("lines", "untick", "left"),
    [
        (HOMES, "\0", ["Leeds.", "Rows."]),
        (HOMES, "Leeds", ["Rows.", "York."]),
        ([{"text": "Rows.", "id": 1}, {"text": "Swims.", "supersedes": 1}], "\0", ["Swims."]),
    ],
)
def test_a_repeated_line_still_dates_and_names_the_record_of_a_ticked_one(browser, hers, lines, untick, left):
    hers.write("Rows.")

    confirm(browser, upload(browser, lines), untick=untick)

    assert (sorted(hers.texts()), bool(tables_containing("Leeds"))) == (left, "Leeds." in left)


@pytest.mark.parametrize("relearn", ["allow", "block"])
def test_a_line_that_was_shown_as_a_duplicate_does_not_bring_back_what_was_deleted_since(browser, hers, odile, relearn):
    held = hers.write("Lives in Leeds.", key="home", event_time="2025-01-01T00:00:00Z")
    address = upload(browser, [{"text": f"Lives in {town}.", "key": "home", "event_time": day} for town, day in MOVES])
    hers.delete(held, relearn=relearn)

    confirm(browser, address)

    assert (hers.texts(), tables_containing("Leeds")) == (["Lives in Porto."], set())
    counts = Upload.objects.of(odile).get().counts
    assert {name: count for name, count in counts.items() if count} == {"imported": 1}


def test_an_unticked_conversation_is_still_compared_with_what_has_arrived_since(browser, hers):
    address = upload(browser, [BOATS, {"text": "Rows.", "evidence": CITED}])
    hers.say("c", 1, "I keep bees.")

    confirm(browser, address, untick="Boats")

    assert [(each["text"], each["evidence"]) for each in ok(hers.get("/memory"))["records"]] == [("Rows.", None)]


def test_what_the_preview_left_out_stays_out_once_its_reason_has_gone(browser, hers, load):
    first = load([BOATS | {"person": "odile", "turns": [{"turn": 1, "role": "user", "text": "I keep bees."}]}])
    address = upload(browser, [BOATS, {"text": "Rows.", "evidence": CITED}])
    ok(hers.post("/memory/delete", {"import_id": first.import_id}))

    confirm(browser, address)

    assert (hers.texts(), tables_containing("I row")) == (["Rows."], set())


@pytest.mark.parametrize(
    ("cites", "untick", "is_marked"), [(CITED, "\0", True), (CITED, "Rows", False), ([], "\0", False)]
)
def test_a_mark_of_deletion_comes_in_only_with_what_cites_it(browser, hers, cites, untick, is_marked):
    lines = [{"type": "conversation", "id": "c", "deleted": True}, {"text": "Rows.", "evidence": cites}]

    confirm(browser, upload(browser, lines), untick=untick)

    assert hers.post("/conversations/c/turns", {"turns": BOATS["turns"]}).status_code == (410 if is_marked else 200)


def test_the_preview_counts_what_the_import_skips_after_an_earlier_lines_text(browser, hers):
    hers.say("c", 2, "Old words.")
    ok(hers.post("/conversations/c/turns/delete", {"turns": [2]}))

    page = browser.get(upload(browser, [BOATS, {"type": "conversation", "id": "c", "deleted": True}]))

    assert "An earlier line" in words_of(page)


@pytest.mark.parametrize(("is_here", "reason"), [(True, "You deleted it here"), (False, "It had been deleted there")])
def test_the_preview_says_where_a_conversation_was_deleted(browser, hers, load, is_here, reason):
    load([BOATS | {"person": "odile"} | ({} if is_here else {"deleted": True, "turns": []})])
    if is_here:
        ok(hers.post("/conversations/c/delete"))

    assert reason in words_of(browser.get(upload(browser, [BOATS])))


def test_a_confirmed_upload_is_read_in_the_format_of_its_preview(browser, hers):
    rows = [{"id": run, "memory": "Rows.", "user_id": "odile", "run_id": run} for run in ("r1", "r2")]

    confirm(browser, upload(browser, rows))

    assert [each["metadata"] for each in ok(hers.get("/memory"))["records"]] == [{"mem0": {"run_id": ["r1", "r2"]}}]
