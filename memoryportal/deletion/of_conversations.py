"""Requests to delete conversations and turns, and what each comes to."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.conversations.lookup import at_places, named, no_such_conversation, not_yet_deleted, possible_id
from memoryportal.conversations.models import Conversation, Turn
from memoryportal.core.assertions import TurnPlace
from memoryportal.core.deletion_options import GUARDS
from memoryportal.core.deletion_rules import Citing, going_with_conversation, require_own_turns
from memoryportal.deletion.models import DeletionKind, Receipt
from memoryportal.deletion.on_request import Request, newest_of
from memoryportal.deletion.plan import Target
from memoryportal.memories.lookup import citing, sources_of
from memoryportal.memories.models import Version


@dataclass(frozen=True)
class OneConversation(Request):
    conversation_id: str
    with_memories: bool = False

    def target(self, principal: Principal, owner: Person) -> Target | Receipt:
        conversation = named(Conversation.objects.of(owner), self.conversation_id).first()
        own = Version.objects.of(owner)
        record_is_typed = Exists(own.filter(record=OuterRef("record"), is_current=True, typed=True))
        rows = own.filter(citing(owner, self.conversation_id))
        versions = [Citing(*row) for row in rows.values_list("pk", "record", "is_current", "typed", record_is_typed)]
        if conversation is None and not versions:
            raise no_such_conversation()
        going = going_with_conversation(versions, with_memories=self.with_memories)
        if conversation and conversation.receipt_id and not (going.records or going.versions):
            return Receipt.objects.of(owner).get(public_id=conversation.receipt_id)
        return Target(
            DeletionKind.CONVERSATION,
            conversations=[self.conversation_id],
            records=going.records,
            versions=going.versions,
            guard=GUARDS,
            memories_kept=len(going.kept),
        )


@dataclass(frozen=True)
class SomeTurns(Request):
    conversation_id: str
    numbers: Sequence[int]

    def target(self, principal: Principal, owner: Person) -> Target | Receipt:
        name = possible_id(self.conversation_id)
        places = [(name, number) for number in self.numbers]
        if not (turns := turns_not_yet_deleted(owner, places)):
            return newest_of(receipts_of_turns(owner, places))
        quoting = sources_of(owner).filter(cited_conversation=name, cited_turn__any=self.numbers)
        return Target(
            DeletionKind.TURNS, turns=turns, memories_kept=quoting.values("version__record").distinct().count()
        )


def turns_not_yet_deleted(owner: Person, places: Sequence[TurnPlace]) -> list[TurnPlace]:
    """Each must be a turn of the person's: one that has a row here, or that a memory cites."""
    if not places:
        return []
    names = {name for name, _ in places}
    known = set(at_places(Turn.objects.of(owner), places).values_list("conversation__external_id", "number"))
    sources = sources_of(owner).filter(cited_conversation__any=names, cited_turn__any={number for _, number in places})
    cited = set(sources.values_list("cited_conversation", "cited_turn"))
    require_own_turns(places, known | cited)
    return not_yet_deleted(owner, places)


def receipts_of_turns(owner: Person, places: Sequence[TurnPlace]) -> QuerySet[Receipt]:
    """Those under which they went, alone or with their conversation."""
    alone = at_places(Turn.objects.of(owner), places).values("receipt_id")
    whole = Conversation.objects.of(owner).filter(external_id__any={name for name, _ in places}).values("receipt_id")
    return Receipt.objects.of(owner).filter(Q(public_id__in=alone) | Q(public_id__in=whole))


def all_conversations(owner: Person) -> set[str]:
    """Those held here, and those that are only cited, unless they are deleted already."""
    known = dict(Conversation.objects.of(owner).values_list("external_id", "deleted_at"))
    cited = set(sources_of(owner).values_list("cited_conversation", flat=True).distinct())
    return {name for name in cited | known.keys() if name and not known.get(name)}
