"""Reads our own data file, as JSON Lines, a JSON array or CSV, one row at a time."""

import io
import itertools
from collections.abc import Iterator
from typing import IO, Any

import ijson
from pydantic_core import from_json

from memoryportal.errors import Invalid
from memoryportal.transfer.spreadsheet import csv_rows

LONGEST_LINE = 64 * 1024 * 1024

# A row's number, and its fields or the reason why it has none.
Rows = Iterator[tuple[int, Any | Invalid]]


def read_rows(file: IO[bytes]) -> Rows:
    """Raises `Invalid` when the rest of the file cannot be read."""
    text = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
    try:
        opening = text.read(4096).lstrip()[:1]
        text.seek(0)
        if opening == "[":
            yield from _array_items(text)
        elif opening == "{":
            yield from _json_lines(text)
        elif opening:
            yield from csv_rows(_lines(text))
    except UnicodeDecodeError:
        raise Invalid("it is not UTF-8 text; save it as UTF-8 (in a spreadsheet, as “CSV UTF-8”).") from None


def _lines(text: IO[str]) -> Iterator[str]:
    for number in itertools.count(1):
        line = text.readline(LONGEST_LINE)
        if len(line) == LONGEST_LINE:
            raise Invalid(f"line {number} is longer than 64 MB; split that conversation over several lines.")
        if not line:
            return
        yield line


def _json_lines(text: IO[str]) -> Rows:
    for number, line in enumerate(_lines(text), start=1):
        if line.strip() == "{":
            raise Invalid(f"the object at line {number} spans several lines; put each on one line, or all in [ ].")
        if line.strip():
            try:
                yield number, from_json(line, allow_inf_nan=False)
            except ValueError as error:
                cause = str(error).replace(" line 1 ", " ")
                yield number, Invalid(f"This is not valid JSON ({cause}).")


class _Encoded:
    """ijson reads bytes, and the text here has already lost its byte-order mark."""

    def __init__(self, text: IO[str]) -> None:
        self.text = text

    def read(self, size: int) -> bytes:
        return self.text.read(size).encode()


def _array_items(text: IO[str]) -> Rows:
    number = 0
    try:
        for number, item in enumerate(ijson.items(_Encoded(text), "item", use_float=True), start=1):
            yield number, item
    except ijson.JSONError:
        raise Invalid(f"it is not valid JSON after item {number}; it may be cut short, so export it again.") from None
