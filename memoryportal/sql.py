"""What the product needs from the database driver and the ORM does not offer."""

from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from django.db import InternalError, OperationalError, connection
from django.db.models import Field, ForeignObject, Lookup, Model
from psycopg.pq import Format
from psycopg.types.json import Jsonb
from pydantic_core import to_json

_NEXT_KEYS = """
SELECT nextval(name) FROM CAST(pg_get_serial_sequence(%(table)s, 'id') AS regclass) name, generate_series(1, %(count)s)
"""


def run_sql(statement: str, parameters: Mapping[str, Any] | Sequence[Any] | None = None) -> list[tuple[Any, ...]]:
    try:
        return _fetch(statement, parameters)
    except InternalError:
        # A routine that waited for a restore wakes to find its types replaced. It has changed nothing.
        if connection.in_atomic_block:
            raise
        return _fetch(statement, parameters)


def read_first(statement: str, parameters: Mapping[str, Any]) -> list[tuple[Any, ...]]:
    """A request's first read, which also stands in for Django's check that the kept connection is alive."""
    if connection.connection is not None and not connection.in_atomic_block:
        connection.health_check_done = True
        try:
            return run_sql(statement, parameters)
        except OperationalError:
            connection.close()
    return run_sql(statement, parameters)


def call_sql(routine: str, *arguments: Any) -> list[tuple[Any, ...]]:
    """One of the routines that our migrations define. A dict goes as JSON."""
    return run_sql(f"SELECT * FROM {routine}({', '.join(['%s'] * len(arguments))})", list(map(_literal, arguments)))


def _fetch(statement: str, parameters: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        if parameters:  # Without any, it may be several statements, which cannot ask for binary rows.
            cursor.cursor.format = Format.BINARY
        cursor.execute(statement, parameters)
        result = cursor.cursor.pgresult
        return list(cursor.cursor.fetchall()) if result.ntuples else []


def _literal(value: Any) -> Any:
    """Text of no declared type takes its parameter's, and psycopg spends 20 microseconds on finding a list's type."""
    if isinstance(value, dict):
        return to_json(value).decode()
    if isinstance(value, list) and all(isinstance(item, int | float) for item in value):
        return f"{{{','.join(map(str, value))}}}"
    return value


def as_bytea(value: bytes | memoryview) -> str:
    """For bytes inside JSON."""
    return f"\\x{value.hex()}"


def insert_all(rows: Sequence[Model]) -> None:
    """As `bulk_create`, several times faster. Each row gets its key."""
    if not rows:
        return
    table, fields = rows[0]._meta.db_table, [field for field in rows[0]._meta.concrete_fields if not field.generated]
    for row, (key,) in zip(rows, run_sql(_NEXT_KEYS, {"table": table, "count": len(rows)}), strict=True):
        row.pk, row._state.adding, row._state.db = key, False, connection.alias
    values_of = itemgetter(*(field.attname for field in fields))
    columns = [f'"{field.column}"' for field in fields]
    copy_rows(table, columns, (list(map(_copyable, values_of(vars(row)))) for row in rows))


def _copyable(value: Any) -> Any:
    return Jsonb(value) if type(value) is dict else "{}" if value == [] else value


def copy_rows(table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with (
        connection.cursor() as cursor,
        connection.wrap_database_errors,
        cursor.copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy,
    ):
        for row in rows:
            copy.write_row(row)


@Field.register_lookup
@ForeignObject.register_lookup
class AnyOf(Lookup):
    """`field__any=values`: as `__in`, but one parameter however many values, where PostgreSQL allows 65,535."""

    lookup_name = "any"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        column, parameters = self.process_lhs(compiler, connection)
        element = self.lhs.output_field.cast_db_type(connection).partition("(")[0]
        return f"{column} = ANY(%s::{element}[])", (*parameters, list(self.rhs))
