"""The export as one streamed JSON document. The pages' downloads are this same response."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal

from django.http import StreamingHttpResponse
from ninja import Query
from pydantic import BaseModel

from memoryportal.accounts.principal import Principal
from memoryportal.api.answers import Answer, OperationEvent, Receipt, utc
from memoryportal.api.routing import ApiRequest, StrictRouter
from memoryportal.limits import Input
from memoryportal.spreadsheets import csv_response
from memoryportal.transfer.export import Export
from memoryportal.transfer.rows import EXPORT_VERSION

router = StrictRouter(tags=["Memories"])

COVERS = "This store only. It is not a full legal data-access response."
_OR_CSV = {"responses": {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}}
CHUNK = 64 * 1024
CSV_COLUMNS = (
    *(
        "text",
        "derivation",
        "is_current",
        "written_at",
        "written_by",
        "use_count",
        "last_used_at",
        "scope",
        "namespace",
    ),
    *("conversation_id", "turn", "start", "end", "evidence", "source_type", "source_id", "confirmed_at", "pinned"),
    *("event_time", "expires_at", "key", "external_id", "metadata", "data", "id", "record_id", "supersedes", "person"),
)


class ExportQuery(Input):
    format: Literal["json", "csv"] = "json"


class ExportDocument(Answer):
    format: Literal["memoryportal"]
    version: Literal[1]
    covers: str
    person: dict[str, Any]
    records: list[dict[str, Any]]
    supersessions: list[dict[str, Any]]
    conversations: list[dict[str, Any]]
    deleted_conversations: list[dict[str, Any]]
    consent_history: list[dict[str, Any]]
    operations: list[OperationEvent]
    receipts: list[Receipt]


@router.get("/export", response=ExportDocument, summary="Export one's own data", openapi_extra=_OR_CSV)
def export(request: ApiRequest, query: Query[ExportQuery]) -> StreamingHttpResponse:
    """Under impersonation it holds only the cited turns. As CSV it holds the records alone."""
    return csv_export_response(request.auth) if query.format == "csv" else export_response(request.auth)


def csv_export_response(principal: Principal) -> StreamingHttpResponse:
    return csv_response("memories", CSV_COLUMNS, map(_as_row, Export(principal).records()))


def _as_row(line: dict[str, Any]) -> list[object]:
    cells = {**line, **{f"source_{name}": value for name, value in (line["source"] or {}).items()}}
    if len(line["evidence"]) < 2:
        cells |= {"evidence": None, **next(iter(line["evidence"]), {})}
    cells["metadata"] = cells["metadata"] or None
    for name in ("evidence", "metadata", "data"):
        cells[name] = None if cells[name] is None else json.dumps(cells[name], ensure_ascii=False)
    return [utc(cell) if isinstance(cell, datetime) else cell for cell in map(cells.get, CSV_COLUMNS)]


def export_response(principal: Principal) -> StreamingHttpResponse:
    data, person = Export(principal), principal.person
    document = {
        "format": "memoryportal",
        "version": EXPORT_VERSION,
        "covers": COVERS,
        "person": {
            "id": person.public_id,
            "subject": person.subject,
            "name": person.name or None,
            "email": person.email or None,
        },
        "records": data.records(),
        "supersessions": data.supersessions(),
        "conversations": data.conversations(),
        "deleted_conversations": data.deleted_conversations(),
        "consent_history": data.consent_history(),
        "operations": map(OperationEvent.model_validate, data.operations()),
        "receipts": map(Receipt.model_validate, data.receipts()),
    }
    attachment = {"Content-Disposition": 'attachment; filename="memories.json"'}
    return StreamingHttpResponse(_in_chunks(_pieces(document)), content_type="application/json", headers=attachment)


def _pieces(value: Any) -> Iterator[str]:
    """JSON in which an iterator is an array that is never held whole."""
    if isinstance(value, Iterator):
        yield "["
        for position, item in enumerate(value):
            yield ",\n" if position else "\n"
            yield from _pieces(item)
        yield "]"
    elif isinstance(value, dict) and any(isinstance(item, Iterator) for item in value.values()):
        for position, (name, item) in enumerate(value.items()):
            yield f"{', ' if position else '{'}{json.dumps(name)}: "
            yield from _pieces(item)
        yield "}"
    elif isinstance(value, BaseModel):
        yield value.model_dump_json()
    else:
        yield json.dumps(value, ensure_ascii=False, default=utc)


def _in_chunks(pieces: Iterator[str]) -> Iterator[str]:
    chunk, size = [], 0
    for piece in pieces:
        chunk.append(piece)
        size += len(piece)
        if size >= CHUNK:
            yield "".join(chunk)
            chunk, size = [], 0
    yield "".join(chunk)
