from dataclasses import dataclass
from typing import Any

from django.db.models import Field, ForeignObject, Lookup, Q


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


@dataclass(frozen=True)
class Column:
    """Passed to a rule in place of a value, it turns the rule's comparison into a filter that an index can answer."""

    name: str

    def __le__(self, value: object) -> Q:
        return Q((f"{self.name}__lte", value))
