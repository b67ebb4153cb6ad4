"""Requests to delete conversations and turns. core/deletion_requests.py says what each comes to."""

from collections.abc import Sequence
from dataclasses import dataclass

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.conversations.lookup import cited_turns, possible_id
from memoryportal.conversations.models import Conversation
from memoryportal.core.deletion_options import WITH_MEMORIES
from memoryportal.core.deletion_requests import of_conversation, of_turns
from memoryportal.core.deletion_rules import not_yet_deleted
from memoryportal.deletion.facts import StoredFacts
from memoryportal.deletion.models import Receipt
from memoryportal.deletion.on_request import Request
from memoryportal.deletion.plan import Target
from memoryportal.memories.lookup import sources_of


@dataclass(frozen=True)
class OneConversation(Request):
    conversation_id: str
    with_memories: bool = WITH_MEMORIES

    def target(self, principal: Principal, owner: Person) -> Target | Receipt:
        name = possible_id(self.conversation_id)
        return of_conversation(StoredFacts(principal, owner), name, with_memories=self.with_memories)


@dataclass(frozen=True)
class SomeTurns(Request):
    conversation_id: str
    numbers: Sequence[int]

    def target(self, principal: Principal, owner: Person) -> Target | Receipt:
        return of_turns(StoredFacts(principal, owner), possible_id(self.conversation_id), self.numbers)


def all_conversations(owner: Person) -> set[str]:
    """Those held here, and those that are only cited, unless a receipt covers them already."""
    held = Conversation.objects.of(owner).values_list("external_id", flat=True)
    cited = sources_of(owner).values_list("cited_conversation", flat=True).distinct()
    places = [(name, None) for name in {*held, *cited} if name]
    return {name for name, _ in not_yet_deleted(places, cited_turns(owner, places))}
