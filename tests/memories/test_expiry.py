"""A record is hidden from recall and lists at the very moment at which the rules take it as expired."""

from datetime import UTC, datetime, timedelta

import pytest

from memoryportal.core.records import is_over
from memoryportal.db.calls import run_sql
from memoryportal.memories.models import Version, expired, unexpired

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
