"""A transaction whose routines are sent without waiting for each other. See `send_sql` and `ask_sql`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import Error, connection, transaction

from memoryportal.db.pipeline import pipeline


@contextmanager
def batched_transaction() -> Iterator[None]:
    """As `transaction.atomic`. Any other statement first waits for what was sent, so the order is kept."""
    is_outermost = not connection.in_atomic_block
    with transaction.atomic():
        line = pipeline()
        database, was_batching = line.database, line.is_batching

        def settle_first(execute: Callable[..., Any], *arguments: Any) -> Any:
            line.settle()
            return execute(*arguments)

        line.is_batching = True
        try:
            with database.execute_wrapper(settle_first):
                yield
            if is_outermost and not database.get_rollback():
                line.send("COMMIT")  # It follows the rest with no wait, and Django finds nothing left to commit.
            line.settle()
        except BaseException:
            with suppress(Error):  # It is all rolled back next.
                line.settle()
            raise
        finally:
            line.is_batching = was_batching
