"""The `filter` of a recall or a list, as a query. docs/recall.md gives the notation."""

import json
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Annotated, Any, get_args

from django.db.models import BooleanField, Exists, F, Func, JSONField, OuterRef, Q, TextField, Value
from django.db.models.expressions import CombinedExpression
from django.db.models.functions import Cast, Coalesce, StrIndex
from pydantic import AfterValidator, BeforeValidator

from memoryportal.core.drafts import DerivationName
from memoryportal.core.errors import Invalid
from memoryportal.core.limits import Metadata, Moment, checked, printable_field
from memoryportal.memories.models import Version

HOW_TO_FILTER = (
    'Applied before the limit, as in {"metadata.topic": {"in": ["rail", "sea"]}, "written_at": {"gte": "2026-03-01"}}. '
    "It takes metadata, derivation, created_at, written_at, event_time and expires_at, with and, or and not."
)
MOST_TESTS = 100
_RANGES = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_TESTS = {"eq", "ne", "in", "nin", "contains", "exists", *_RANGES}
_TIMES = ("created_at", "written_at", "event_time", "expires_at")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_ALL, _NONE = Q(pk__isnull=False), Q(pk__isnull=True)  # An empty Q would vanish from an "or".


class _Reader:
    def __init__(self, *, as_colleague: bool = False) -> None:
        self.fields: list[str] = []  # One for each test.
        self._columns = {"written_at": "listed_day"} if as_colleague else {}

    def all_of(self, given: Any) -> Q:
        if not isinstance(given, dict):
            raise ValueError("must be made of JSON objects, each with fields to test")
        return Q(_ALL, *(self._entry(name, wanted) for name, wanted in given.items()))

    def _entry(self, name: str, wanted: Any) -> Q:
        joint = _bare(name)
        if joint not in ("and", "or", "not"):
            field, *path = name.split(".")
            if field != "metadata" and (path or field not in ("derivation", *_TIMES)):
                cure = "use metadata.NAME, derivation, created_at, written_at, event_time or expires_at"
                raise ValueError(f"cannot test {printable_field(name)}; {cure}")
            return Q(_ALL, *self._tests(field, path, wanted, may_nest=name == "metadata"))
        parts = [self.all_of(each) for each in (wanted if isinstance(wanted, list) else [wanted])]
        if joint == "and":
            return Q(_ALL, *parts)
        return Q(_NONE, *parts, _connector=Q.OR, _negated=joint == "not")

    def _tests(self, field: str, path: list[str], wanted: Any, *, may_nest: bool) -> Iterator[Q]:
        """A misspelt test must not pass for a key, so keys nest neither after a dotted name nor beside a test."""
        entries = wanted if isinstance(wanted, dict) else {"eq": wanted}
        if not (entries or may_nest):
            raise ValueError("must give each field a value or a test")
        may_nest = may_nest and _TESTS.isdisjoint(map(_bare, entries))
        for name, value in entries.items():
            if (test := _bare(name)) in _TESTS:
                self.fields.append(field)
                if len(self.fields) > MOST_TESTS:
                    raise ValueError(f"must have at most {MOST_TESTS} tests")
                yield self._test(field, path, test, value)
            elif may_nest and not name.startswith("$"):
                yield from self._tests(field, [*path, name], value, may_nest=True)
            else:
                raise ValueError(f"has an unknown test; use {', '.join(sorted(_TESTS))}")

    def _test(self, field: str, path: list[str], test: str, value: Any) -> Q:
        if test in ("ne", "nin"):
            return ~self._test(field, path, {"ne": "eq", "nin": "in"}[test], value)
        if test == "in":
            if not isinstance(value, list) or len(value) > MOST_TESTS:
                raise ValueError(f"must give `in` and `nin` a list of at most {MOST_TESTS} values")
            return Q(_NONE, *(self._test(field, path, "eq", each) for each in value), _connector=Q.OR)
        if test == "exists" and not isinstance(value, bool):
            raise ValueError("must give `exists` true or false")
        if field == "metadata":
            return _on_metadata(path, test, value)
        column = "written_at" if field == "created_at" else field
        if test == "exists":
            return Q((f"{column}__isnull", not value))
        if field in _TIMES and test != "contains":
            bounds = _bounds(field, test, value).items()
            return Q((f"{column}__isnull", False), *(self._within(field, how, at) for how, at in bounds))
        if field in _TIMES:
            raise ValueError(f"must test {field} by eq, in or a range")
        if test != "eq" or value not in get_args(DerivationName):
            raise ValueError("must test derivation by eq or in, for stated, inferred or unknown")
        return Q(derivation=value)

    def _within(self, field: str, how: str, at: datetime) -> Q:
        if field != "created_at":
            return Q((f"{self._columns.get(field, field)}__{how}", at))
        versions = Version.objects.for_housekeeping().alias(at=Coalesce("event_time", "written_at"))
        is_older = Q(Exists(versions.filter(record=OuterRef("record"), at__lt=at)))
        return is_older if how == "lt" else ~is_older


def _on_metadata(path: list[str], test: str, value: Any) -> Q:
    """A missing key fails every test, and so passes its negation. A range takes only values of its own type."""
    if not path:
        raise ValueError("must name a key of the metadata, as in metadata.topic")
    held = Func(F("metadata"), *map(_text, path), function="jsonb_extract_path", output_field=JSONField())
    kind = Func(held, function="jsonb_typeof", output_field=TextField())
    if test == "exists":
        present = _is(kind, "<>", _text(""))
        return present if value else ~present
    if test == "contains":
        in_a_list = _is(kind, "=", _text("array")) & _is(held, "@>", _json([value]))
        if not isinstance(value, str):
            return in_a_list
        words = Func(F("metadata"), *map(_text, path), function="jsonb_extract_path_text", output_field=TextField())
        return in_a_list | (_is(kind, "=", _text("string")) & _is(StrIndex(words, _text(value)), ">", Value(0)))
    if test == "eq":
        return _is(held, "=", _json(value))
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise ValueError("must give a range a number or a text")
    own_kind = _text("string" if isinstance(value, str) else "number")
    return _is(kind, "=", own_kind) & _is(held, _RANGES[test], _json(value))


def _bounds(field: str, test: str, value: Any) -> dict[str, datetime]:
    """A date stands for its whole day in UTC, and a time for its whole second, as answers show it."""
    is_day = isinstance(value, str) and _DAY.fullmatch(value)
    try:
        start: datetime = checked(Moment, f"{value}T00:00:00Z" if is_day else value)
    except Invalid:
        raise ValueError(f"must give {field} a date, or a time with its offset, from 1900 to 9998") from None
    end = start + (timedelta(days=1) if is_day else timedelta(microseconds=1 if start.microsecond else 1_000_000))
    bounds = {"gte": {"gte": start}, "gt": {"gte": end}, "lt": {"lt": start}, "lte": {"lt": end}}
    return bounds.get(test, {"gte": start, "lt": end})


def _is(left: Any, sign: str, right: Any) -> Q:
    return Q(Coalesce(CombinedExpression(left, sign, right, BooleanField()), Value(False)))


def _text(value: str) -> Cast:
    return Cast(Value(value), TextField())


def _json(value: Any) -> Cast:
    return Cast(_text(json.dumps(value)), JSONField())


def _bare(name: str) -> str:
    """`$gte` as LangGraph writes it, and `AND` as Mem0 does."""
    return name.removeprefix("$").lower() if name.startswith("$") or name in ("AND", "OR", "NOT") else name


def _parsed(given: Any) -> Any:
    """In an address, it comes as text."""
    try:
        return json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        raise ValueError("must be a JSON object") from None


def _understood(given: dict[str, Any]) -> dict[str, Any]:
    _Reader().all_of(given)
    return given


Conditions = Annotated[Metadata, BeforeValidator(_parsed), AfterValidator(_understood)]


def met_by_own(conditions: dict[str, Any] | None) -> Q:
    return _Reader().all_of(conditions) if conditions else Q()


def met_by_colleagues(conditions: dict[str, Any] | None) -> Q:
    """A colleague's record is tested by its day alone. Any other test would give its provenance away."""
    reader = _Reader(as_colleague=True)
    met = reader.all_of(conditions) if conditions else Q()
    return met if set(reader.fields) <= {"written_at"} else _NONE
