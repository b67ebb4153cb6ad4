import json

import pytest
import time_machine
from django.utils import timezone

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.core.errors import Invalid
from memoryportal.deletion.ageing import expire_records
from memoryportal.deletion.on_request import plan_deletion
from memoryportal.transfer import importing, storing
from memoryportal.transfer.importing import BadRows
from memoryportal.transfer.undoing import OneImport, undo_for_everyone
from tests.clients import ok, refusal, signed_in, words_of

TURN = {"turn": 1, "role": "user", "text": "Rents on Skarrow?", "at": "2026-01-22T14:06:02Z"}
CITED = {"conversation_id": "thr_1", "turn": 1}
LINES = [
    {"type": "person", "person": "odile", "name": "Odile S."},
    {"type": "conversation", "person": "odile", "id": "thr_1", "title": "Flats", "turns": [TURN]},
    {"person": "odile", "id": 7, "text": "Lives in Leeds.", "written_at": "2025-06-02"},
    {"person": "odile", "text": "Plans a move.", "supersedes": 7, "evidence": CITED, "use_count": 4},
    {"user_id": "newcomer", "memory": "Likes tea."},
]


def counts(report):
    return report.people, report.conversations, report.imported, report.duplicates, report.suppressed, report.skipped


def test_a_file_comes_in_once(load, hers):
    report = load(LINES)

    assert counts(report) == (2, 1, 2, 0, 0, 0)
    assert counts(load(LINES)) == counts(load(json.dumps(LINES, indent=2))) == (2, 0, 0, 3, 0, 0)
    record = hers.record(ok(hers.get("/memory"))["records"][0])
    assert (record["evidence"]["quote"], record["use_count"]) == (TURN["text"], 4)
    assert (record["import_id"], record["versions"][0]["external_id"]) == (report.import_id, "7")


def test_what_is_missing_stays_unknown(load, user_token):
    load(LINES)

    newcomer = user_token("newcomer")
    (record,) = ok(newcomer.get("/memory"))["records"]
    assert [record[name] for name in ("written_at", "written_by", "event_time", "source")] == [None] * 4
    assert ok(newcomer.get("/consent"))["history"][0]["via"] == "operator"
    page = words_of(signed_in(Person.objects.get(subject="newcomer")).get("/"))
    assert "Not looked up since we began counting" in page
    assert "Never looked up" not in page


def test_nothing_deleted_or_superseded_since_comes_back(load, hers):
    lines = [LINES[1], *({"person": "odile", "text": text, "key": text} for text in ("One.", "Two.", "Three."))]
    load(lines)
    one, two = (ok(hers.get("/memory", key=text))["records"][0] for text in ("One.", "Two."))
    hers.delete(one), hers.delete(two, relearn="allow"), hers.write("Four.", key="Three.")
    ok(hers.post("/conversations/thr_1/delete"))

    report = load([*lines, {"person": "odile", "text": "one", "id": "another row"}])

    assert counts(report) == (1, 0, 0, 1, 3, 1)
    assert hers.texts() == ["Four."]


def test_a_key_can_return_to_an_earlier_value(load, hers):
    lines = [{"person": "odile", "text": text, "key": "city"} for text in ("Leeds", "Skarrow", "Leeds")]

    assert (load(lines).imported, load(lines).duplicates, hers.texts()) == (1, 3, ["Leeds"])


def test_the_same_text_comes_in_once_and_keeps_the_evidence(load, hers):
    report = load(
        [{"person": "odile", "text": "Likes tea."}, {"person": "odile", "text": "likes tea", "evidence": CITED}]
    )

    assert (report.imported, report.duplicates) == (1, 1)
    assert hers.texts(conversation_id="thr_1") == ["Likes tea."]


def test_bad_rows_are_reported_by_line_and_nothing_is_stored(load, hers):
    content = '{"person": "odile", "text": "Good."}\n\n{"person": "odile"}\n{Quillon\n[]\n'
    content += '{"person": "odile", "text": "x", "supersedes": "nothing"}\n'

    with pytest.raises(BadRows) as refused:
        load(content)

    assert [problem.line for problem in refused.value.report.errors] == [3, 4, 5, 6]
    assert "Quillon" not in repr(refused.value.report)
    assert hers.texts() == []
    assert counts(load(content, skip_invalid=True)) == (1, 0, 1, 0, 0, 4)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no memory and no conversation"),
        ("[]", "no memory and no conversation"),
        ([LINES[0]], "no memory and no conversation"),
        ("person,text\n", "no memory and no conversation"),
        ('[{"person": "a", "text": "b"}, {"person"', "cut short"),
        ('{"colour": "red"}', "unknown kind"),
        ("person,text\na,café".encode("latin-1"), "not UTF-8"),
        ("Dear diary", "header that has a text column"),
        ("person,text,derivaton\na,b,stated", "derivaton may mean derivation"),
        ("person,text,written_at\na,b,24-03-25", "could be"),
        ("person,text,written_at\na,b,2026-01-22 10:00 +99:99", "not a whole date"),
        ('person,text\na,"open\nb,c', "line 2 has a stray quotation mark"),
        ("person,text\na,one, two", "cell under no heading"),
        ("person,text,written_at\na,b,01/02/2026", "could be 2026-02-01 or 2026-01-02"),
        ("person,text,written_at\na,b,March 2026", "not a whole date"),
        ("person,text,written_at\na,b,22 Jan 2026 10:00 CST", "not a whole date"),
        ("text\nb", "--person"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_by_cause(load, content, cause):
    with pytest.raises(Invalid, match=cause):
        load(content)

    assert not Person.objects.exists()


@pytest.mark.parametrize(
    "content",
    [
        'person,text,derivation,conversation_id,turn,written_at\nodile,"Tea, hot.",stated,a,3,2026-01-22T14:06:00Z\n',
        "\ufeffMy export;;\r\n\r\nUser ID;Memory;Derivation;Conversation ID;Turn;Written At\r\n;;;;;\r\n"
        "odile;Tea, hot.;STATED;a;3.0;22.01.2026 14:06\r\n",
        "TEXT\tturn\tconversation_id\tperson\tderivation\twritten_at\t\n"
        "Tea, hot. \t3\ta\t odile\tStated\tJan 22, 2026 3:06 PM +01:00\t",
        "person|text|derivation|conversation_id|turn|written_at\n"
        "odile|Tea, hot.|stated|a|3|Thu Jan 22 2026 16:06:00 GMT+0200 (Eastern European Standard Time)",
        '{"person": "odile", "text": "Tea, hot.", "derivation": "stated", "written_at": "2026-01-22 09:06 UTC-5",'
        ' "evidence": {"conversation_id": "a", "turn": 3.0}}',
    ],
)
def test_files_as_people_save_them(load, hers, content):
    load(content)

    (record,) = ok(hers.get("/memory"))["records"]
    assert (record["text"], record["derivation"], record["evidence"]["turn"]) == ("Tea, hot.", "stated", 3)
    assert record["written_at"] == "2026-01-22T14:06:00Z"


def test_person_owns_a_file_that_names_one_or_none(load, hers):
    with pytest.raises(Invalid, match="names several people"):
        load(LINES, person="odile")

    load([{"text": "One."}, {"person": "someone-else", "text": "Two."}], person="odile")

    assert (sorted(hers.texts()), Person.objects.count()) == (["One.", "Two."], 1)


def test_a_dry_run_gives_the_real_counts_and_keeps_nothing(load):
    rehearsed = load(LINES, dry_run=True)

    assert not Person.objects.exists()
    assert counts(rehearsed) == counts(load(LINES))


def test_an_interrupted_import_resumes_under_one_id_and_is_undone_whole(load, hers, pellam, monkeypatch):
    lines = [{"person": "odile", "text": f"Fact {number}."} for number in range(10)]
    save, calls = storing.save, iter(range(2, -1, -1))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(importing, "LINES_A_BATCH", 3)
        patch.setattr(storing, "save", lambda *changes: (save(*changes), 1 / next(calls))[0])
        load(lines)
    other = load([{"person": "odile", "text": "From another file."}])

    report = load(lines)

    assert (report.imported, report.duplicates, report.resumed, len(hers.texts())) == (4, 6, True, 11)
    assert (other.resumed, load(lines).resumed) == (False, False)
    undo_for_everyone(pellam, report.import_id)
    assert hers.texts() == ["From another file."]


def test_counts_are_read_back_from_the_database(load, monkeypatch):
    monkeypatch.setattr(storing, "save", lambda *changes: [])

    assert load([LINES[-1]]).imported == 0


def test_a_column_of_ones_own_is_left_out_with_a_note(load):
    report = load("person,text,notes\nodile,Likes tea.,check this")

    assert (report.imported, report.notes[0].message.endswith("left out: notes.")) == (1, True)


def test_a_choice_may_be_spelt_in_any_case(load, hers):
    load([{"person": "odile", "text": "One.", "derivation": " Inferred", "scope": "ORG"}])

    assert hers.texts(derivation="inferred", scope="org") == ["One."]


def exported(text, day, **fields):
    return {"person": "odile", "record_id": "r", "text": text, "written_at": day, **fields}


@pytest.mark.parametrize(
    ("day", "current", "earlier"), [("2025-01-01", "Leeds.", "York."), ("2025-02-01", "York.", "Leeds.")]
)
def test_another_export_with_other_words_is_placed_by_its_time(load, hers, day, current, earlier):
    files = [exported("Leeds.", "2025-02-01")], [exported("York.", day)]

    assert [load(lines).imported for lines in (*files, *files)] == [1, 1, 0, 0]

    (record,) = ok(hers.get("/memory"))["records"]
    assert (record["text"], [each["text"] for each in hers.record(record)["versions"]]) == (current, [earlier])


@pytest.mark.parametrize("deletion", [{"namespace": "default"}, {"all": True}])
def test_a_deleted_record_stays_out_however_a_newer_export_has_changed_it(load, hers, deletion):
    first = load([exported("Leeds.", "2025-02-01")])
    ok(hers.post("/memory/delete", deletion))
    newer = [exported("Leeds.", "2025-02-01", is_current=False), exported("York.", "2025-03-01")]

    reports = [load(newer), load(newer)]

    assert ([(each.imported, each.suppressed) for each in reports], hers.export()["records"]) == ([(0, 1)] * 2, [])
    ok(hers.post("/memory/delete", {"import_id": first.import_id}))
    assert load([exported("Hull.", "2025-04-01")]).imported == 1


def test_another_export_finds_its_record_after_the_newest_imported_version_has_gone(load, hers):
    load([exported("Leeds.", "2025-02-01")]), load([exported("Hull.", "2025-01-01")])
    (record,) = ok(hers.get("/memory"))["records"]
    hers.delete(hers.record(record)["versions"][0], only_this_version=True)

    load([exported("York.", "2025-03-01")])

    assert hers.texts() == ["York."]


@pytest.mark.parametrize("day", ["2025-01-01", "2025-02-01"])
def test_another_export_adds_nothing_to_the_versions_that_have_come_in(load, hers, day):
    load([exported("York.", day, is_current=False), exported("Leeds.", "2025-02-01")])
    before = hers.export()["records"]

    reports = [load([exported("York.", day)]), load([exported("Leeds.", "2025-02-01", evidence=CITED)])]

    assert ([each.duplicates for each in reports], hers.export()["records"]) == ([1, 1], before)


@pytest.mark.parametrize(("first", "pinned"), [({"typed": True}, False), ({"act": "corrected"}, False), ({}, True)])
def test_what_was_vouched_for_elsewhere_cannot_be_given_an_expiry(load, hers, first, pinned):
    assertions = [first, {"derivation": "stated", "evidence": CITED}]
    load([LINES[1], exported("Rows.", None, assertions=assertions, pinned=pinned)])
    (record,) = ok(hers.get("/memory"))["records"]

    answer = hers.post(f"/memory/{record['id']}/amend", {"expires_at": "2099-01-01T00:00:00Z"})

    assert refusal(answer) == (409, "pinned")


def test_a_row_that_has_expired_replaces_nothing(load, hers):
    hers.write("Leeds.", key="home", event_time="2020-01-01T00:00:00Z")
    line = {"person": "odile", "text": "York.", "key": "home", "written_at": "2021-01-01", "expires_at": "2022-01-01"}

    report = load([line])

    assert (hers.texts(), [each.code for each in report.errors]) == (["Leeds."], ["expired"])


def test_an_earlier_version_stays_out_where_it_could_not_be_written_by_itself(load, hers):
    guarded, gone = hers.say("c", 1, "I keep bees."), hers.say("d", 1, "I keep goats.")
    hers.delete(hers.write("Keeps bees.", evidence=guarded))
    ok(hers.post("/conversations/d/delete", {}))
    line = {"person": "odile", "record_id": "r"}
    history = [("Has hives.", guarded), ("Has goats.", gone), ("Has hens.", [])]
    earlier = [line | {"text": text, "evidence": cited, "is_current": False} for text, cited in history]

    load([*earlier, line | {"text": "Has a farm."}])

    assert [each["text"] for each in hers.export()["records"]] == ["Has hens.", "Has a farm."]


def test_a_conversation_cannot_be_deleted_and_have_text(load, hers):
    report = load([LINES[1] | {"deleted": True}, LINES[2]], skip_invalid=True)

    assert (report.skipped, hers.get("/conversations/thr_1").status_code) == (1, 404)


def test_a_gap_on_a_later_line_comes_in_too(load, hers):
    load([LINES[1], LINES[1] | {"turns": [{"turn": 2, "role": "user", "state": "deleted"}]}])

    assert [turn["state"] for turn in ok(hers.get("/conversations/thr_1"))["turns"]] == ["available", "deleted"]


@pytest.mark.parametrize(("held", "quote"), [("I keep bees.", None), (TURN["text"], TURN["text"])])
def test_a_memory_far_above_its_conversation_quotes_only_the_files_words(load, hers, monkeypatch, held, quote):
    hers.say("thr_1", 1, held)
    monkeypatch.setattr(importing, "LINES_A_BATCH", 1)

    report = load([{"person": "odile", "text": "Plans a move.", "evidence": CITED}, *LINES[:2]])

    (record,) = ok(hers.get("/memory"))["records"]
    assert (record["evidence"] and record["evidence"]["quote"], report.skipped) == (quote, int(quote is None))


@pytest.mark.parametrize("is_swept", [False, True])
@pytest.mark.parametrize(
    ("first", "second", "left"),
    [
        ({"key": "k"}, {"key": "k"}, ["New."]),
        ({"id": "a"}, {"supersedes": "a"}, ["New."]),
        ({"id": "a", "record_id": "r"}, {"id": "b", "record_id": "r"}, []),
    ],
)
def test_no_import_makes_an_expired_record_lasting_history(load, hers, first, second, left, is_swept):
    with time_machine.travel("2024-02-01"):
        load([{"person": "odile", "text": "Old.", "written_at": "2024-01-01", "expires_at": "2024-06-01", **first}])
    if is_swept:
        expire_records(timezone.now())

    load([{"person": "odile", "text": "New.", "written_at": "2025-01-01", **second}])
    expire_records(timezone.now())

    assert [each["text"] for each in hers.export()["records"]] == left


@pytest.mark.parametrize("is_one_file", [True, False])
@pytest.mark.parametrize("label", ["id", "external_id", "record_id"])
def test_a_line_supersedes_the_same_in_one_file_as_in_two(load, hers, label, is_one_file):
    lines = [{"person": "odile", "text": "First.", label: "r"}, {"person": "odile", "text": "Next.", "supersedes": "r"}]

    for file in [lines] if is_one_file else [lines[:1], lines[1:]]:
        load(file)

    assert hers.texts() == ["Next."]


@pytest.mark.parametrize(
    ("chat", "quote"),
    [
        ({"deleted": True}, None),
        ({"turns": [{"turn": 1, "state": "expired"}]}, None),
        ({"turns": [{"turn": 1, "state": "deleted"}, TURN | {"turn": 3}]}, None),
        ({"turns": [{"turn": 1, "state": "deleted"}, TURN | {"turn": 2, "text": "Two hives."}]}, "I keep bees."),
    ],
)
def test_a_files_gap_quotes_the_words_here_only_if_the_conversation_is_shown_to_be_the_same(load, hers, chat, quote):
    hers.say("thr_1", 1, "I keep bees.")
    hers.say("thr_1", 2, "Two hives.")

    load(
        [
            {"type": "conversation", "person": "odile", "id": "thr_1", **chat},
            {"person": "odile", "text": "Plans a move.", "evidence": CITED},
        ]
    )

    (record,) = ok(hers.get("/memory"))["records"]
    assert (record["evidence"] and record["evidence"]["quote"]) == quote
    assert len(hers.export()["conversations"][0]["turns"]) == 2


@pytest.mark.parametrize("lines_a_batch", [1, 100])
def test_a_row_that_comes_twice_is_counted_alike_in_one_batch_and_in_two(load, hers, monkeypatch, lines_a_batch):
    hers.delete(hers.write("Rows."))
    monkeypatch.setattr(importing, "LINES_A_BATCH", lines_a_batch)

    report = load([{"person": "odile", "text": text} for text in ("Rows.", "Rows.", "Skis.", "Skis.")])

    assert (report.imported, report.duplicates, report.suppressed) == (1, 1, 2)


@pytest.mark.parametrize("assertion", [{"typed": True}, {"act": "corrected"}])
def test_what_an_import_adds_to_a_twin_pins_it_until_that_is_undone(load, hers, odile, assertion):
    record = hers.write("Rows.")
    report = load([{"person": "odile", "text": "Rows.", "assertions": [assertion]}])
    assert refusal(hers.try_write("Swims.", supersedes=record["id"])) == (409, "pinned")

    assert len(plan_deletion(Principal.operator(odile), OneImport(report.import_id)).target.unpinned) == 1
    ok(hers.post("/memory/delete", {"import_id": report.import_id}))

    assert hers.write("Swims.", supersedes=record["id"])["is_current"]


@pytest.mark.parametrize("assertion", [{"typed": True}, {"act": "corrected"}, {"act": "restored"}])
def test_what_pins_a_version_here_pins_an_imported_one(load, hers, assertion):
    load([{"person": "odile", "text": "Rows.", "assertions": [assertion]}])

    assert [each["pinned"] for each in ok(hers.get("/memory"))["records"]] == [True]


@pytest.mark.parametrize("claim", [{"assertions": [{"typed": True}]}, {"pinned": True}, {"confirmed_at": "2025-01-01"}])
def test_a_pin_lasts_while_any_import_that_gave_one_does(load, hers, claim):
    load([{"person": "odile", "text": "Rows."}])
    imports = [load([{"person": "odile", "id": id_, "text": "Rows.", **claim}]) for id_ in "ab"]

    for report, is_pinned in zip(imports, (True, False), strict=True):
        ok(hers.post("/memory/delete", {"import_id": report.import_id}))
        assert [each["pinned"] for each in ok(hers.get("/memory"))["records"]] == [is_pinned]


def test_a_row_that_has_expired_is_skipped_but_an_expired_earlier_version_is_kept(load, hers):
    over = {"expires_at": "2024-06-01"}
    history = [exported("Leeds.", "2024-01-01", is_current=False, **over), exported("York.", "2025-01-01")]

    report = load([{"person": "odile", "text": "Is away.", **over}, *history])

    assert (report.imported, [each.code for each in report.errors]) == (1, ["expired"])
    assert sorted(each["text"] for each in hers.export()["records"]) == ["Leeds.", "York."]
