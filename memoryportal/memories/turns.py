"""Takes in a conversation's turns. Their arrival can change the origin and the postings of what cites them."""

from memoryportal.accounts.consent import lock_for_writing
from memoryportal.accounts.principal import Principal
from memoryportal.conversations.storing import store_turns
from memoryportal.core.assertions import are_own_words
from memoryportal.core.limits import ConversationId, checked
from memoryportal.core.turns import NewTurns
from memoryportal.memories.origins import note_own_turns
from memoryportal.memories.search_index import reindex_citing
from memoryportal.metering.attempts import operation
from memoryportal.operations.models import Operation


def add_turns(principal: Principal, conversation_id: str, batch: NewTurns) -> int:
    """Returns how many of the turns were new."""
    checked(ConversationId, conversation_id, name="id")
    with operation(principal, Operation.TURNS):
        person = lock_for_writing(principal)
        fresh = store_turns(person, conversation_id, title=batch.title, turns=batch.turns)
        note_own_turns(person, [(conversation_id, new.turn) for new in fresh if are_own_words(new.role, new.reported)])
        reindex_citing(person, [conversation_id] * bool(fresh), [new.turn for new in fresh])
        return len(fresh)
