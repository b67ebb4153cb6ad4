import pytest

from memoryportal.accounts.installation import require_same_secret_key
from memoryportal.recovery import restore
from memoryportal.recovery.backup import back_up
from memoryportal.recovery.ledger_sync import sync_with_ledger
from tests.clients import allow_emptying_the_log
from tests.empty_tables import worked_out_once


@pytest.fixture
def backup(work, tmp_path, monkeypatch):
    require_same_secret_key()
    sync_with_ledger()
    monkeypatch.setattr(restore, "_migrate", worked_out_once(restore._migrate))

    def backup(name="backup"):
        back_up(tmp_path / name)
        return tmp_path / name

    yield backup
    allow_emptying_the_log()
