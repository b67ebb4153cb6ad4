"""What an application may ask of a deletion, and what it gets if it does not say."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, model_validator

from memoryportal.core.assertions import TurnPlace
from memoryportal.core.limits import ConversationId, Count, Ids, Input, Label

KeepOrDelete = Literal["keep", "delete"]

GUARDS = True  # Whether a deletion that does not say stops its records from being learned again.
NAMESPACE_GUARDS = False  # Clearing a namespace is usually a reset.
UNDOING_GUARDS = False  # The same file can be imported again. Nobody can ask otherwise.
WITH_MEMORIES = False  # Whether a conversation's deletion takes them, if it does not say.
WITH_CITED_TURNS = False  # And a record's.


class TurnRef(Input):
    conversation_id: ConversationId
    turn: Count


class TurnsDeletion(Input):
    turns: Annotated[list[Count], Field(min_length=1, max_length=1_000)]


class RecordDeletion(Input):
    relearn: Literal["block", "allow"] = "block" if GUARDS else "allow"
    evidence: KeepOrDelete = "delete" if WITH_CITED_TURNS else "keep"
    only_this_version: StrictBool = False
    turns: Annotated[list[TurnRef], Field(max_length=1_000, description="They go under the same receipt.")] = []

    @property
    def guards(self) -> bool:
        return self.relearn == "block"

    @property
    def places(self) -> list[TurnPlace]:
        return [(each.conversation_id, each.turn) for each in self.turns]


class BulkDeletion(Input):
    ids: Ids | None = None
    namespace: Label | None = None
    import_id: Label | None = None
    all: StrictBool = False
    conversations: KeepOrDelete | None = None
    relearn: Literal["block", "allow"] | None = None

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if sum(map(bool, (self.ids, self.namespace, self.import_id, self.all))) != 1:
            raise ValueError("give exactly one of ids, namespace, import_id and all: true")
        if self.conversations and not self.all:
            raise ValueError("conversations goes only with all: true")
        if self.import_id and self.guards not in (None, UNDOING_GUARDS):
            raise ValueError("relearn: undoing an import guards nothing, so leave it out")
        return self

    @property
    def guards(self) -> bool | None:
        return None if self.relearn is None else self.relearn == "block"


class ConversationDeletion(Input):
    memories: KeepOrDelete = "delete" if WITH_MEMORIES else "keep"

    @property
    def with_memories(self) -> bool:
        return self.memories == "delete"
