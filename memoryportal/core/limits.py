"""The shapes and limits of input, as types. The API, the pages, the command line and the importer all use these."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import cache
from itertools import islice
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic_core import CoreSchema

from memoryportal.core.errors import Invalid
from memoryportal.core.wording import is_blank

TEXT_LENGTH = 8_000
TURN_LENGTH = 200_000
LABEL_LENGTH = 255
LARGEST_INTEGER = 2**31 - 1
JSON_DEPTH = 8
COMPLAINTS_SHOWN = 5
REPORTS_PREFIX = "reported:"  # A conversation with such an id is no chat in any product, so has no link to one.

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
CONTROL = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")
_CONVERSATION_ID = re.compile(r"(?!\.+$)[A-Za-z0-9._:-]{1,128}")
_FIELD_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,39}")
_ONE_SITE_PATH = re.compile(r"/(?![/\\])[^\s\\]*")

T = TypeVar("T")


def _fail_fast(schema: Any) -> None:
    """Pydantic has this setting only for one field at a time, where the next field to be added would lack it."""
    if schema["type"] in ("list", "dict"):
        schema["fail_fast"] = True
    inner = [schema[part] for part in ("schema", "items_schema", "values_schema") if part in schema]
    for each in [*inner, *schema.get("fields", {}).values()]:
        _fail_fast(each)


class FailsFast(BaseModel):
    """Its lists and mappings stop at their first bad item, since a complaint costs far more than the item did."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type[BaseModel], handler: GetCoreSchemaHandler, /) -> CoreSchema:
        schema = handler(source)
        _fail_fast(handler.resolve_ref_schema(schema))
        return schema


class Input(FailsFast):
    """A misspelt field is refused, because ignoring it would silently do something else than was asked."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _with_few_unknown_fields(cls, given: object) -> object:
        """Those that are kept are enough to have it refused."""
        if not isinstance(given, dict) or len(given) <= len(cls.__pydantic_fields__) + COMPLAINTS_SHOWN:
            return given
        known = {field.alias or name for name, field in cls.model_fields.items()}
        unknown = islice((name for name in given if name not in known), COMPLAINTS_SHOWN)
        return {name: given[name] for name in [*(known & given.keys()), *unknown]}


def is_conversation_id(candidate: str) -> bool:
    return _CONVERSATION_ID.fullmatch(candidate) is not None


def is_local_path(candidate: str) -> bool:
    return _ONE_SITE_PATH.fullmatch(candidate) is not None and not CONTROL.search(candidate)


def _storable(value: str) -> str:
    if _UNSTORABLE.search(value):
        raise ValueError("must not hold a NUL or a lone surrogate")
    return value


def _not_blank(value: str) -> str:
    if is_blank(value):
        raise ValueError("must not be blank")
    return value


def _no_controls(value: str) -> str:
    if CONTROL.search(value):
        raise ValueError("must not hold control characters")
    return value


def _conversation_id(value: str) -> str:
    if not is_conversation_id(value):
        raise ValueError("must be 1 to 128 letters, digits or . _ : - and not only dots")
    return value


def _local_path(value: str) -> str:
    if not is_local_path(value):
        raise ValueError("must be a path on this site, such as /receipts")
    return value


def _web_address(value: str) -> str:
    parts = urlsplit(value)
    if parts.scheme not in ("http", "https") or not parts.hostname or not value.isprintable() or " " in value:
        raise ValueError("must be an http or https address")
    return value


def _moment(value: object) -> datetime:
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        moment = None
    if moment is None or moment.tzinfo is None:
        raise ValueError("must be a time with its offset, such as 2026-01-22T14:06:11Z")
    if not 1900 <= moment.year < 9999:
        raise ValueError("must lie between the years 1900 and 9998")
    return moment.astimezone(UTC)


def _check_nested(value: object, levels_left: int) -> None:
    if isinstance(value, str):
        _storable(value)
    elif isinstance(value, dict | list):
        if not levels_left:
            raise ValueError(f"must be nested at most {JSON_DEPTH} levels deep")
        for child in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_nested(child, levels_left - 1)


def _json_within(kilobytes: int) -> AfterValidator:
    def check(value: T) -> T:
        _check_nested(value, JSON_DEPTH)
        try:
            encoded = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
        except ValueError:
            raise ValueError("must hold only finite numbers") from None
        if len(encoded) > kilobytes * 1024:
            raise ValueError(f"must be at most {kilobytes} KB as JSON")
        return value

    return AfterValidator(check)


Cue = Annotated[str, Field(max_length=TEXT_LENGTH), AfterValidator(_storable)]
StoredText = Annotated[str, Field(min_length=1, max_length=TEXT_LENGTH), AfterValidator(_storable)]
Text = Annotated[StoredText, AfterValidator(_not_blank)]
Explanation = Annotated[str, Field(max_length=1_000), AfterValidator(_storable), AfterValidator(_not_blank)]
TurnText = Annotated[str, Field(max_length=TURN_LENGTH), AfterValidator(_storable)]
Search = Annotated[str, Field(max_length=255), AfterValidator(_storable)]
Label = Annotated[str, Field(min_length=1, max_length=LABEL_LENGTH), AfterValidator(_no_controls)]
Email = Annotated[str, Field(max_length=255, pattern=r"^[^@\s]+@[^@\s]+$"), AfterValidator(_no_controls)]
ConversationId = Annotated[str, AfterValidator(_conversation_id)]
LocalPath = Annotated[str, Field(max_length=2_000), AfterValidator(_local_path)]
WebAddress = Annotated[str, Field(max_length=2_000), AfterValidator(_web_address)]
Count = Annotated[int, Field(strict=True, ge=0, le=LARGEST_INTEGER)]
SourceType = Literal[
    "direct_user_input", "imported_archive", "external_application", "model_inference", "sensor_or_device_input"
]
PageSize = Annotated[int, Field(ge=1, le=200)]
Moment = Annotated[datetime, BeforeValidator(_moment)]
Metadata = Annotated[dict[str, Any], _json_within(16)]
Data = Annotated[Any, _json_within(64)]
Ids = Annotated[list[Label], Field(min_length=1, max_length=1_000)]


_adapter = cache(TypeAdapter)  # Making one takes a hundred times as long as using it.


def checked(shape: Any, value: object, *, name: str = "") -> Any:
    """`value` as `shape`, or a refusal that names the field."""
    try:
        return _adapter(shape).validate_python(value)
    except ValidationError as error:
        raise Invalid(describe(error.errors(), within=name)) from None


def checked_ticket(ticket: str | None) -> str | None:
    """An empty one is none, since a form sends its empty fields too."""
    valid: str | None = checked(Label | None, ticket or None, name="ticket")
    return valid


def describe(errors: Iterable[Mapping[str, Any]], *, within: str = "") -> str:
    """Pydantic's complaints as one sentence that names the first few fields and none of their values."""
    complaints = dict.fromkeys(_complaint(error, within) for error in islice(errors, COMPLAINTS_SHOWN))
    return "; ".join(complaints) + "."


def printable_field(name: object) -> str:
    """An unknown field's name is the sender's text, so it is repeated only when it looks like a name."""
    return str(name) if isinstance(name, int) or _FIELD_NAME.fullmatch(str(name)) else "(a field)"


def _complaint(error: Mapping[str, Any], within: str) -> str:
    field = ".".join(filter(None, [within, *map(printable_field, error["loc"])]))
    message = {
        "extra_forbidden": "is not a known field, so leave it out",
        "missing": "is required",
        "model_type": "must be a JSON object",
        "string_unicode": "must not hold a NUL or a lone surrogate",
    }.get(error["type"], error["msg"].removeprefix("Value error, ").removesuffix("."))
    return f"{field}: {message}" if field else message
