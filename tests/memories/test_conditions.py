import json

import pytest

from tests.clients import ok, refusal

TRIPS = {
    "rail": {"mode": "rail", "cost": 40, "trip": {"year": 2024}, "tags": ["work", "far"], "a.b": 1},
    "sea": {"mode": "sea", "cost": 9.5, "trip": {"year": 2026}, "tags": ["home"], "paid": True},
    "air": {"mode": "air", "cost": "200", "paid": None, "0": "zero"},
    "foot": {},
}
CASES = [
    ({"metadata.mode": "rail"}, "rail"),
    ({"metadata.mode": {"ne": "rail"}}, "air foot sea"),
    ({"metadata.mode": {"in": ["sea", "air"]}}, "air sea"),
    ({"metadata.mode": {"in": []}}, ""),
    ({"metadata.mode": {"nin": ["sea", "air"]}}, "foot rail"),
    ({"metadata.cost": {"gt": 9.5}}, "rail"),
    ({"metadata.cost": {"$gte": 9, "$lt": 40}}, "sea"),
    ({"metadata.cost": 40.0}, "rail"),
    ({"metadata.trip.year": {"lte": 2025}}, "rail"),
    ({"metadata": {"trip": {"year": 2026}}}, "sea"),
    ({"metadata": {"a.b": 1}}, "rail"),
    ({"metadata.0": "zero"}, "air"),
    ({"metadata.tags": {"contains": "work"}}, "rail"),
    ({"metadata.tags": ["home"]}, "sea"),
    ({"metadata.paid": None}, "air"),
    ({"metadata.paid": {"exists": False}}, "foot rail"),
    ({"metadata.it's 100%": "x"}, ""),
    ({"or": [{"metadata.mode": "air"}, {"metadata.paid": True}]}, "air sea"),
    ({"or": []}, ""),
    ({"NOT": [{"metadata.cost": {"gt": 10}}, {"metadata.mode": "air"}]}, "foot sea"),
    ({"and": [{"derivation": "stated"}, {"not": {"metadata.mode": "rail"}}]}, "sea"),
    ({"event_time": "2026-03-02"}, "sea"),
    ({"event_time": {"gt": "2026-03-01", "lte": "2026-03-03"}}, "air sea"),
    ({"not": {"event_time": {"gte": "2026-03-02T12:00:00+00:00"}}}, "rail"),
    ({"not": {"expires_at": {"gte": "2026-03-02"}}}, "air foot rail sea"),
    ({"written_at": {"lt": "2020-01-01"}}, ""),
]


def test_recall_and_list_narrow_alike(hers):
    for day, (name, metadata) in enumerate(TRIPS.items(), start=1):
        when = {"event_time": f"2026-03-0{day}T12:00:00Z"} if metadata else {}
        hers.write(f"trip {name}", metadata=metadata, derivation="stated" if day < 3 else "inferred", **when)

    for conditions, expected in CASES:
        answers = [hers.recalled(cue, filter=conditions) for cue in ("trip", "")]
        answers.append(hers.texts(filter=json.dumps(conditions)))
        assert [" ".join(sorted(text[5:] for text in each)) for each in answers] == [expected] * 3, conditions


def test_it_applies_before_the_limit_and_metadata_does_not(hers):
    hers.write("heron in a long and wordy line", metadata={"n": 1})
    hers.write("heron")

    assert hers.recalled("heron", limit=1, filter={"metadata.n": 1}) == ["heron in a long and wordy line"]
    assert hers.recalled("heron", limit=1, metadata={"n": 1}) == ["heron"]


def test_a_colleagues_record_answers_to_its_day_alone(hers, his):
    written_at = hers.write("heron", scope="org", metadata={"n": 1})["written_at"]
    blind = [{"metadata.n": 1}, {"not": {"metadata.n": 2}}, {"derivation": {"ne": "unknown"}}]

    assert [his.recalled("heron", filter=each) for each in blind] == [[]] * 3
    assert his.recalled("heron", filter={"written_at": f"{written_at[:10]}T00:00:00Z"}) == ["heron"]
    assert ok(his.get("/memory", filter=json.dumps({"written_at": written_at[:10]})))["records"]


@pytest.mark.parametrize(
    "conditions",
    [
        {"topic": "rail"},
        {"metadata": 1},
        {"metadata.a": {"$like": "x"}},
        {"metadata.a": {"gtee": 1}},
        {"metadata.a": {}},
        {"metadata": {"a": {"gte": 1, "ltt": 2}}},
        {"metadata.a": {"in": "x"}},
        {"metadata.a": {"gt": [1]}},
        {"derivation": "said"},
        {"written_at": {"gte": "March"}},
        {"or": [1]},
        {"or": [{"metadata.a": number} for number in range(101)]},
        "{",
    ],
)
def test_a_filter_that_cannot_be_understood_is_refused(hers, conditions):
    answer = hers.post("/recall", {"cue": "x", "filter": conditions})

    assert (refusal(answer), answer.json()["detail"][:7]) == ((422, "invalid"), "filter:")
