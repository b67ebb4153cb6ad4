"""Rules of docs/architecture.md that no single feature would notice breaking."""

import re

import pytest
from django.conf import settings
from django.core.management import call_command

from memoryportal.db.calls import run_sql
from memoryportal.db.schema import pending_changes


@pytest.mark.parametrize(
    "tampering",
    [
        "DROP FUNCTION memories_count",
        "COMMENT ON FUNCTION memories_count IS 'memoryportal routine of another release'",
        """CREATE OR REPLACE FUNCTION memories_count(reader bigint, now timestamptz, since timestamptz)
           RETURNS TABLE (in_namespace text, of_derivation text, records bigint, shared bigint, unconfirmed bigint,
                          newer bigint, checksum numeric) LANGUAGE plpgsql AS 'BEGIN END'""",
    ],
)
def test_a_routine_that_differs_from_its_source_is_noticed_and_installed_again(hers, her_pages, tampering):
    hers.write("A fact.")
    assert pending_changes() == []
    run_sql(tampering)
    assert pending_changes() == ["routines"]

    call_command("migrate", verbosity=0)

    assert pending_changes() == []
    assert run_sql("SELECT records FROM accounts_person, memories_count(id, now(), now())") == [(1,)]


def test_only_the_scoped_managers_reach_past_a_person():
    sources = [path for path in (settings.ASSETS / "memoryportal").rglob("*.py") if "migrations" not in path.parts]

    assert len(sources) > 200
    assert [path.name for path in sources if re.search(r"\.unscoped\b", path.read_text())] == []
