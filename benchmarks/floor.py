"""The floor: our durable work with none of our Python, as one prepared call on a plain psycopg connection."""

from contextlib import suppress
from typing import Any, NoReturn

import psycopg
from django.db import connection

from benchmarks.site import Ours
from benchmarks.timing import Action


class _Caught(Exception):
    pass


def statement_of(action: Action) -> tuple[str, list[Any]]:
    """The first statement that an operation would send, which for a recall or a list is the only one."""
    caught = []

    def catch(execute: object, statement: str, parameters: list[Any], *_: object) -> NoReturn:
        caught.append((statement, parameters))
        raise _Caught

    with suppress(_Caught), connection.execute_wrapper(catch):
        action()
    return caught[0]


class Floor:
    def __init__(self, address: dict[str, Any], ours: Ours) -> None:
        self._database, self._ours = psycopg.connect(**address, autocommit=True, prepare_threshold=0), ours

    def __getattr__(self, operation: str) -> Any:
        def prepare(*arguments: Any) -> Action:
            statement, parameters = statement_of(getattr(self._ours, operation)(*arguments))
            return lambda: self._database.execute(statement, parameters, binary=True).fetchall()

        return prepare
