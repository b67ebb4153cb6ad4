"""An empty file for each of the ledger's, so that one which goes missing is noticed without the database.

A chain of files that name their predecessors could not show that the newest is gone.
"""

from collections.abc import Iterable
from pathlib import Path

from django.conf import settings

_SUFFIX = ".witness"


def witness_folder() -> Path:
    return Path(settings.LEDGER) / "witnesses"


def witnessed() -> set[str]:
    return {path.stem for path in witness_folder().glob(f"*{_SUFFIX}")}


def leave_witnesses(segments: Iterable[str]) -> None:
    """Only for files that have been written, or a crash would leave a gap where nothing was lost."""
    for name in segments:
        witness_folder().mkdir(mode=0o700, exist_ok=True)
        (witness_folder() / f"{name}{_SUFFIX}").touch(mode=0o600)


def remove_witnesses(segments: Iterable[str]) -> None:
    for name in segments:
        (witness_folder() / f"{name}{_SUFFIX}").unlink(missing_ok=True)
