from typing import Any, Literal

from django.http import StreamingHttpResponse
from ninja import Query

from memoryportal.answers.base import Answer
from memoryportal.answers.events import OperationEvent
from memoryportal.answers.receipts import Receipt
from memoryportal.api.routing import ApiRequest, StrictRouter
from memoryportal.core.limits import Input
from memoryportal.transfer.export.as_csv import csv_export_response
from memoryportal.transfer.export.as_json import export_response

router = StrictRouter(tags=["Memories"])

_OR_CSV = {"responses": {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}}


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
    access_log: list[dict[str, Any]]


@router.get("/export", response=ExportDocument, summary="Export one's own data", openapi_extra=_OR_CSV)
def export(request: ApiRequest, query: Query[ExportQuery]) -> StreamingHttpResponse:
    """Under impersonation it holds only the cited turns. As CSV it holds the records alone."""
    return csv_export_response(request.auth) if query.format == "csv" else export_response(request.auth)
