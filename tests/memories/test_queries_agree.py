"""Queries must pick by comparisons that Python also makes. These hold them to the same answers."""

from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from memoryportal.accounts.holds import not_held, place_hold, release_hold
from memoryportal.accounts.principal import Principal
from memoryportal.conversations.lookup import cited_turns
from memoryportal.conversations.models import SAID_AT, Turn
from memoryportal.core.records import is_over
from memoryportal.db.calls import run_sql
from memoryportal.memories.models import Version, expired, unexpired, unrecorded
from memoryportal.memories.visibility import is_unrecorded

MOMENT, INSTANT = datetime(2090, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


@pytest.mark.parametrize(
    ("until", "has_expired"), [(MOMENT - INSTANT, True), (MOMENT, True), (MOMENT + INSTANT, False), (None, False)]
)
def test_a_record_expires_at_one_moment(hers, odile, until, has_expired):
    hers.write("Keeps a heron.", expires_at=until and until.isoformat())
    versions = Version.objects.of(odile)

    answers = {
        is_over(until, MOMENT),
        versions.filter(expired(MOMENT)).exists(),
        not versions.filter(unexpired(MOMENT)).exists(),
        not run_sql("SELECT memories_unexpired(%s, %s)", [until, MOMENT])[0][0],
    }

    assert answers == {has_expired}


@pytest.mark.parametrize("at", [None, "2020-01-01T00:00:00Z", MOMENT.isoformat()])
def test_a_turn_was_said_at_one_moment(hers, odile, at):
    hers.say("c", 1, "Hello.")
    Turn.objects.of(odile).update(at=at)

    assert [cited_turns(odile, [("c", 1)])["c", 1].said_at] == list(
        Turn.objects.of(odile).values_list(SAID_AT, flat=True)
    )


@pytest.mark.parametrize("derivation", ["unknown", "inferred"])
@pytest.mark.parametrize("evidence", [[], [{"conversation_id": "c"}]])
def test_the_same_origins_are_unrecorded(hers, odile, derivation, evidence):
    hers.write("Keeps a heron.", derivation=derivation, evidence=evidence)

    is_picked = Version.objects.of(odile).filter(unrecorded()).exists()

    assert is_picked == is_unrecorded(derivation, has_evidence=bool(evidence))


def test_the_same_people_are_held(hers, odile, pellam):
    hers.write("Keeps a heron.")
    operator = Principal.operator_of(pellam)

    for change, is_held in ((partial(place_hold, reason="A dispute"), True), (release_hold, False)):
        change(operator, odile)
        odile.refresh_from_db()
        assert {odile.is_held, not Version.objects.of(odile).filter(not_held()).exists()} == {is_held}
