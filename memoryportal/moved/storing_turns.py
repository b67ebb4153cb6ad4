"""Two functions of release 0.1.0's `conversations.write`, with the arguments and results that they had."""

from collections.abc import Sequence

from memoryportal.accounts.models import Person
from memoryportal.conversations.storing import store_new_turns
from memoryportal.core.turns import NewTurn


def store_turns(
    person: Person, conversation_id: str, *, title: str | None, turns: list[NewTurn], import_id: str | None = None
) -> int:
    return len(store_new_turns(person, conversation_id, title=title, turns=turns, import_id=import_id))


def start_conversations(
    person: Person, new: Sequence[tuple[str, str | None, Sequence[NewTurn]]], *, import_id: str
) -> None:
    for name, title, turns in new:
        store_turns(person, name, title=title, turns=list(turns), import_id=import_id)
