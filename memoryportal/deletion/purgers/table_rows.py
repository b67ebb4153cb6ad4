"""Removes rows from a table in the application's own PostgreSQL, such as its pgvector table."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

import psycopg
from psycopg import sql

from memoryportal.deletion.models import Store
from memoryportal.deletion.purgers.order import NotPurged, Order

# Compared as text, such a column would lose its index, and would miss an id that is spelt in capitals.
_PARSERS: dict[str, Callable[[str], object]] = {"uuid": UUID, "int2": int, "int4": int, "int8": int}


def purge(store: Store, order: Order) -> int:
    """Returns the number of rows removed, and only after a later transaction has found none."""
    ids = order.external_ids if store.options["match"] == "external_id" else order.record_ids
    with _connected(store) as database:
        with _transaction(database):
            rows, values = _rows_with(database, store, ids)
            removed = database.execute(sql.SQL("DELETE FROM {}").format(rows), [values]).rowcount
        with _transaction(database):
            if database.execute(sql.SQL("SELECT 1 FROM {} LIMIT 1").format(rows), [values]).fetchone():
                raise NotPurged("rows remain after the DELETE")
    return removed


def check(store: Store) -> None:
    purge(store, Order("", None, for_everyone=False, record_ids=[], external_ids=[]))


@contextmanager
def _connected(store: Store) -> Iterator[psycopg.Connection]:
    try:
        with psycopg.connect(store.address, connect_timeout=5, autocommit=True, prepare_threshold=None) as database:
            yield database
    except psycopg.Error as error:
        raise NotPurged(f"PostgreSQL failed with {type(error).__name__}") from None


@contextmanager
def _transaction(database: psycopg.Connection) -> Iterator[None]:
    with database.transaction():
        # With row security off, a policy that would hide rows from us is an error and not an empty result.
        database.execute(
            "SET LOCAL row_security = off; SET LOCAL lock_timeout = '5s'; SET LOCAL statement_timeout = '5min'"
        )
        yield


def _rows_with(database: psycopg.Connection, store: Store, ids: list[str]) -> tuple[sql.Composed, list[Any]]:
    table, column = sql.Identifier(*store.options["table"].split(".", 1)), sql.Identifier(store.options["column"])
    (described,) = database.execute(sql.SQL("SELECT {} FROM {} LIMIT 0").format(column, table)).description or []
    kind = getattr(database.adapters.types.get(described.type_code), "name", "")
    if described.type_display.endswith("[]") or kind in ("json", "jsonb"):
        raise NotPurged("the column must hold one id a row, not a list or JSON")
    if kind not in _PARSERS:
        return sql.SQL("{} WHERE {}::text = ANY(%s::text[])").format(table, column), ids
    values = []
    for id_ in ids:
        with suppress(ValueError):  # An id that the column's type cannot hold is in no row.
            values.append(_PARSERS[kind](id_))
    return sql.SQL("{} WHERE {} = ANY(%s)").format(table, column), values
