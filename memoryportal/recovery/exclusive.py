"""Takes every table from a running server, without the deadlock that waiting for them in turn would cause."""

import time
from contextlib import suppress

from django.db import OperationalError, ProgrammingError, transaction

from memoryportal.accounts.models import Credential
from memoryportal.core.errors import Conflict
from memoryportal.db.calls import run_sql

PATIENCE_SECONDS = 60
DRAIN_SECONDS = 0.7


def shut_out_requests(tables: str) -> None:
    """Call it inside a transaction, which then holds the locks."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(OperationalError), transaction.atomic():
            _close_the_door()
            _lock_once_drained(tables)
            return
        time.sleep(0.05)  # A request that was under way needs the credentials too, so it is let through.
    raise Conflict("The database stayed in use, so nothing was changed; stop the server or backup, and restore again.")


def _close_the_door() -> None:
    """Every request begins by reading its credential, and holds nothing while it waits for that."""
    with suppress(ProgrammingError), transaction.atomic():
        run_sql("SET LOCAL lock_timeout = '1s'")
        run_sql(f"LOCK TABLE {Credential._meta.db_table}")
        run_sql("SET LOCAL lock_timeout = DEFAULT")


def _lock_once_drained(tables: str) -> None:
    deadline = time.monotonic() + DRAIN_SECONDS
    while True:
        try:
            with transaction.atomic():
                run_sql(f"LOCK TABLE {tables} NOWAIT")
            return
        except OperationalError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)
