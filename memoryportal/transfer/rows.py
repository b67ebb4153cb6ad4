"""Reads a document one row at a time, be it JSON Lines, a JSON array, an object that wraps arrays, or CSV."""

import codecs
import io
import itertools
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from pydantic_core import from_json

from memoryportal.core.errors import Invalid, TooLarge
from memoryportal.transfer import item_limits
from memoryportal.transfer.broken_escapes import Rewritten
from memoryportal.transfer.csv_rows import csv_rows
from memoryportal.transfer.documents import Document
from memoryportal.transfer.json_stream import JsonStream, numbered
from memoryportal.transfer.lines import Note, Place

_WRAPPED_ROWS = ("conversations", "records", "results", "deleted_conversations")
EXPORT_VERSION = 1
_OPENS_JSON = re.compile(rb'\s*(\{\s*["}]|\[\s*[\[\]{"])')  # A list's line may begin with a date in brackets.
_OPENING, _NOT_BETWEEN_OBJECTS = re.compile(r'\{\s{0,8}"\w{1,40}"'), re.compile("[^\\s,\ufeff]")
_ONE_VALUE = json.JSONDecoder(parse_constant=int)  # So that NaN is an error.
_MOST_BROKEN_PARTS = 20
# A row's fields, or the reason why it has none, or a remark on the file.
Rows = Iterator[tuple[Place, Any]]


def rows_of(document: Document) -> Rows:
    """Raises `Invalid` when the rest of the document cannot be read, and `TooLarge` at an item beyond the limits."""
    with _opened(document) as file:
        start = file.tell()
        opening = file.read(4096).lstrip()[:1]
        file.seek(start)
        if opening == b"[":
            if not document.in_zip:
                _require_ending(file)
            rows = numbered(JsonStream(file, mends=document.is_foreign).array_items())
        elif opening == b"{":
            rows = _objects(file, mends=document.is_foreign)
        else:
            rows = csv_rows(_lines(file)) if opening and (document.is_table or not document.in_zip) else iter(())
        for number, row in rows:
            yield Place(document.name, number), row


def is_json(document: Document) -> bool:
    with _opened(document) as file:
        return _OPENS_JSON.match(file.read(4096)) is not None


def lines_of(document: Document) -> Iterator[tuple[Place, str]]:
    with _opened(document) as file:
        for number, line in enumerate(_lines(file), start=1):
            yield Place(document.name, number), line


@contextmanager
def _opened(document: Document) -> Iterator[IO[bytes]]:
    try:
        with document.open() as file:
            if file.read(3) != codecs.BOM_UTF8:
                file.seek(0)
            yield file
    except UnicodeDecodeError:
        cure = "save it as UTF-8 (in a spreadsheet, as “CSV UTF-8”)"
        raise Invalid(
            f"{document.name} is not UTF-8 text; check that it is the right file, and {cure}.", code="not_text"
        ) from None
    except (Invalid, TooLarge) as problem:
        raise type(problem)(f"{document.name} cannot be read: {problem.detail}", code=problem.code) from None


def _lines(file: IO[bytes]) -> Iterator[str]:
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    for number in itertools.count(1):
        line = text.readline(item_limits.MOST_BYTES + 1)
        if len(line) > item_limits.MOST_BYTES:
            raise item_limits.too_large(f"line {number}")
        if not line:
            return
        yield line


def _require_ending(file: IO[bytes]) -> None:
    """So that a download which broke off is refused without being read."""
    start = file.tell()
    file.seek(max(file.seek(0, os.SEEK_END) - 4096, 0))
    if file.read().rstrip()[-1:] not in (b"]", b""):
        raise Invalid("its JSON is cut short; export it again.", code="cut_short")
    file.seek(start)


def _objects(file: IO[bytes], *, mends: bool) -> Iterator[tuple[int, Any]]:
    start = file.tell()
    outline = JsonStream(file, wrapped=_WRAPPED_ROWS).outline({"format", "version", "next", *_WRAPPED_ROWS})
    file.seek(start)
    if outline.get("format") == "memoryportal" and outline.get("version") != EXPORT_VERSION:
        raise Invalid("it was exported by a newer Memory Portal; upgrade this one.")
    if wrapped := [name for name in _WRAPPED_ROWS if outline.get(name) == []]:
        if outline.get("next"):
            yield 1, Note("This is one page of several; fetch and import the others too.", "one_page")
        for name in wrapped:
            file.seek(start)
            yield from numbered(JsonStream(file, wrapped=_WRAPPED_ROWS, mends=mends).wrapped_items(name))
        return
    first_line = next(line for line in iter(lambda: file.readline(item_limits.MOST_BYTES), b"") if line.strip())
    spans_lines = first_line.rstrip().endswith((b"{", b"[")) or (
        file.read(1) in (b" ", b"\t", b'"') and not first_line.rstrip().endswith(b"}")
    )
    file.seek(start)
    yield from numbered(JsonStream(file, mends=mends).values()) if spans_lines else _json_lines(file, mends=mends)


def _json_lines(file: IO[bytes], *, mends: bool) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(_lines(io.BufferedReader(Rewritten(file, mends=mends))), start=1):
        if line.strip():
            item_limits.require_within_limits(line, item=f"line {number}")
            try:
                yield number, from_json(line, allow_inf_nan=False)
            except ValueError as error:
                cause = Invalid(f"This is not valid JSON ({str(error).replace(' line 1 ', ' ')}).")
                yield from ((number, row or cause) for row in _glued(line))


def _glued(line: str) -> Iterator[Any]:
    """A writer that appends without a line break leaves several objects on a line, and a crash half of one.

    None stands for a part that cannot be read. What follows it must open as a line's first object does.
    """
    opening, at, failures = _OPENING.search(line), 0, 0
    while found := _NOT_BETWEEN_OBJECTS.search(line, at):
        try:
            row, at = _ONE_VALUE.raw_decode(line, found.start())
        except ValueError:
            row = None
        yield row if isinstance(row, dict) else None
        if not isinstance(row, dict):
            at, failures = line.find(opening[0], found.end()) if opening else -1, failures + 1
            if at < 0 or failures == _MOST_BROKEN_PARTS:
                return
