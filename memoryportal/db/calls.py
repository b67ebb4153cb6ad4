"""Runs statements and routines that the ORM cannot express."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from django.conf import settings
from django.db import InternalError, OperationalError, connection
from django.db.models import Model
from psycopg.pq import Format
from psycopg.rows import RowFactory, namedtuple_row, tuple_row
from pydantic_core import to_json

M = TypeVar("M", bound=Model)


def run_sql(statement: str, parameters: Mapping[str, Any] | Sequence[Any] | None = None) -> list[tuple[Any, ...]]:
    return _run(statement, parameters, tuple_row)


def call_sql(routine: str, *arguments: Any) -> list[Any]:
    """One of the routines in a package's `sql` folder. Dicts go as JSON. Read each row's columns by name."""
    return _run(
        f"SELECT * FROM {_call(routine, arguments)}", list(map(_literal, arguments)), namedtuple_row, often=True
    )


def call_together(calls: Sequence[tuple[Any, ...]], *, last_answers: bool = False) -> Any:
    """Each is a routine's name and its arguments. They run in order, and a volatile one sees what the others did."""
    statement = f"SELECT {', '.join(_call(routine, arguments) for routine, *arguments in calls)}"
    if last_answers:
        statement = f"SELECT (answer).* FROM ({statement} AS answer OFFSET 0) calls"
    parameters = [_literal(argument) for _, *arguments in calls for argument in arguments]
    return _run(statement, parameters, namedtuple_row if last_answers else tuple_row, often=True)[0]


def instances(model: type[M], condition: str, *parameters: Any) -> list[M]:
    """Where the ORM would take longer to compose a query than the database to run it. No field may need converting."""
    fields = model._meta.concrete_fields
    columns = ", ".join(f'"{field.column}"' for field in fields)
    rows = _run(f"SELECT {columns} FROM {model._meta.db_table} WHERE {condition}", parameters, tuple_row, often=True)
    return [model.from_db("default", (), row) for row in rows]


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


def _run(statement: str, parameters: Any, rows_as: RowFactory[Any], *, often: bool = False) -> list[Any]:
    try:
        return _fetch(statement, parameters, rows_as, often)
    except InternalError:
        # A routine that waited for a restore wakes to find its types replaced. It has changed nothing.
        if connection.in_atomic_block:
            raise
        return _fetch(statement, parameters, rows_as, often)


def _fetch(statement: str, parameters: Any, rows_as: RowFactory[Any], often: bool) -> list[Any]:
    with connection.cursor() as cursor:
        driver = cursor.cursor
        driver.row_factory = rows_as
        if parameters:  # Without any, it may be several statements, which cannot ask for binary rows.
            driver.format = Format.BINARY
        # Another database may be behind a PgBouncer, which can lose a prepared statement.
        driver.connection.prepare_threshold = 0 if often and settings.PRIVATE_CLUSTER else None
        try:
            cursor.execute(statement, parameters)
        finally:
            driver.connection.prepare_threshold = None
        return list(driver.fetchall()) if driver.pgresult.ntuples else []


def _literal(value: Any) -> Any:
    """Text of no declared type takes its parameter's, and psycopg spends 20 microseconds on finding a list's type."""
    if isinstance(value, dict) or (isinstance(value, list) and value and isinstance(value[0], dict)):
        return to_json(value).decode()
    if isinstance(value, list) and all(isinstance(item, int | float) for item in value):
        return f"{{{','.join(map(str, value))}}}"
    return value
