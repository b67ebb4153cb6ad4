"""Release 0.1.0's previews of a deletion, each read from the plan that a page now shows."""

from dataclasses import dataclass

from memoryportal.accounts.principal import Ability, Principal
from memoryportal.conversations.lookup import held_turns
from memoryportal.deletion.of_conversations import OneConversation
from memoryportal.deletion.of_records import Matching
from memoryportal.deletion.on_request import plan_deletion
from memoryportal.memories.filters import RecordFilter
from memoryportal.transfer.undoing import OneImport


@dataclass(frozen=True)
class Matches:
    records: list[int]
    shared: int
    seal: str


@dataclass(frozen=True)
class ConversationPreview:
    turns: int
    memories: int
    memories_that_moved_on: int


@dataclass(frozen=True)
class Imported:
    memories: int
    changed_since: int
    conversations: int


def find_matches(principal: Principal, matching: RecordFilter) -> Matches:
    plan = plan_deletion(principal, Matching(matching))
    return Matches(sorted(plan.target.records), plan.shared, plan.seal)


def count_conversations(principal: Principal) -> int:
    principal.require(Ability.READ)
    return held_turns(principal.person).values("conversation").distinct().count()


def preview_conversation(principal: Principal, conversation_id: str) -> ConversationPreview:
    plan = plan_deletion(principal, OneConversation(conversation_id, with_memories=True))
    moved_on = len({version.record_key for version in plan.alone})
    return ConversationPreview(len(plan.held_turns), len(plan.records) + moved_on, moved_on)


def preview_undo(principal: Principal, import_id: str) -> Imported:
    plan = plan_deletion(principal, OneImport(import_id))
    return Imported(len(plan.records), len({version.record_key for version in plan.alone}), plan.conversations_held)
