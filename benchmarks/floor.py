"""The floor: our durable work with none of our Python, as one prepared call on a plain psycopg connection."""

from contextlib import suppress
from typing import Any
from unittest.mock import patch

import psycopg

from benchmarks.site import Ours
from benchmarks.timing import Action
from memoryportal.db.pipeline import Pipeline


class _Caught(Exception):
    pass


def statement_of(action: Action) -> tuple[str, list[Any]]:
    """The first statement that an operation would send, which for a recall or a list is the only one."""
    with patch.object(Pipeline, "send", side_effect=_Caught) as send, suppress(_Caught):
        action()
    statement, parameters = send.call_args.args
    return statement, list(parameters)


class Floor:
    def __init__(self, address: dict[str, Any], ours: Ours) -> None:
        self._database = psycopg.connect(
            **address, autocommit=True, prepare_threshold=0, cursor_factory=psycopg.RawCursor
        )
        self._ours = ours

    def __getattr__(self, operation: str) -> Any:
        def prepare(*arguments: Any) -> Action:
            statement, parameters = statement_of(getattr(self._ours, operation)(*arguments))
            return lambda: self._database.execute(statement, parameters, binary=True).fetchall()

        return prepare
