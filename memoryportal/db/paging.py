"""Keyset paging. Unlike an offset, a position stays right when rows before it are deleted."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

from django.db.models import Model, Q, QuerySet
from pydantic import AwareDatetime, Field, TypeAdapter

from memoryportal.core.errors import Invalid

T = TypeVar("T")
M = TypeVar("M", bound=Model)


class Position(NamedTuple):
    """A place in a list: the sorted value of a row, and its id to break ties."""

    value: Annotated[int, Field(ge=0, lt=2**63)] | AwareDatetime
    id: Annotated[str, Field(pattern=r"^[A-Za-z0-9._:-]{1,128}$")]

    @property
    def cursor(self) -> str:
        return urlsafe_b64encode(_POSITION.dump_json(self)).decode().rstrip("=")


_POSITION = TypeAdapter(Position)


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    next_cursor: str | None
    previous_cursor: str | None = None


def read_cursor(cursor: str | None, *, of: type[int] | type[datetime]) -> Position | None:
    if not cursor:
        return None
    try:
        position = _POSITION.validate_json(urlsafe_b64decode(cursor + "=="), strict=True)
    except ValueError:
        position = None
    if position is None or not isinstance(position.value, of):
        raise _bad_cursor()
    return position


def beyond(
    rows: QuerySet[M], position: Position | None, *, by: tuple[str, str], descending: bool = True
) -> QuerySet[M]:
    """`rows` in the order of the two fields, starting after `position`."""
    value, tie = by
    sign, past = ("-", "lt") if descending else ("", "gt")
    if position:
        # The first condition is implied by the second, and is the one that an index can start from.
        rows = rows.filter(
            Q(**{f"{value}__{past}e": position.value}),
            Q(**{f"{value}__{past}": position.value}) | Q(**{f"{tie}__{past}": position.id}),
        )
    return rows.order_by(sign + value, sign + tie)


def newest_first(rows: QuerySet[M], *, by: tuple[str, str], cursor: str | None, limit: int) -> Page[M]:
    try:
        found = list(beyond(rows, read_cursor(cursor, of=datetime), by=by)[: limit + 1])
    except ValueError:  # Another list's cursor, whose id is no number.
        raise _bad_cursor() from None
    if len(found) <= limit:
        return Page(found, None)
    last: Any = found[limit - 1]
    return Page(found[:limit], Position(getattr(last, by[0]), str(getattr(last, by[1]))).cursor)


def _bad_cursor() -> Invalid:
    return Invalid("cursor: is not one that this list gave; pass its next_cursor unchanged, or start again.")
