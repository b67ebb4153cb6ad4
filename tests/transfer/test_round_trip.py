import csv
import io
import json

import pytest

from memoryportal.accounts.keys import create_key
from tests.clients import Api, content_of, ok
from tests.factories import OrganisationFactory

IDS = ("id", "record_id", "supersedes")


@pytest.fixture
def history(hers):
    cited = [hers.say("a", turn, f"Words {turn}", title="Flats", at="2026-01-22T14:06:02Z") for turn in range(22)]
    home = {"key": "home", "namespace": "n", "source": {"type": "model_inference", "id": "@run"}}
    hers.write("=Lives in Leeds.", evidence={**cited[0], "start": 1, "end": 4}, data={"b": 1.0, "a": None}, **home)
    moved = hers.write(" Lives in Porto,\n“now”. ", evidence=cited[1:21], metadata={"a": [1]}, **home)
    ok(hers.try_write(moved["text"], evidence=cited[21], **home))
    hers.write("Lived in Oslo.", event_time="2001-01-01T00:00:00Z", **home)
    ok(
        hers.post(
            f"/memory/{hers.write('Lives in Leeds.', scope='org', external_id='-7')['id']}/correct", {"text": "'+1"}
        )
    )
    hers.write("From a deleted chat.", evidence=hers.say("b", 1, "Gone"))
    ok(hers.post("/conversations/b/delete"))
    hers.write("From a deleted turn.", evidence=hers.say("c", 1, "Gone"))
    hers.delete(hers.write("Secret.", evidence={"conversation_id": "c", "turn": 1}), evidence="delete")
    hers.recall("Porto", namespace="n")


def anonymous(lines):
    places = {line["id"]: number for number, line in enumerate(lines)}
    return [line | {name: places.get(line[name]) for name in IDS} for line in lines]


def evidence_of(api):
    return sorted((record["text"], json.dumps(record["evidence"])) for record in ok(api.get("/memory"))["records"])


@pytest.mark.parametrize("format", ["json", "csv"])
def test_an_export_imports_into_an_empty_organisation_unchanged(history, hers, load, format):
    empty, exported = OrganisationFactory(), content_of(hers.get("/export", format=format))

    report = load(exported, into=empty)

    there = Api(ok(Api(create_key(empty, name="k").secret).post("/tokens", {"subject": "odile"}), 201)["token"])
    before, after = ({line["text"]: line for line in anonymous(api.export()["records"])} for api in (hers, there))
    assert (report.imported, report.errors, len(before)) == (4, [], 7)
    assert after == before
    if format == "json":
        assert (there.export()["conversations"], evidence_of(there)) == (
            hers.export()["conversations"],
            evidence_of(hers),
        )
    assert load(exported, into=empty).imported == 0


def test_an_export_adds_nothing_where_it_was_made_and_brings_nothing_back(history, hers, load):
    exported = content_of(hers.get("/export"))
    ok(hers.post("/memory/delete", {"namespace": "n"}))

    report = load(exported)

    assert (report.imported, report.duplicates, report.suppressed) == (0, 3, 1)


def test_no_cell_of_the_csv_is_a_formula(history, hers):
    rows = csv.reader(io.StringIO(content_of(hers.get("/export", format="csv")).decode("utf-8-sig")))

    cells = {cell for row in rows for cell in row}

    assert {"'=Lives in Leeds.", "'@run", "'-7"} <= cells
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]


def test_two_records_with_one_text_stay_two(hers, load, api):
    hers.write("Lives in Leeds.")
    hers.write("Lives in Leeds.", supersedes=hers.write("Lives in York.")["id"])
    elsewhere = OrganisationFactory()

    load(content_of(hers.get("/export")), into=elsewhere)

    assert api(elsewhere.person_set.get()).texts() == ["Lives in Leeds."] * 2


def test_the_time_of_a_repeat_travels_with_it(hers, load, user_token):
    for month in (1, 6):
        hers.try_write("Leeds.", key="city", event_time=f"2024-0{month}-01T00:00:00Z")

    load(json.dumps(hers.export()), person="newcomer")

    moved = user_token("newcomer").try_write("Porto.", key="city", event_time="2024-03-01T00:00:00Z")
    assert ok(moved, 201)["outcome"] == "history"


def test_the_tombstone_of_a_turn_that_never_arrived_says_no_more_after_an_import(hers, load, user_token):
    hers.write("Rows.", evidence={"conversation_id": "x", "turn": None})
    hers.delete(hers.write("Sails.", evidence={"conversation_id": "x", "turn": 3}), evidence="delete")

    load(json.dumps(hers.export()), person="newcomer")

    assert [each["evidence"]["state"] for each in ok(user_token("newcomer").get("/memory"))["records"]] == ["not_held"]
