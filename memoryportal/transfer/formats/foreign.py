"""What the readers of other products' files share."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from memoryportal.core.errors import Invalid
from memoryportal.core.limits import CONTROL, LABEL_LENGTH, TURN_LENGTH, FailsFast, describe
from memoryportal.transfer.documents import Document
from memoryportal.transfer.formats.markers import without_markers
from memoryportal.transfer.lines import FileMoment, Note, Place
from memoryportal.transfer.rows import Rows, rows_of

Row = Mapping[str, Any]
T = TypeVar("T")


def _none_if_damaged(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        return None


IfWhole = Annotated[T | None, WrapValidator(_none_if_damaged)]  # A part whose damage must not cost the rest.
_A_TIME: TypeAdapter[Any] = TypeAdapter(IfWhole[FileMoment])


class Foreign(FailsFast):
    """Part of another product's file. Unknown keys are ignored."""

    model_config = ConfigDict(coerce_numbers_to_str=True)


F = TypeVar("F", bound=Foreign)


def each(documents: Sequence[Document], shape: type[F], convert: Callable[[Place, F], Iterable[Any]]) -> Rows:
    """Every row, converted to any number of ours. One that does not fit its shape is skipped, and no more."""
    for document in documents:
        for place, row in rows_of(document):
            try:
                results = [row] if isinstance(row, Invalid | Note) else convert(place, shape.model_validate(row))
            except ValidationError as error:
                results = [Invalid(describe(error.errors()))]
            for result in results:
                yield place, result


def if_a_time(value: object) -> datetime | None:
    """One that cannot be read is unknown, and costs nothing else."""
    moment: datetime | None = _A_TIME.validate_python(value or None)
    return moment


def conversation(
    person: str | None, id_: str, title: str | None, turns: Sequence[tuple[str, str, object]]
) -> Iterator[Any]:
    """Each turn is its role, its text and its time."""
    if not turns:
        yield Invalid("This conversation has no message with text.", code="no_text")
        return
    if any(len(text) > TURN_LENGTH for _, text, _ in turns):
        yield Note("A message of more than 200,000 characters was cut to that length.", "message_cut")
    numbered = [
        {"turn": number, "role": role, "text": text[:TURN_LENGTH], "at": if_a_time(at)}
        for number, (role, text, at) in enumerate(turns, start=1)
    ]
    yield {
        "type": "conversation",
        "person": person,
        "id": id_,
        "title": " ".join(CONTROL.sub(" ", without_markers((title or "")[:2_000])).split())[:LABEL_LENGTH] or None,
        "turns": numbered,
    }


def memory(product: str, person: str | None, text: str, **known: Any) -> dict[str, Any]:
    return {
        "person": person,
        "text": without_markers(text),
        "source": {"type": "imported_archive", "id": product},
        **known,
    }
