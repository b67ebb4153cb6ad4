"""The functions of release 0.1.0's `deletion.delete`, with their defaults, each as the request that it now is."""

from collections.abc import Collection

from memoryportal.accounts.principal import Principal
from memoryportal.core.deletion_options import GUARDS, NAMESPACE_GUARDS, WITH_CITED_TURNS, WITH_MEMORIES
from memoryportal.deletion.of_conversations import OneConversation
from memoryportal.deletion.of_records import Matching, Namespace, OneRecord, Selection
from memoryportal.deletion.on_request import delete
from memoryportal.deletion.receipts import ReceiptView
from memoryportal.memories.filters import RecordFilter
from memoryportal.transfer.everything import Everything


def delete_record(
    principal: Principal,
    version_id: str,
    *,
    block_relearning: bool = GUARDS,
    with_cited_turns: bool = WITH_CITED_TURNS,
    only_this_version: bool = False,
) -> ReceiptView:
    return delete(principal, OneRecord(version_id, block_relearning, only_this_version, with_cited_turns))


def delete_selection(principal: Principal, ids: Collection[str], *, block_relearning: bool = GUARDS) -> ReceiptView:
    return delete(principal, Selection(list(ids), block_relearning))


def delete_matching(principal: Principal, matching: RecordFilter, *, seal: str, block_relearning: bool) -> ReceiptView:
    return delete(principal, Matching(matching, block_relearning), seal=seal)


def delete_namespace(principal: Principal, namespace: str, *, block_relearning: bool = NAMESPACE_GUARDS) -> ReceiptView:
    return delete(principal, Namespace(namespace, block_relearning))


def delete_everything(
    principal: Principal, *, with_conversations: bool = False, block_relearning: bool = GUARDS
) -> ReceiptView:
    return delete(principal, Everything(with_conversations, block_relearning))


def delete_conversation(
    principal: Principal, conversation_id: str, *, with_memories: bool = WITH_MEMORIES
) -> ReceiptView:
    return delete(principal, OneConversation(conversation_id, with_memories))
