"""Reads JSON one item at a time, and refuses an item as soon as it passes a limit, even one that is only skipped.

It uses ijson's plain events. Its `items` and `parse` have no limits, and spell out the path to every value, which
takes memory by the square of the depth.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import IO, Any

import ijson

from memoryportal.core.errors import Invalid, TooLarge
from memoryportal.transfer import item_limits
from memoryportal.transfer.broken_escapes import Rewritten

_SMALLEST_READ, _LARGEST_READ = 64 * 1024, 1024 * 1024
_ITEM = "one item in it"
Event = tuple[str, Any]


class _MeteredFile:
    """ijson gives no event until a string ends, so an item's size is watched where the bytes come in."""

    def __init__(self, file: IO[bytes], *, mends: bool) -> None:
        self._file = Rewritten(file, mends=mends)
        self.item_bytes = 0

    def read(self, size: int) -> bytes:
        if self.item_bytes > item_limits.MOST_BYTES:
            raise item_limits.too_large(_ITEM)
        # Reads grow with the item, because each makes ijson scan an unfinished string again.
        chunk = size and self._file.read(min(max(self.item_bytes // 4, _SMALLEST_READ), _LARGEST_READ))
        self.item_bytes += len(chunk or b"")
        return chunk or b""


class JsonStream:
    """One pass over a file of any number of JSON values. `wrapped` names the arrays in which an object holds rows."""

    def __init__(self, file: IO[bytes], *, wrapped: Collection[str] = (), mends: bool = False) -> None:
        self._file, self._wrapped = _MeteredFile(file, mends=mends), wrapped
        self._values = 0  # Those skipped so far in this item.
        self._events: Iterator[Event] = ijson.basic_parse(self._file, use_float=True, multiple_values=True)

    def values(self) -> Iterator[Any]:
        for event in self._each_item():
            yield self._build(event)

    def array_items(self) -> Iterator[Any]:
        for event in self._each_item():
            if event[0] == "start_array":
                yield from map(self._build, self._each_item())
            else:
                self._skip(event)

    def wrapped_items(self, wanted: str) -> Iterator[Any]:
        for event in self._each_item():
            if event[0] == "start_map":
                for name, first, items in self._fields():
                    if name == wanted and first[0] == "start_array":
                        yield from map(self._build, items)
            else:
                self._skip(event)

    def outline(self, names: Collection[str]) -> dict[str, Any]:
        """Those of the first object's fields, with each array as an empty list."""
        outline = {}
        with suppress(ijson.JSONError):  # Reading its rows will say where.
            next(self._events)
            for name, (kind, value), _ in self._fields():
                if name in names:
                    outline[name] = [] if kind == "start_array" else value
        return outline

    def _each_item(self) -> Iterator[Event]:
        """The first event of each value up to the end of the array or file. The caller reads the rest of it."""
        for event in self._events:
            if event[0] == "end_array":
                return
            yield event
            self._file.item_bytes = self._values = 0

    def _fields(self) -> Iterator[tuple[str, Event, Iterator[Event]]]:
        """Each field's name, first event and items; what the caller leaves is skipped.

        An object is one item until it proves to wrap rows. From then on its arrays may be of any length.
        """
        wraps_rows = False
        for kind, name in self._events:
            if kind == "end_map":
                return
            first = next(self._events)
            is_array = first[0] == "start_array"
            wraps_rows |= is_array and name in self._wrapped
            items = self._each_item() if is_array and wraps_rows else iter([first])
            yield name, first, items
            for event in items:
                self._skip(event)

    def _build(self, first: Event) -> Any:
        """One loop, with no call for each value: this is where the time of reading a large export goes."""
        kind, value = first
        if kind not in ("start_map", "start_array"):
            return value
        current: Any = {} if kind == "start_map" else []
        parents: list[Any] = []
        key, room = None, item_limits.MOST_VALUES - 1
        for kind, value in self._events:
            if kind == "map_key":
                key = value
            elif kind in ("end_map", "end_array"):
                if not parents:
                    break
                current, key = parents.pop(), None
            else:
                if (room := room - 1) < 0:
                    raise item_limits.too_large(_ITEM)
                holder = current
                if kind in ("start_map", "start_array"):
                    parents.append(current)
                    if len(parents) == item_limits.MOST_LEVELS:
                        raise item_limits.too_deep(_ITEM)
                    current = value = {} if kind == "start_map" else []
                if key is None:
                    holder.append(value)
                else:
                    holder[key], key = value, None
        return current

    def _skip(self, first: Event) -> None:
        levels = int(first[0] in ("start_map", "start_array"))
        self._values += 1
        while levels and self._values <= item_limits.MOST_VALUES:
            kind, _ = next(self._events)
            if kind in ("end_map", "end_array"):
                levels -= 1
            elif kind != "map_key":
                self._values += 1
                levels += kind in ("start_map", "start_array")
                if levels > item_limits.MOST_LEVELS:
                    raise item_limits.too_deep(_ITEM)
        if self._values > item_limits.MOST_VALUES:
            raise item_limits.too_large(_ITEM)


def numbered(items: Iterator[Any]) -> Iterator[tuple[int, Any]]:
    number = 0
    try:
        for number, item in enumerate(items, start=1):
            yield number, item
    except ijson.JSONError:
        raise Invalid(
            f"it is not valid JSON after item {number}; it may be cut short, so export it again.", code="cut_short"
        ) from None
    except TooLarge as excess:
        raise TooLarge(f"after item {number}, {excess.detail}", code=excess.code) from None
