"""Turns CSV, as spreadsheets save it, into the same rows that JSON gives."""

import csv
import itertools
import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from pydantic_core import from_json

from memoryportal.core.errors import Invalid
from memoryportal.core.limits import printable_field
from memoryportal.transfer import item_limits
from memoryportal.transfer.lines import ALIASES, MemoryLine, Note
from memoryportal.transfer.spreadsheets import unescaped

SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER = 20
LONGEST_HEADER = 64 * 1024
LONGEST_COLUMN_NAME = 255
_EVIDENCE = ("conversation_id", "turn", "start", "end")
_COLUMNS = {*MemoryLine.model_fields, *_EVIDENCE, "type", "name", "email", "title", "turns", "source_type", "source_id"}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

csv.field_size_limit(item_limits.MOST_BYTES)  # So that an overlong text is reported as that, by its row.


def csv_rows(lines: Iterator[str]) -> Iterator[tuple[int, Any]]:
    header_line, separator, columns = _find_header(lines)
    if unknown := [printable_field(column) for column in columns if column and column not in _COLUMNS]:
        yield (
            header_line,
            Note(f"These columns are not the data file's, and were left out: {', '.join(unknown)}.", "unknown_columns"),
        )
    row_lines = _RowLines(lines, separator)
    reader = csv.reader(row_lines, delimiter=separator, strict=True, skipinitialspace=True)
    while True:
        number = header_line + reader.line_num + 1
        row_lines.start_row(number)
        try:
            cells = next(reader, None)
        except csv.Error:
            raise Invalid(f'the row at line {number} has a stray quotation mark; double it, as in "".') from None
        if cells is None:
            return
        if any(cell.strip() for cell in cells) and _columns_of(cells) != columns:
            try:
                yield number, _row(columns, cells, number)
            except Invalid as problem:
                yield number, Invalid(problem.detail, code="bad_cells")


class _RowLines(Iterator[str]):
    """Measures a row before it is split. Quotation marks let one run over any number of lines."""

    def __init__(self, lines: Iterator[str], separator: str) -> None:
        self._lines, self._separator = lines, separator
        self.start_row(0)

    def start_row(self, number: int) -> None:
        self._number, self._length, self._cells = number, 0, 1

    def __next__(self) -> str:
        line = next(self._lines)
        self._length += len(line)
        self._cells += line.count(self._separator)
        if self._length > item_limits.MOST_BYTES or self._cells > item_limits.MOST_VALUES:
            raise item_limits.too_large(f"the row at line {self._number}, unless it has a stray quotation mark,")
        return line


def _find_header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """The header is the first line that names a text column, and whichever separator shows that is the file's."""
    for number, line in enumerate(itertools.islice(lines, LINES_ABOVE_HEADER), start=1):
        if len(line) > LONGEST_HEADER:
            continue
        splits = {sign: _columns_of(next(csv.reader([line], delimiter=sign), [])) for sign in SEPARATORS}
        separator = max(splits, key=lambda sign: len(_COLUMNS.intersection(splits[sign])))
        columns = splits[separator]
        if "text" in columns:
            _check_columns(columns)
            return number, separator, columns
    cure = "for a list with one memory a line, add --format chatgpt-list"
    raise Invalid(
        f"it is of an unknown kind: neither JSON nor CSV with a header that has a text column; {cure}.",
        code="unknown_kind",
    )


def _columns_of(cells: list[str]) -> list[str]:
    names = [re.sub(r"[\s.-]+", "_", cell.strip()[:LONGEST_COLUMN_NAME].strip('"').lower()) for cell in cells]
    return [ALIASES.get(name, name) for name in names]


def _check_columns(columns: list[str]) -> None:
    for column in filter(None, columns):
        if column in _COLUMNS and columns.count(column) > 1:
            raise Invalid(f"two columns give {column}; remove one.")
        # Leaving out a misspelt column would lose what the file meant to say.
        if column not in _COLUMNS and (meant := get_close_matches(column, _COLUMNS - set(columns), n=1, cutoff=0.85)):
            raise Invalid(f"the column {printable_field(column)} may mean {meant[0]}; rename or remove it.")


def _row(columns: list[str], cells: list[str], number: int) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for column, cell in itertools.zip_longest(columns, cells, fillvalue=""):
        if cell.strip() and not column:
            raise Invalid(
                "This row has a cell under no heading; put quotation marks round text that holds a separator."
            )
        if cell.strip() and column in _COLUMNS:
            # Our own download keeps a text's spaces, and guards against formulas.
            row[column] = _value(column, unescaped(cell) if "record_id" in columns else cell.strip(), number)
    if evidence := {name: row.pop(name) for name in _EVIDENCE if name in row}:
        if "evidence" in row:
            raise Invalid("evidence: is given twice, here and in conversation_id; keep one.")
        row["evidence"] = evidence
    if source := {name: row.pop(f"source_{name}") for name in ("type", "id") if f"source_{name}" in row}:
        row["source"] = source
    return row


def _value(column: str, cell: str, number: int) -> Any:
    """A cell that does not fit its column is passed on as it is, for the line's own check to name."""
    if column in ("derivation", "scope", "source_type"):
        return cell.lower()
    if column in ("pinned", "is_current"):
        return _TRUTH.get(cell.lower(), cell)
    if column in ("metadata", "data", "evidence", "source", "turns", "assertions"):
        item_limits.require_within_limits(cell, item=f"the {column} cell at line {number}")
        try:
            return from_json(cell, allow_inf_nan=False)
        except ValueError:
            raise Invalid(f"{column}: is not valid JSON.") from None
    return cell
