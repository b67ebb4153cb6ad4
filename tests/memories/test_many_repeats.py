"""A fact that is repeated or replaced without end costs no more to write, list, recall or show."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memoryportal.db.calls import run_sql
from tests.clients import ok, words_of

FACT = {"text": "Keeps a heron.", "derivation": "inferred"}
ROWS_READ = "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables WHERE relname = ANY(%s)"
GROWING = ["memories_assertion", "memories_evidence"]


def cited(turn):
    return {"conversation_id": "a", "turn": turn}


def cost_of(request):
    """Statements, rows read from the tables that grow, and bytes answered."""
    before = run_sql(ROWS_READ, [GROWING])[0][0]
    with CaptureQueriesContext(connection) as statements:
        response = request()
    assert response.status_code == 200
    return len(statements), run_sql(ROWS_READ, [GROWING])[0][0] - before, len(response.content)


@pytest.mark.parametrize("analysed_while_empty", [False, True])
def test_with_a_limit_the_cost_does_not_grow_with_the_repeats(hers, her_pages, load, analysed_while_empty):
    if analysed_while_empty:
        hers.delete(hers.write("Gone.", evidence=cited(999)))
        run_sql(f"ANALYZE {', '.join(GROWING)}")

    def costs_after(turns):
        load([FACT | {"person": "odile", "id": str(turn), "evidence": cited(turn)} for turn in turns])
        return [
            cost_of(request)
            for request in (
                lambda: hers.post("/memory?evidence_limit=3", FACT | {"evidence": cited(turns.stop)}),
                lambda: hers.get("/memory", evidence_limit=3),
                lambda: hers.post("/recall?evidence_limit=3", {"cue": "heron"}),
                lambda: her_pages.get("/"),
            )
        ]

    few, many = costs_after(range(30)), costs_after(range(31, 600))

    assert ok(hers.get("/memory", evidence_limit=0))["records"][0]["assertion_count"] == 601
    for (statements, rows, size), (then_statements, then_rows, then_size) in zip(many, few, strict=True):
        assert statements <= then_statements
        assert rows <= then_rows
        assert size == pytest.approx(then_size, abs=50)


def test_a_limit_keeps_the_lead_and_the_newest_and_none_keeps_all(hers):
    for turn in range(6):
        record = hers.post("/memory", FACT | {"evidence": cited(turn)}).json()["record"]

    def turns(**query):
        shown = ok(hers.get(f"/memory/{record['id']}", **query))
        in_assertions = [each["turn"] for assertion in shown["assertions"] for each in assertion["evidence"]]
        assert in_assertions == [each["turn"] for each in (shown["evidence"], *shown["more_evidence"])]
        return in_assertions

    assert (turns(), turns(evidence_limit=2), turns(evidence_limit=0)) == ([0, 1, 2, 3, 4, 5], [0, 4, 5], [0])


@pytest.mark.parametrize("list_name", ["story", "versions"])
def test_a_records_page_comes_in_parts_that_miss_nothing(hers, her_pages, list_name):
    for number in range(46):
        text = FACT["text"] if list_name == "story" else f"Weighs {number} stone."
        record = hers.try_write(text, key="k", written_by=f"writer-{number}").json()["record"]

    pages = [words_of(her_pages.get(f"/memories/{record['id']}", {list_name: part})) for part in (1, 2, 3)]

    heading = "Its story" if list_name == "story" else "Earlier versions"
    shown = [re.findall(r"writer-(\d+)", page.partition(heading)[2]) for page in pages]
    assert [len(part) for part in shown[:2]] == [20, 20]
    assert sorted(int(number) for part in shown for number in part) == list(range(46 if list_name == "story" else 45))
