"""Runs statements and routines that the ORM cannot express."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from django.db import InternalError, OperationalError, connection
from django.db.models import Model
from psycopg.pq import Format
from pydantic_core import to_json

from memoryportal.db.pipeline import Pipeline, pipeline

M = TypeVar("M", bound=Model)
Rows = list[Any]  # Read each row's columns by name.


def run_sql(statement: str, parameters: Mapping[str, Any] | Sequence[Any] | None = None) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        driver = cursor.cursor
        if parameters:  # Without any, it may be several statements, which cannot ask for binary rows.
            driver.format = Format.BINARY
        cursor.execute(statement, parameters)
        return list(driver.fetchall()) if driver.pgresult.ntuples else []


def call_sql(routine: str, *arguments: Any) -> Rows:
    """One of the routines in a package's `sql` folder. Dicts go as JSON."""
    return _fetch(*_call(routine, arguments))


@contextmanager
def committing(routine: str, *arguments: Any) -> Iterator[Rows]:
    """As `call_sql`, but gives the rows while the database still commits. The block must not use the database."""
    line = pipeline()
    try:
        yield _ask(line, *_call(routine, arguments))()
    finally:
        line.settle()


def send_sql(routine: str, *arguments: Any) -> None:
    """For a routine whose result does not matter. In a batched transaction it does not wait."""
    if (line := pipeline()).is_batching and not line.driver.autocommit:
        line.send(*_call(routine, arguments), answers=False)
    else:
        call_sql(routine, *arguments)


def ask_sql(routine: str, *arguments: Any) -> Callable[[], Rows]:
    """Call the result for the rows. In a batched block only that waits, and if it is never called, the block's end
    raises its error."""
    return _ask_if_batching(*_call(routine, arguments))


def ask_instances(model: type[M], condition: str, *parameters: Any) -> Callable[[], list[M]]:
    """As `ask_sql`, where the ORM would take longer to compose a query than the database to run it. No field may need
    converting."""
    rows = _ask_if_batching(_selecting(model, condition), parameters)
    return lambda: [model.from_db("default", (), row) for row in rows()]


def read_first(statement: str, *parameters: Any) -> Rows:
    """A request's first read, which also stands in for Django's check that the kept connection is alive."""
    if connection.connection is not None and not connection.in_atomic_block:
        connection.health_check_done = True
        try:
            return _fetch(statement, parameters)
        except OperationalError:
            connection.close()
    return _fetch(statement, parameters)


def as_bytea(value: bytes | memoryview) -> str:
    """For bytes inside JSON."""
    return f"\\x{value.hex()}"


def as_array(numbers: Sequence[float]) -> str:
    """psycopg spends 20 microseconds on finding a list's type, and PostgreSQL reads this faster than JSON."""
    return f"{{{to_json(numbers).decode()[1:-1]}}}"


def _fetch(statement: str, parameters: Sequence[Any]) -> Rows:
    line = pipeline()
    try:
        return _ask(line, statement, parameters)()
    finally:
        line.settle()


def _ask_if_batching(statement: str, parameters: Sequence[Any]) -> Callable[[], Rows]:
    if (line := pipeline()).is_batching:
        return _ask(line, statement, parameters)
    return _fetch(statement, parameters).copy


def _ask(line: Pipeline, statement: str, parameters: Sequence[Any]) -> Callable[[], Rows]:
    sent = line.send(statement, parameters)

    def rows() -> Rows:
        nonlocal sent
        try:
            return line.rows(sent)
        except InternalError:
            # A routine that waited for a restore wakes to find its types replaced. It has changed nothing.
            if line.database.in_atomic_block:
                raise
            sent = line.send(statement, parameters)
            return line.rows(sent)

    return rows


def _call(routine: str, arguments: Sequence[Any]) -> tuple[str, list[Any]]:
    return _calling(routine, len(arguments)), [
        _literal(each) if type(each) in (dict, list) else each for each in arguments
    ]


@cache
def _calling(routine: str, arguments: int) -> str:
    return f"SELECT * FROM {routine}({', '.join(f'${place + 1}' for place in range(arguments))})"


@cache
def _selecting(model: type[Model], condition: str) -> str:
    columns = ", ".join(f'"{field.column}"' for field in model._meta.concrete_fields)
    return f"SELECT {columns} FROM {model._meta.db_table} WHERE {condition}"


def _literal(value: dict[str, Any] | list[Any]) -> Any:
    if isinstance(value, dict) or (value and isinstance(value[0], dict)):
        return to_json(value).decode()
    kinds = set(map(type, value))
    if kinds == {bytes}:
        return "{" + ",".join(f"\\{as_bytea(each)}" for each in value) + "}"
    return as_array(value) if kinds <= {int, float} else value
