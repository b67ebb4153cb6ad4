import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memoryportal.accounts.organisations import change_settings
from memoryportal.accounts.scoping import MissingScope
from memoryportal.memories.models import Version
from tests.clients import ok, refusal, signed_in, words_of

COLLEAGUES_FIELDS = {"id", "text", "scope", "visible_to", "written_at"}


def test_pages_run_newest_first_by_the_time_this_reader_may_see(hers, load):
    load(
        [
            {"person": "odile", "text": "undated"},
            {"person": "odile", "text": "morning", "written_at": "2026-01-02T08:00:00Z"},
            {"person": "bram", "text": "his evening", "scope": "org", "written_at": "2026-01-02T20:00:00Z"},
            {"person": "bram", "text": "his private", "written_at": "2026-01-02T20:00:00Z"},
            {"person": "odile", "text": "the day before", "scope": "org", "written_at": "2026-01-01T23:00:00Z"},
            *({"person": "odile", "text": f"tie {n}", "written_at": "2026-01-03T00:00:00Z"} for n in range(3)),
        ]
    )
    seen, query = [], {"limit": 2}
    while True:
        page = ok(hers.get("/memory", **query))
        seen += page["records"]
        if not page["next_cursor"]:
            break
        query["cursor"] = page["next_cursor"]

    assert [record["text"] for record in seen[3:]] == ["morning", "his evening", "the day before", "undated"]
    assert [record["id"] for record in seen[:3]] == sorted({record["id"] for record in seen[:3]}, reverse=True)


@pytest.mark.parametrize(
    "query",
    [{"key": "k"}, {"external_id": "x"}, {"derivation": "stated"}, {"written_by": "me"}, {"conversation_id": "c2"}],
)
def test_filters_on_provenance_see_own_records_only(hers, his, query):
    evidence = [{"conversation_id": "c1"}, {"conversation_id": "c2"}]
    marks = {"key": "k", "external_id": "x", "derivation": "stated", "written_by": "me", "evidence": evidence}
    hers.write("Marked.", **marks)
    hers.write("Plain.")
    his.write("His.", scope="org", **marks)

    assert hers.texts(**query) == ["Marked."]


@pytest.mark.parametrize(
    ("q", "found"),
    [
        ("skar", ["Is moving to Skarrow."]),
        ("moves SKARROW", ["Is moving to Skarrow."]),
        ("moves cafe", []),
        ("cafe", ["Owns 100% of a café."]),
        ("%", ["Owns 100% of a café."]),
        ("c++", ["Writes C++ (badly)."]),
        ("(", ["Writes C++ (badly)."]),
        ("arrow", []),
        (".*", []),
        ("爬山", ["她喜欢爬山"]),
    ],
)
def test_search_takes_words_as_typed(hers, q, found):
    for text in ("Is moving to Skarrow.", "Owns 100% of a café.", "Writes C++ (badly).", "Writes C.", "她喜欢爬山"):
        hers.write(text)

    assert hers.texts(q=q) == found


def test_a_colleague_gets_the_text_scope_and_day_everywhere(hers, his, odile):
    first = his.write("Maps need a scale.", scope="org", key="k", evidence=his.say("secret-chat", 1, "Quillon"))
    current = his.write("Maps need a scale bar.", scope="org", key="k", written_by="Quillon", metadata={"a": "Quillon"})

    (listed,), fetched, (recalled,) = ok(hers.get("/memory"))["records"], hers.record(current), hers.recall("maps")

    assert listed == fetched
    assert (set(listed), set(recalled)) == (COLLEAGUES_FIELDS, COLLEAGUES_FIELDS | {"score"})
    assert listed["written_at"] == current["written_at"][:11] + "00:00:00Z"
    assert refusal(hers.get(f"/memory/{first['id']}")) == (404, "not_found")
    for path in ("/shared", f"/memories/{current['id']}"):
        page = signed_in(odile).get(path)
        assert "Maps need a scale bar." in words_of(page)
        for secret in ("Quillon", "Bram", "secret-chat", first["id"], "Maps need a scale.", "Retrieved 1"):
            assert secret not in page.content.decode()


def test_a_quote_is_looked_up_in_the_persons_own_turns_and_cut(hers, his):
    reference = his.say("same-id", 1, "His words.")
    record = hers.write("Likes birds.", evidence=reference)
    assert (record["evidence"]["state"], record["evidence"]["quote"]) == ("not_held", None)

    hers.say("same-id", 1, "🦩" * 600)

    assert hers.record(record)["evidence"]["quote"] == "🦩" * 500


def test_a_source_held_elsewhere_links_there(hers, pellam):
    change_settings(pellam, {"conversation_url": "https://chat.example/c/{conversation_id}#{turn}"})

    evidence = hers.write("Likes birds.", evidence={"conversation_id": "far", "turn": 3})["evidence"]

    assert evidence["deep_link"] == "https://chat.example/c/far#3"


def test_the_origin_note_claims_a_date_only_when_it_is_known(hers, pellam, load):
    change_settings(pellam, {"provenance_since": "2026-03"})
    dates = {"new": "2026-03-02", "old": "2025-01-01", "undated": None}
    load([{"person": "odile", "text": text, "written_at": day} for text, day in dates.items()])

    assert [record["origin_note"] for record in ok(hers.get("/memory"))["records"]] == [
        "origin not recorded",
        "origin not recorded (written before March 2026)",
        "origin not recorded",
    ]


def test_personal_data_cannot_be_queried_without_a_scope(db):
    with pytest.raises(MissingScope):
        Version.objects.filter(text="anything")


@pytest.mark.parametrize(("operation", "expected"), [("statement", 8), ("list", 2), ("recall", 2), ("write", 11)])
def test_query_counts_are_the_same_for_5_records_as_for_500(hers, odile, load, operation, expected):
    browser, counts = signed_in(odile), []
    turn = hers.say("a", 1, "Herons!")
    for size in (5, 500):
        evidence = [turn, {"conversation_id": "a"}]
        lines = [{"person": "odile", "text": f"heron {n}", "evidence": evidence} for n in range(size)]
        lines += [{"person": "odile", "text": f"heron v{n}", "key": "k", "written_at": "2030-01-01"} for n in (1, 2)]
        load([*lines, {"person": "bram", "text": f"heron {size}", "scope": "org"}])
        with CaptureQueriesContext(connection) as queries:
            {
                "statement": lambda: browser.get("/"),
                "list": hers.texts,
                "recall": lambda: hers.recall("heron", limit=200),
                "write": lambda size=size: hers.write(f"New at {size}.", evidence=turn),
            }[operation]()
        counts.append(len(queries))

    assert counts == [expected, expected]


def test_search_does_not_take_an_english_word_for_a_german_compound(hers):
    for text in (
        "Has a passport.",
        "Has a husband.",
        "Lives in Scotland.",
        "A current job.",
        "Plays sports in a band.",
    ):
        hers.write(text)

    assert [hers.texts(q=q) for q in ("sport", "band", "land", "Rente")] == [*[["Plays sports in a band."]] * 2, [], []]
