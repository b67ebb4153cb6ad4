"""The work of refusing a body does not grow with the number of faults in it."""

import pytest
from pydantic import ValidationError

from memoryportal.api import routing
from memoryportal.core.drafts import Draft
from memoryportal.core.limits import Input
from memoryportal.core.turns import NewTurns
from tests.clients import ok

UNKNOWN = {f"field{number}": 1 for number in range(2_000)}


def faults(shape, value):
    with pytest.raises(ValidationError) as refused:
        shape.model_validate(value)
    return refused.value.errors()


def kinds_of(shape):
    return [shape, *(kind for child in shape.__subclasses__() for kind in kinds_of(child))]


def test_every_shape_looks_at_only_a_few_unknown_fields(hers):
    ok(hers.get("/memory"))  # It loads every route's shapes.

    for shape in kinds_of(Input):
        assert 1 <= sum(fault["type"] == "extra_forbidden" for fault in faults(shape, UNKNOWN)) <= 5, shape


def test_so_does_a_nested_one_and_a_list_stops_at_its_first_bad_item():
    draft = {"text": "a", "derivation": "stated", "source": {**UNKNOWN, "type": "model_inference"}}
    turn = {**UNKNOWN, "turn": 1, "role": "user", "text": "a"}

    assert len(faults(Draft, draft)) == len(faults(NewTurns, {"turns": [turn] * 20})) == 5


def test_the_answer_names_the_first_unknown_field_and_misses_no_known_one(hers):
    detail = ok(hers.post("/recall", {**UNKNOWN, "cue": "heron"}), 422)["detail"]

    assert detail.startswith("field0: is not a known field")


@pytest.mark.parametrize("body", [{f"field{number}": 1 for number in range(200_000)}, {"cue": [{}] * 200_000}])
def test_a_body_with_more_values_than_any_route_takes_is_never_built(hers, monkeypatch, body):
    monkeypatch.setattr(routing, "from_json", None)

    assert "more than 100,000 values" in ok(hers.post("/recall", body), 422)["detail"]


def test_commas_and_brackets_in_text_are_not_values(hers):
    hers.say("c", 1, '\\",[{' * 40_000)
