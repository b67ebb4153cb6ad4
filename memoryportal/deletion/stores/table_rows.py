"""Removes rows from a table in the application's own PostgreSQL, such as its pgvector table."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

import psycopg
from django.utils.translation import gettext_lazy as _
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from memoryportal.core.errors import Invalid
from memoryportal.core.limits import Label, checked
from memoryportal.core.retained import Retained
from memoryportal.deletion.models import Stage, Store
from memoryportal.deletion.stores.kind import Loss, NotPurged, Order, RemoteKind

# Compared as text, such a column would lose its index, and would miss an id that is spelt in capitals.
_PARSERS: dict[str, Callable[[str], object]] = {"uuid": UUID, "int2": int, "int4": int, "int8": int}


class TableRows(RemoteKind):
    name, flags, optional_flags = "postgres", ("postgres", "table", "column"), ("match",)
    when_purged = _("Its rows in the application’s table are gone. We checked and found none.")

    def declare(self, flags: dict[str, Any]) -> dict[str, Any]:
        try:
            conninfo_to_dict(flags["postgres"])
        except psycopg.ProgrammingError:
            raise Invalid("--postgres must be an address such as postgres://user:password@host/name.") from None
        options = {"table": flags["table"], "column": flags["column"], "match": flags.get("match", "id")}
        for option, value in options.items():
            if "%" in checked(Label, value, name=option):
                raise Invalid(f"--{option} must not hold a per cent sign.")
        return {"address": flags["postgres"], "options": options}

    def is_reached(self, store: Store, loss: Loss) -> bool:
        return loss.has_external_ids if _is_by_external_id(store) else loss.has_versions

    def left_behind(self, stores: Sequence[Store], loss: Loss) -> Retained | None:
        return Retained.ROWS_WITHOUT_ID if loss.lacks_external_ids and any(map(_is_by_external_id, stores)) else None

    def purge(self, store: Store, order: Order, stage: Stage, *, seconds: float) -> int:
        return _delete(store, order.external_ids if _is_by_external_id(store) else order.record_ids)

    def check(self, store: Store) -> None:
        _delete(store, [])


def _is_by_external_id(store: Store) -> bool:
    return bool(store.options["match"] == "external_id")


def _delete(store: Store, ids: list[str]) -> int:
    """Returns the number of rows removed, and only after a later transaction has found none."""
    with _connected(store) as database:
        with _transaction(database):
            rows, values = _rows_with(database, store, ids)
            removed = database.execute(sql.SQL("DELETE FROM {}").format(rows), [values]).rowcount
        with _transaction(database):
            if database.execute(sql.SQL("SELECT 1 FROM {} LIMIT 1").format(rows), [values]).fetchone():
                raise NotPurged("rows remain after the DELETE")
    return removed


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
