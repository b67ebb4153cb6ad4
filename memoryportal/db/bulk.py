"""Inserts many rows at once."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from django.db import connection
from django.db.models import Model
from psycopg.types.json import Jsonb

from memoryportal.db.calls import run_sql

_NEXT_KEYS = """
SELECT nextval(name) FROM CAST(pg_get_serial_sequence(%(table)s, 'id') AS regclass) name, generate_series(1, %(count)s)
"""


def insert_all(rows: Sequence[Model]) -> None:
    """As `bulk_create`, several times faster. Each row gets its key."""
    if not rows:
        return
    table, fields = rows[0]._meta.db_table, [field for field in rows[0]._meta.concrete_fields if not field.generated]
    for row, (key,) in zip(rows, run_sql(_NEXT_KEYS, {"table": table, "count": len(rows)}), strict=True):
        row.pk, row._state.adding, row._state.db = key, False, connection.alias
    values_of = itemgetter(*(field.attname for field in fields))
    columns = ", ".join(f'"{field.column}"' for field in fields)
    with (
        connection.cursor() as cursor,
        connection.wrap_database_errors,
        cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as copy,
    ):
        for row in rows:
            copy.write_row(list(map(_copyable, values_of(vars(row)))))


def _copyable(value: Any) -> Any:
    return Jsonb(value) if type(value) is dict else "{}" if value == [] else value
