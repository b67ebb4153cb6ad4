import pytest
from django.db import DatabaseError, transaction
from django.utils import timezone

from memoryportal.audit.models import AccessEntry, Seal
from memoryportal.audit.sealing import account_for_rollback, seal, verify
from memoryportal.db.calls import run_sql


@pytest.fixture(autouse=True)
def ledger(db, settings, tmp_path):
    settings.LEDGER = tmp_path
    return tmp_path


def add_rows(*ids):
    fields = {"organisation_id": 1, "action": "list", "at": timezone.now(), "records_returned": 1, "via": "portal"}
    AccessEntry.objects.bulk_create([AccessEntry(pk=id_, **fields) for id_ in ids])


def tamper(statement):
    run_sql("ALTER TABLE audit_accessentry DISABLE TRIGGER append_only")
    run_sql(statement)


CHANGES = [
    "UPDATE audit_accessentry SET records_returned = 0 WHERE id = 2",
    "DELETE FROM audit_accessentry WHERE id = 3",
]


@pytest.mark.parametrize(("statement", "found"), [(CHANGES[0], "at least one changed"), (CHANGES[1], "1 removed")])
def test_a_change_is_refused_and_if_forced_is_caught(statement, found):
    add_rows(1, 2, 3)
    assert (seal("ins"), verify("ins").problems) == (3, [])
    with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
        run_sql(statement)

    tamper(statement)

    assert verify("ins").problems == [f"Of rows 1 to 3, sealed in checkpoint 1: {found}."]


def test_a_row_that_commits_late_is_sealed_later():
    add_rows(1, 3), seal("ins"), add_rows(2)
    assert (verify("ins").problems, verify("ins").unsealed, seal("ins")) == ([], 1, 1)

    tamper(CHANGES[0])

    assert "checkpoint 2" in verify("ins").problems[0]


def test_a_removed_checkpoint_is_caught(ledger):
    add_rows(1), seal("ins")

    next(ledger.rglob("*.checkpoint")).unlink()

    assert verify("ins").problems == ["Checkpoint 1 is missing or has been changed."]


def test_a_database_that_went_back_in_time_is_a_known_gap():
    add_rows(1, 2), seal("ins"), add_rows(3), seal("ins")
    tamper(CHANGES[1]), Seal.objects.filter(number=2).delete()

    account_for_rollback("ins")

    verdict = verify("ins")
    assert (verdict.problems, len(verdict.known_gaps), verdict.sealed) == ([], 1, 2)
