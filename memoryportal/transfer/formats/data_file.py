"""Our own data file, and our own export, whose rows are the same."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from memoryportal.transfer.documents import Document
from memoryportal.transfer.formats.foreign import Row
from memoryportal.transfer.rows import Rows, rows_of


def kind_of(row: Row) -> str | None:
    return "rows" if row.keys() & {"person", "text", "memory", "turns"} else None


def read(documents: Mapping[str, Sequence[Document]]) -> Rows:
    for document in documents["rows"]:
        yield from rows_of(replace(document, is_foreign=False))
