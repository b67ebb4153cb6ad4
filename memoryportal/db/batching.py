"""Saves round trips: routines that return nothing wait, and travel together or with the next that answers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.db import connection

from memoryportal.db.calls import call_sql, call_together

_waiting: ContextVar[list[tuple[Any, ...]] | None] = ContextVar("waiting", default=None)


def send_sql(routine: str, *arguments: Any) -> None:
    """As `call_sql`, for a routine that returns nothing. Inside `batched`, it may wait for others."""
    if (waiting := _waiting.get()) is None:
        call_sql(routine, *arguments)
    else:
        waiting.append((routine, *arguments))


def ask_sql(routine: str, *arguments: Any) -> Any:
    """Takes what waits along. The routine must be volatile, and answer one row of a composite type."""
    waiting = _waiting.get() or []
    calls = [*waiting, (routine, *arguments)]
    waiting.clear()
    return call_together(calls, last_answers=True)


@contextmanager
def batched() -> Iterator[None]:
    """Use it inside a transaction. What waits is sent before any other statement, so the order is kept."""
    waiting: list[tuple[Any, ...]] = []

    def flush() -> None:
        if calls := waiting.copy():
            waiting.clear()
            call_together(calls)

    def flush_first(execute: Callable[..., Any], *arguments: Any) -> Any:
        flush()
        return execute(*arguments)

    token = _waiting.set(waiting)
    try:
        with connection.execute_wrapper(flush_first):
            yield
            flush()
    finally:
        _waiting.reset(token)
