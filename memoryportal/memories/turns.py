"""Takes in a conversation's turns. Their arrival can change the origin and the postings of what cites them."""

from datetime import datetime

from memoryportal.accounts.consent import lock_for_writing
from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.conversations.models import Turn
from memoryportal.conversations.storing import store_new_turns
from memoryportal.core.consent import Deed
from memoryportal.core.limits import ConversationId, checked
from memoryportal.core.messages import MOST_MESSAGES, Held, NewMessages, numbered
from memoryportal.core.turns import NewTurn, NewTurns
from memoryportal.memories.origins import note_turns
from memoryportal.memories.search_index import reindex_citing
from memoryportal.metering.attempts import operation
from memoryportal.operations.models import Operation


def add_turns(principal: Principal, conversation_id: str, batch: NewTurns) -> int:
    """Returns how many of the turns were new."""
    checked(ConversationId, conversation_id, name="id")
    with operation(principal, Operation.TURNS):
        return _store(lock_for_writing(principal, Deed.STORE_TURNS), conversation_id, batch.title, batch.turns)


def add_messages(
    principal: Principal, conversation_id: str, batch: NewMessages, *, at: datetime | None = None
) -> tuple[list[NewTurn], int]:
    """Returns the turns that they are, and how many of those were new."""
    checked(ConversationId, conversation_id, name="id")
    with operation(principal, Operation.TURNS):
        person = lock_for_writing(principal, Deed.STORE_TURNS)
        turns = numbered(turns_to_compare(person, conversation_id), batch.messages, at=at)
        return turns, _store(person, conversation_id, batch.title, turns) if turns else 0


def turns_to_compare(person: Person, conversation_id: str) -> list[Held]:
    """What `numbered` needs."""
    latest = _from_one_end(person, conversation_id, "-number")
    first = _from_one_end(person, conversation_id, "number") if len(latest) == MOST_MESSAGES else []
    return sorted({*first, *latest})


def _from_one_end(person: Person, conversation_id: str, order: str) -> list[Held]:
    rows = Turn.objects.of(person).filter(conversation__person=person, conversation__external_id=conversation_id)
    return [Held(*row) for row in rows.order_by(order).values_list("number", "role", "text")[:MOST_MESSAGES]]


def _store(person: Person, conversation_id: str, title: str | None, turns: list[NewTurn]) -> int:
    fresh = store_new_turns(person, conversation_id, title=title, turns=turns)
    note_turns(person, [(conversation_id, new.turn) for new in fresh])
    reindex_citing(person, [conversation_id] * bool(fresh), [new.turn for new in fresh])
    return len(fresh)
