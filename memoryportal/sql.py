"""What the product needs from the database driver and the ORM does not offer."""

from collections.abc import Mapping
from typing import Any

from django.db import connection
from django.db.models import Field, ForeignObject, Lookup


def run_sql(statement: str, parameters: Mapping[str, Any] | None = None) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []


def call_sql(function: str, *arguments: Any) -> list[tuple[Any, ...]]:
    """One of the functions that our migrations define."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {function}({', '.join(['%s'] * len(arguments))})", arguments)
        return list(cursor.fetchall())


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
