"""What Mem0's clients send. A field that would change the result is followed, or refused by name."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from memoryportal.core.errors import Refusal
from memoryportal.core.limits import Cue, Input, Label, Metadata, Moment, Text
from memoryportal.core.messages import Messages
from memoryportal.transfer.formats.mem0 import MEM0_LISTS, end_of_life

IDS = ("user_id", "agent_id", "app_id", "run_id")
OURS = MEM0_LISTS

_WITHOUT_EFFECT = {
    *("org_id", "project_id", "org_name", "project_name", "version", "api_version", "source", "async_mode"),
    *("keyword_search", "latest_only", "delete_linked"),
}
_NOT_HERE = {
    *("enable_graph", "custom_categories", "custom_instructions", "agent_custom_instructions", "includes", "excludes"),
    *("structured_data_schema", "immutable", "rerank", "filter_memories", "show_expired", "reference_date", "keywords"),
}


class NotHere(Refusal):
    status = 501
    code = "not_implemented"

    def __init__(self, what: str) -> None:
        super().__init__(f"Memory Portal does not have Mem0's {what}; leave it out.")


class BadRequest(Refusal):
    status = 400
    code = "invalid"


def as_moment(value: Any) -> Any:
    """Mem0 takes Unix seconds, a date, or a time with no offset, which is UTC."""
    try:
        if isinstance(value, int | float) and not isinstance(value, bool):
            return datetime.fromtimestamp(value, UTC)
        moment = datetime.fromisoformat(value)
    except (ValueError, TypeError, OverflowError, OSError):
        raise ValueError("must be a date, a time or Unix seconds") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _without_our_key(metadata: dict[str, Any]) -> dict[str, Any]:
    if OURS in metadata:
        raise BadRequest(f"metadata: the key {OURS} holds a memory's agents, apps and runs; use another.")
    return metadata


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int) and not isinstance(value, bool) else value


def _as_messages(value: Any) -> Any:
    return [{"role": "user", "content": value}] if isinstance(value, str) else value


When = Annotated[Moment, BeforeValidator(as_moment)]
Expiry = Annotated[Moment, BeforeValidator(lambda given: end_of_life(given, as_moment(given)))]
GivenMetadata = Annotated[Metadata, AfterValidator(_without_our_key)]
Id = Annotated[Label, BeforeValidator(_as_text)]


class Fields(Input):
    output_format: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _known_to_mem0(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        for name in sorted(_NOT_HERE & given.keys()):
            if given[name] and given[name] not in ("false", "False"):
                raise NotHere(name)
        return {name: value for name, value in given.items() if name not in _WITHOUT_EFFECT | _NOT_HERE}


class Named(Fields):
    user_id: Id | None = None
    agent_id: Id | None = None
    app_id: Id | None = None
    run_id: Id | None = None
    filters: Metadata | None = None
    metadata: Metadata | None = None


class Addition(Named):
    messages: Annotated[Messages, BeforeValidator(_as_messages)]
    metadata: GivenMetadata | None = None
    infer: bool | None = None
    timestamp: When | None = None
    expiration_date: Expiry | None = None


class Selection(Named):
    categories: list[Label] | None = None
    start_date: str | None = None
    end_date: str | None = None
    fields: list[str] | None = None


class Listing(Selection):
    page: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    page_size: Annotated[int, Field(ge=1, le=1_000)] | None = None


class Search(Selection):
    query: Annotated[Cue, Field(min_length=1)]
    top_k: Annotated[int, Field(ge=1, le=1_000)] | None = None
    limit: Annotated[int, Field(ge=1, le=1_000)] | None = None
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None


class Update(Fields):
    text: Text | None = None
    metadata: GivenMetadata | None = None
    timestamp: When | None = None
    expiration_date: Expiry | None = None


class BatchItem(Update):
    memory_id: str


class Batch(Fields):
    memories: Annotated[list[BatchItem], Field(min_length=1, max_length=1_000)]
