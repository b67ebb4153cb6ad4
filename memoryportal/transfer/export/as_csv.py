"""The records alone, for a spreadsheet."""

import json
from datetime import datetime
from typing import Any

from django.http import StreamingHttpResponse

from memoryportal.accounts.principal import Principal
from memoryportal.answers.base import utc
from memoryportal.transfer.export.contents import Export
from memoryportal.transfer.spreadsheets import csv_response

CSV_COLUMNS = (
    *("text", "derivation", "is_current", "written_at", "written_by", "use_count", "last_used_at", "scope"),
    *("namespace", "conversation_id", "turn", "start", "end", "evidence", "source_type", "source_id", "confirmed_at"),
    *("pinned", "event_time", "expires_at", "key", "external_id", "metadata", "data", "id", "record_id", "supersedes"),
    *("person", "assertions"),
)


def csv_export_response(principal: Principal) -> StreamingHttpResponse:
    return csv_response("memories", CSV_COLUMNS, map(_as_row, Export(principal).records()))


def _as_row(line: dict[str, Any]) -> list[object]:
    cells = {**line, **{f"source_{name}": value for name, value in (line["source"] or {}).items()}}
    if len(line["evidence"]) < 2:
        cells |= {"evidence": None, **next(iter(line["evidence"]), {})}
    cells["metadata"] = cells["metadata"] or None
    for name in ("evidence", "metadata", "data", "assertions"):
        cells[name] = None if cells[name] is None else json.dumps(cells[name], ensure_ascii=False, default=utc)
    return [utc(cell) if isinstance(cell, datetime) else cell for cell in map(cells.get, CSV_COLUMNS)]
