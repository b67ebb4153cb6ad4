import pytest
from django.db import connection

from memoryportal.accounts.installation import require_same_secret_key
from memoryportal.recovery import restore
from memoryportal.recovery.backup import back_up
from memoryportal.recovery.ledger_sync import sync_with_ledger
from tests.clients import allow_emptying_the_log

_statements_for = {}


@pytest.fixture
def backup(work, tmp_path, monkeypatch):
    require_same_secret_key()
    sync_with_ledger()
    monkeypatch.setattr(restore, "_migrate", with_tables_worked_out_once(restore._migrate))

    def backup(name="backup"):
        back_up(tmp_path / name)
        return tmp_path / name

    yield backup
    allow_emptying_the_log()


def with_tables_worked_out_once(migrate):
    """Django takes seconds to work out the statements that make a backup's empty tables. They are run every time."""

    def migrate_to(targets):
        if targets is None:
            return migrate(targets)
        if (key := frozenset(targets)) in _statements_for:
            with connection.cursor() as cursor:
                for statement in _statements_for[key]:
                    cursor.execute(*statement)
            return None
        statements = []

        def note(execute, statement, parameters, *more):
            statements.append((statement, parameters))
            return execute(statement, parameters, *more)

        with connection.execute_wrapper(note):
            migrate(targets)
        _statements_for[key] = statements

    return migrate_to
