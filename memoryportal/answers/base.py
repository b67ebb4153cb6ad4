from datetime import UTC, datetime
from typing import Annotated, Any

from django.http import HttpResponse
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, WithJsonSchema


def utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC).isoformat()[:19]}Z"


Time = Annotated[
    datetime,
    PlainSerializer(utc),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


def when_known() -> Any:
    """A field that is left out, not null, when it has no value."""
    return Field(None, exclude_if=lambda value: value is None)


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    def response(self, status: int = 200, content_type: str = "application/json") -> HttpResponse:
        return HttpResponse(self.model_dump_json(), status=status, content_type=content_type)
