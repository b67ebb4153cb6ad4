"""Blocks whose routines are sent without waiting for each other. See `send_sql` and `ask_sql`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import Error, connection, transaction

from memoryportal.db.pipeline import pipeline


@contextmanager
def batched_transaction(meanwhile: Iterable[Callable[[], object]] = ()) -> Iterator[None]:
    """As `transaction.atomic`. Those `meanwhile` run during the commit, and may only read what has been asked for."""
    is_outermost = not connection.in_atomic_block
    with transaction.atomic(), batched():
        line = pipeline()
        yield
        if is_outermost and not line.database.get_rollback():
            line.send("COMMIT")  # It follows the rest with no wait, and Django finds nothing left to commit.
        for work in meanwhile:
            work()


@contextmanager
def batched() -> Iterator[None]:
    """Any other statement first waits for what was sent, so the order is kept. So does the block's end.

    Outside a transaction each routine commits by itself, and the block cannot begin one while an answer is due.
    """
    line = pipeline()
    was_batching = line.is_batching

    def settle_first(execute: Callable[..., Any], *arguments: Any) -> Any:
        line.settle()
        return execute(*arguments)

    line.is_batching = True
    try:
        with line.database.execute_wrapper(settle_first):
            yield
        line.settle()
    except BaseException:
        with suppress(Error):  # The error that is being raised came first.
            line.settle()
        raise
    finally:
        line.is_batching = was_batching
