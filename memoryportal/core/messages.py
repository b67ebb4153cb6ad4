"""Messages as OpenAI's API has them, and which turns of a conversation they are. It does no I/O."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from memoryportal.core.limits import FailsFast, Input, Label, TurnText, checked
from memoryportal.core.turns import NewTurn

MOST_MESSAGES = 1_000
_AS_TURNS = {"user": "user", "assistant": "assistant", "tool": "tool", "function": "tool"}


class Part(FailsFast):
    text: TurnText | None = None


class Message(FailsFast):
    """Other fields are ignored, and so are parts that are not text."""

    role: Literal["user", "assistant", "tool", "function", "system", "developer"]
    content: TurnText | list[Part] | None = None
    name: Label | None = None

    @property
    def text(self) -> str:
        parts = self.content if isinstance(self.content, list) else [Part(text=self.content)]
        return "\n".join(part.text for part in parts if part.text)


Messages = Annotated[list[Message], Field(min_length=1, max_length=MOST_MESSAGES)]


class NewMessages(Input):
    title: Label | None = None
    messages: Messages = Field(description="The whole history, or only what is new. System prompts are not kept.")


class Held(NamedTuple):
    turn: int
    role: str | None
    text: str | None  # None once it has been deleted or has expired.


def numbered(held: Sequence[Held], messages: Sequence[Message], *, at: datetime | None = None) -> list[NewTurn]:
    """Messages that repeat the conversation get their numbers again.

    `held` are its turns in order. Only the `MOST_MESSAGES` at each end count, so a store need fetch no others.
    """
    ends, spoken = [*held[:MOST_MESSAGES], *held[MOST_MESSAGES:][-MOST_MESSAGES:]], spoken_in(messages)
    again = [each.turn for each in ends[_start_of_overlap(ends, spoken) :]][: len(spoken)]
    again = max(again, _along_a_branch(ends, spoken), key=len)
    first_new = ends[-1].turn + 1 if ends else 1
    numbers = [*again, *range(first_new, first_new + len(spoken) - len(again))]
    fields = (
        {"turn": number, "role": _AS_TURNS[each.role], "text": each.text, "speaker": each.name, "at": at}
        for number, each in zip(numbers, spoken, strict=True)
    )
    return [checked(NewTurn, each, name="messages") for each in fields]


class Overlap(NamedTuple):
    repeats: bool  # The messages begin with turns that are held,
    from_the_start: bool  # perhaps with the first.
    adds: bool


def overlap_of(held: Sequence[Held], messages: Sequence[Message]) -> Overlap:
    numbers, known = [each.turn for each in numbered(held, messages)], [each.turn for each in held]
    repeats = bool(numbers) and numbers[0] in known
    return Overlap(repeats, repeats and numbers[0] == known[0], adds=not set(numbers).issubset(known))


def spoken_in(messages: Sequence[Message]) -> list[Message]:
    return [message for message in messages if message.role in _AS_TURNS and message.text.strip()]


def _start_of_overlap(ends: Sequence[Held], spoken: Sequence[Message]) -> int:
    """The messages may run to the end of what is held and beyond it, or be a late repeat of its beginning.

    A removed turn fits any message of its role, so that a history cannot bring its words back. Removed turns alone
    fit only a history that has them all and more: otherwise a new message could be taken for one, and lost.
    """
    given = [(_AS_TURNS[message.role], message.text) for message in spoken]
    for start in [0, *range(max(len(ends) - len(given), 1), len(ends))] if ends and given else []:
        pairs = list(zip(ends[start:], given, strict=False))
        if all(held.role in (role, None) and held.text in (text, None) for held, (role, text) in pairs):
            is_a_history = start == 0 and len(given) > len(ends)
            if is_a_history or any(held.text is not None for held, _ in pairs):
                return start
    return len(ends)


def _along_a_branch(ends: Sequence[Held], spoken: Sequence[Message]) -> list[int]:
    """A history in which a reply was regenerated, or a message edited, keeps the turns that it has in common.

    It must open as the conversation does, with a message and a reply. It passes over the turns of other branches.
    """
    numbers: list[int] = []
    rest = list(ends) if len(spoken) > 1 and spoken[0].role != spoken[1].role else []
    for message in spoken:
        alike = [held for held in (rest if numbers else rest[:1]) if held.role in (_AS_TURNS[message.role], None)]
        same = next((held for held in alike if held.text == message.text), None)
        removed = next((held for held in alike if held.text is None), None)
        fits = same or (removed if message is not spoken[-1] else None)
        if fits is None:
            break
        numbers.append(fits.turn)
        rest = rest[rest.index(fits) + 1 :]
    has_words_in_common = any(held.text is not None and held.turn in numbers for held in ends)
    return numbers if has_words_in_common else []
