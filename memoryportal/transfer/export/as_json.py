"""The whole export, as one streamed JSON document."""

import json
from collections.abc import Iterator
from typing import Any

from django.http import StreamingHttpResponse
from pydantic import BaseModel

from memoryportal.accounts.principal import Principal
from memoryportal.answers.base import utc
from memoryportal.answers.events import OperationEvent
from memoryportal.answers.receipts import Receipt
from memoryportal.transfer.export.contents import Export
from memoryportal.transfer.rows import EXPORT_VERSION

COVERS = "This store only. It is not a full legal data-access response."
CHUNK = 64 * 1024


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
        "access_log": data.access_log(),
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
