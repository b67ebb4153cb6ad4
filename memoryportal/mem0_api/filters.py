"""Turns Mem0's filters into the people whom they name, and a `filter` of ours for each. It does no I/O."""

from typing import Any

from memoryportal.core.limits import printable_field
from memoryportal.mem0_api.fields import IDS, OURS, BadRequest, Named, NotHere, Selection, as_moment

MOST_PEOPLE = 100
Tree = dict[str, Any]
_ALWAYS: Tree = {}
_NEVER: Tree = {"or": []}
_DATES = {"created_at": "created_at", "updated_at": "written_at", "timestamp": "created_at"}
_LISTED = (*IDS[1:], "categories")


def by_person(given: Named) -> dict[str, Tree]:
    tree = _whole(given)
    people = _people_in(tree)
    if people is None or len(people) > MOST_PEOPLE:
        raise BadRequest(
            f"user_id: every memory here belongs to a person, so a call must name 1 to {MOST_PEOPLE} of them; "
            "give a user_id that is not * and not only under NOT."
        )
    return {person: _for(person, tree) for person in sorted(people)}


def _whole(given: Named) -> Tree:
    """With what older clients give beside the filters."""
    beside = {name: getattr(given, name) for name in (*IDS, "metadata")}
    if isinstance(given, Selection):
        dates = {test: day for test, day in (("gte", given.start_date), ("lte", given.end_date)) if day}
        beside |= {"categories": given.categories and {"in": given.categories}, "created_at": dates}
    return {"AND": [given.filters or {}, {name: value for name, value in beside.items() if value}]}


def _people_in(tree: Any) -> set[str] | None:
    """None if it could hold for anyone."""
    limits = []
    for name, wanted in _entries(tree):
        if name == "user_id":
            limits += [set(names) for test, names in _id_tests(wanted) if test == "in" and "*" not in names]
        elif name.upper() == "AND":
            limits += [people for people in map(_people_in, _parts(wanted)) if people is not None]
        elif name.upper() == "OR" and None not in (choices := list(map(_people_in, _parts(wanted)))):
            limits.append({person for people in choices for person in people or ()})
    return set.intersection(*limits) if limits else None


def _for(person: str, tree: Any) -> Tree:
    tests = []
    for name, wanted in _entries(tree):
        if name.upper() in ("AND", "OR", "NOT"):
            parts = [_for(person, part) for part in _parts(wanted)]
            tests.append({"AND": _all_of, "OR": _any_of, "NOT": _none_of}[name.upper()](parts))
        elif name == "user_id":
            holds = all((person in names or "*" in names) == (test == "in") for test, names in _id_tests(wanted))
            tests.append(_ALWAYS if holds else _NEVER)
        elif name in _LISTED:
            tests += [_listed(name, test, names) for test, names in _id_tests(wanted)]
        elif name in _DATES:
            tests.append({_DATES[name]: _times(wanted)})
        elif name == "metadata" or name.startswith("metadata."):
            tests.append({name: _with_wildcards(wanted)})
        elif name in ("keywords", "memory_ids"):
            raise NotHere(f"filter on {name}")
        else:
            raise BadRequest(f"filters: cannot test {printable_field(name)}; put your own keys under metadata.")
    return _all_of(tests)


def _listed(name: str, test: str, names: list[str]) -> Tree:
    held = [{f"metadata.{OURS}.{name}": {"exists": True} if each == "*" else {"contains": each}} for each in names]
    return _any_of(held) if test == "in" else _none_of(held)


def _id_tests(wanted: Any) -> list[tuple[str, list[str]]]:
    """Each as "in" or "nin", with its values."""
    tests = []
    for test, value in wanted.items() if isinstance(wanted, dict) else [("in", wanted)]:
        values = value if isinstance(value, list) else [value]
        if test not in ("eq", "in", "contains", "ne", "nin") or not all(isinstance(each, str | int) for each in values):
            raise BadRequest("filters: test an id or a category for a name, or with eq, ne, in or nin.")
        tests.append(("nin" if test in ("ne", "nin") else "in", list(map(str, values))))
    return tests


def _times(wanted: Any) -> Any:
    if isinstance(wanted, dict):
        return {test: _times(value) for test, value in wanted.items()}
    try:
        return wanted if isinstance(wanted, str) and len(wanted) == len("2026-01-31") else as_moment(wanted).isoformat()
    except ValueError as error:
        raise BadRequest(f"filters: a time {error}.") from None


def _with_wildcards(wanted: Any) -> Any:
    if isinstance(wanted, dict):
        if "icontains" in wanted:
            raise NotHere("test icontains")
        return {name: _with_wildcards(value) for name, value in wanted.items()}
    return {"exists": True} if wanted == "*" else wanted


def _entries(tree: Any) -> list[tuple[str, Any]]:
    if not isinstance(tree, dict):
        raise BadRequest("filters: must be made of JSON objects.")
    return list(tree.items())


def _parts(wanted: Any) -> list[Any]:
    return wanted if isinstance(wanted, list) else [wanted]


def _all_of(parts: list[Tree]) -> Tree:
    left = [part for part in parts if part != _ALWAYS]
    return _NEVER if _NEVER in left else {"and": left} if len(left) > 1 else next(iter(left), _ALWAYS)


def _any_of(parts: list[Tree]) -> Tree:
    left = [part for part in parts if part != _NEVER]
    return _ALWAYS if _ALWAYS in left else left[0] if len(left) == 1 else {"or": left}


def _none_of(parts: list[Tree]) -> Tree:
    any_ = _any_of(parts)
    return _NEVER if any_ == _ALWAYS else _ALWAYS if any_ == _NEVER else {"not": any_}
