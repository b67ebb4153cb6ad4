"""Requests to delete conversations and turns, and what each comes to."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.conversations.lookup import at_places, named, not_yet_deleted, possible_id
from memoryportal.conversations.models import Conversation, Turn
from memoryportal.core.assertions import TurnPlace
from memoryportal.core.deletion_options import GUARDS
from memoryportal.core.deletion_rules import (
    Citing,
    answer_to_repeat,
    going_with_conversation,
    going_with_turns,
    require_own_conversation,
    require_own_turns,
)
from memoryportal.deletion.models import DeletionKind, Receipt
from memoryportal.deletion.on_request import Request
from memoryportal.deletion.plan import Target
from memoryportal.memories.lookup import citing, sources_of
from memoryportal.memories.models import Version


@dataclass(frozen=True)
class OneConversation(Request):
    conversation_id: str
    with_memories: bool = False

    def target(self, principal: Principal, owner: Person) -> Target | Receipt:
        conversation = named(Conversation.objects.of(owner), self.conversation_id).first()
        versions = _citing(owner, citing(owner, self.conversation_id))
        require_own_conversation(is_known=conversation is not None, citing=versions)
        going = going_with_conversation(versions, with_memories=self.with_memories)
        earlier = Receipt.objects.of(owner).filter(public_id=conversation.receipt_id) if conversation else []
        if receipt := answer_to_repeat([going.records, going.versions], earlier):
            return receipt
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
        turns = turns_not_yet_deleted(owner, places)
        if receipt := answer_to_repeat([turns], receipts_of_turns(owner, places)):
            return receipt
        quoting = sources_of(owner).filter(cited_conversation=name, cited_turn__any=self.numbers)
        going = going_with_turns(_citing(owner, Q(pk__in=quoting.values("version"))))
        return Target(DeletionKind.TURNS, turns=turns, memories_kept=len(going.kept))


def _citing(owner: Person, which: Q) -> list[Citing[int, int]]:
    own = Version.objects.of(owner)
    record_is_typed = Exists(own.filter(record=OuterRef("record"), is_current=True, typed=True))
    rows = own.filter(which).values_list("pk", "record", "is_current", "typed", record_is_typed)
    return [Citing(*row) for row in rows]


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
    """Those held here, and those that are only cited, unless a receipt covers them already."""
    known = dict(Conversation.objects.of(owner).values_list("external_id", "receipt_id"))
    cited = set(sources_of(owner).values_list("cited_conversation", flat=True).distinct())
    return {name for name in cited | known.keys() if name and not known.get(name)}
