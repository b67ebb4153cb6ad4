"""Runs statements and routines that the ORM cannot express."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import InternalError, OperationalError, connection
from psycopg.pq import Format
from psycopg.rows import RowFactory, namedtuple_row, tuple_row
from pydantic_core import to_json


def run_sql(statement: str, parameters: Mapping[str, Any] | Sequence[Any] | None = None) -> list[tuple[Any, ...]]:
    return _run(statement, parameters, tuple_row)


def call_sql(routine: str, *arguments: Any) -> list[Any]:
    """One of the routines in a package's `sql` folder. Dicts go as JSON. Read each row's columns by name."""
    statement = f"SELECT * FROM {routine}({', '.join(['%s'] * len(arguments))})"
    return _run(statement, list(map(_literal, arguments)), namedtuple_row)


def read_first(statement: str, parameters: Mapping[str, Any]) -> list[tuple[Any, ...]]:
    """A request's first read, which also stands in for Django's check that the kept connection is alive."""
    if connection.connection is not None and not connection.in_atomic_block:
        connection.health_check_done = True
        try:
            return run_sql(statement, parameters)
        except OperationalError:
            connection.close()
    return run_sql(statement, parameters)


def as_bytea(value: bytes | memoryview) -> str:
    """For bytes inside JSON."""
    return f"\\x{value.hex()}"


def _run(statement: str, parameters: Any, rows_as: RowFactory[Any]) -> list[Any]:
    try:
        return _fetch(statement, parameters, rows_as)
    except InternalError:
        # A routine that waited for a restore wakes to find its types replaced. It has changed nothing.
        if connection.in_atomic_block:
            raise
        return _fetch(statement, parameters, rows_as)


def _fetch(statement: str, parameters: Any, rows_as: RowFactory[Any]) -> list[Any]:
    with connection.cursor() as cursor:
        driver = cursor.cursor
        driver.row_factory = rows_as
        if parameters:  # Without any, it may be several statements, which cannot ask for binary rows.
            driver.format = Format.BINARY
        cursor.execute(statement, parameters)
        return list(driver.fetchall()) if driver.pgresult.ntuples else []


def _literal(value: Any) -> Any:
    """Text of no declared type takes its parameter's, and psycopg spends 20 microseconds on finding a list's type."""
    if isinstance(value, dict) or (isinstance(value, list) and value and isinstance(value[0], dict)):
        return to_json(value).decode()
    if isinstance(value, list) and all(isinstance(item, int | float) for item in value):
        return f"{{{','.join(map(str, value))}}}"
    return value
