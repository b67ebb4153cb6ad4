"""Shows, at the terminal, how far the worker has got with the vectors of older records."""

import time
from collections.abc import Callable
from contextlib import suppress

from django.db import DatabaseError, connection


def show_until_caught_up(total: int, still_running: Callable[[], bool]) -> None:
    """`total` is how many were waiting before the worker started."""
    if not total:
        return
    from rich.console import Console  # Every other command would pay for importing it.
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True, highlight=False, soft_wrap=True)
    console.print(f"Records for semantic recall to read: {total:,}. Until one is read, only its words find it.")
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as bar:
        task, left, next_look = bar.add_task("Reading", total=total), total, 0.0
        while left:
            if not still_running():
                return
            if (started := time.monotonic()) >= next_look:
                with suppress(DatabaseError):
                    left = count_waiting()
                bar.update(task, completed=max(total - left, 0))
                next_look = started + max(1, 20 * (time.monotonic() - started))  # A count of millions takes a while.
    console.print("Semantic recall has caught up.")


def count_waiting() -> int:
    from memoryportal.memories.vectors import versions_waiting

    try:
        return versions_waiting()
    finally:
        connection.close()
