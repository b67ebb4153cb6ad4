"""What a deletion would take, for the page that asks first. It shows counts and no content."""

from dataclasses import dataclass

from memoryportal.accounts.principal import Principal
from memoryportal.conversations.lookup import named, no_such_conversation
from memoryportal.conversations.models import Conversation, Turn, TurnState
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.lookup import citing
from memoryportal.memories.models import Scope, Version
from memoryportal.signing.fingerprints import fingerprint


@dataclass(frozen=True)
class Matches:
    records: list[int]
    shared: int
    seal: str  # Changes when the matches do, so that nothing goes that was not counted.


@dataclass(frozen=True)
class ConversationPreview:
    turns: int
    memories: int
    memories_that_moved_on: int


def find_matches(principal: Principal, matching: RecordFilter) -> Matches:
    rows = list(matching.own(principal).order_by("record").values_list("record", "public_id", "scope"))
    seal = fingerprint("matches", *(version_id for _, version_id, _ in rows)).hex()
    return Matches([record for record, *_ in rows], sum(scope == Scope.ORG for *_, scope in rows), seal)


def count_conversations(principal: Principal) -> int:
    held = Turn.objects.owned_by(principal).filter(conversation__person=principal.person, state=TurnState.AVAILABLE)
    return held.values("conversation").distinct().count()


def preview_conversation(principal: Principal, conversation_id: str) -> ConversationPreview:
    conversation = named(Conversation.objects.owned_by(principal), conversation_id).filter(deleted_at=None).first()
    if conversation is None:
        raise no_such_conversation()
    drawn = set(Version.objects.owned_by(principal).filter(citing(conversation_id)).values_list("record", "is_current"))
    memories = len({record for record, _ in drawn})
    return ConversationPreview(
        turns=conversation.turns.filter(state=TurnState.AVAILABLE).count(),
        memories=memories,
        memories_that_moved_on=memories - sum(is_current for _, is_current in drawn),
    )
