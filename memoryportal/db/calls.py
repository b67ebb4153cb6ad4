"""Runs statements and routines that the ORM cannot express."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from django.db import InternalError, OperationalError, connection
from django.db.models import JSONField, Model
from psycopg.pq import Format
from psycopg.rows import RowFactory, namedtuple_row, tuple_row
from pydantic_core import to_json

M = TypeVar("M", bound=Model)


def run_sql(statement: str, parameters: Mapping[str, Any] | Sequence[Any] | None = None) -> list[tuple[Any, ...]]:
    return _run(statement, parameters, tuple_row)


def call_sql(routine: str, *arguments: Any) -> list[Any]:
    """One of the routines in a package's `sql` folder. Dicts go as JSON. Read each row's columns by name."""
    return _run(f"SELECT * FROM {_call(routine, arguments)}", list(map(_literal, arguments)), namedtuple_row)


def call_together(calls: Sequence[tuple[Any, ...]]) -> None:
    """Each is a routine's name and its arguments. They run in order, and each sees what the others did."""
    statement = f"SELECT {', '.join(_call(routine, arguments) for routine, *arguments in calls)}"
    run_sql(statement, [_literal(argument) for _, *arguments in calls for argument in arguments])


def instances(model: type[M], condition: str, *parameters: Any) -> list[M]:
    """For a query in every write or deletion, which the ORM would take longer to compose than the database to run."""
    fields = model._meta.concrete_fields
    columns = ", ".join(f'"{field.column}"' for field in fields)
    rows = run_sql(f"SELECT {columns} FROM {model._meta.db_table} WHERE {condition}", parameters)
    return [model.from_db("default", (), list(map(_from_database, fields, row))) for row in rows]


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


def _call(routine: str, arguments: Sequence[Any]) -> str:
    return f"{routine}({', '.join(['%s'] * len(arguments))})"


def _from_database(field: Any, value: Any) -> Any:
    return json.loads(value) if isinstance(field, JSONField) and isinstance(value, str) else value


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
