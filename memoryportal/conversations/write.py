"""Stores turns. Sending a turn again changes nothing, and what was removed stays removed."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal

from django.utils import timezone
from pydantic import Field, StrictBool

from memoryportal.accounts.consent import lock_for_writing
from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.conversations.models import Conversation, Turn
from memoryportal.core.errors import Conflict, Gone
from memoryportal.core.limits import ConversationId, Count, Input, Label, Moment, TurnText, checked
from memoryportal.db.bulk import insert_all
from memoryportal.metering.attempts import operation
from memoryportal.operations.models import Operation


class NewTurn(Input):
    turn: Count
    role: Literal["user", "assistant", "tool", "other"]
    text: TurnText
    at: Moment | None = None
    speaker: Label | None = None
    reported: StrictBool = Field(False, description="The assistant says that the person said this.")


class NewTurns(Input):
    title: Label | None = None
    turns: Annotated[list[NewTurn], Field(min_length=1, max_length=1_000)]


def add_turns(principal: Principal, conversation_id: str, batch: NewTurns) -> int:
    """Returns how many of the turns were new."""
    checked(ConversationId, conversation_id, name="id")
    with operation(principal, Operation.TURNS):
        return store_turns(lock_for_writing(principal), conversation_id, title=batch.title, turns=batch.turns)


def store_turns(
    person: Person, conversation_id: str, *, title: str | None, turns: list[NewTurn], import_id: str | None = None
) -> int:
    """The caller holds the person's lock. A refusal comes before any change."""
    now = timezone.now()
    owner = {"organisation_id": person.organisation_id, "person": person}
    conversation = Conversation.objects.of(person).filter(external_id=conversation_id).first()
    if conversation and conversation.deleted_at:
        raise Gone("This conversation was deleted and stays deleted; use a new id.", code="conversation_deleted")
    fresh = _not_yet_stored(conversation, turns)

    if conversation is None:
        conversation = Conversation(**owner, external_id=conversation_id, import_id=import_id)
    if title and not conversation.title_cleared:
        conversation.title = title
    times = [turn.at or now for turn in fresh]
    conversation.last_turn_at = max([conversation.last_turn_at, *times] if conversation.pk else times)
    conversation.save()
    insert_all(_rows(conversation, fresh, now, import_id))
    return len(fresh)


def start_conversations(
    person: Person, new: Sequence[tuple[str, str | None, Sequence[NewTurn]]], *, import_id: str
) -> None:
    """For many that are known not to exist, each as its id, title and turns. The caller holds the person's lock."""
    now = timezone.now()
    owner = {"organisation_id": person.organisation_id, "person_id": person.pk, "import_id": import_id}
    conversations = [
        Conversation(**owner, external_id=name, title=title, last_turn_at=max(turn.at or now for turn in turns))
        for name, title, turns in new
    ]
    insert_all(conversations)
    rows = []
    for conversation, (*_, turns) in zip(conversations, new, strict=True):
        rows += _rows(conversation, _not_yet_stored(None, turns), now, import_id)
    insert_all(rows)


def _rows(conversation: Conversation, turns: Sequence[NewTurn], now: datetime, import_id: str | None) -> list[Turn]:
    shared = {
        "organisation_id": conversation.organisation_id,
        "person_id": conversation.person_id,
        "conversation_id": conversation.pk,
    }
    return [
        Turn(**shared, **turn.model_dump(exclude={"turn"}), number=turn.turn, received_at=now, import_id=import_id)
        for turn in turns
    ]


def _not_yet_stored(conversation: Conversation | None, turns: Sequence[NewTurn]) -> list[NewTurn]:
    texts: dict[int, str | None] = {}
    if conversation:
        texts = dict(conversation.turns.filter(number__any=[turn.turn for turn in turns]).values_list("number", "text"))
    fresh = []
    for turn in turns:
        if turn.turn not in texts:
            texts[turn.turn] = turn.text
            fresh.append(turn)
        elif texts[turn.turn] not in (None, turn.text):
            detail = f"turns: turn {turn.turn} already has other text; send an edited turn under a new number."
            raise Conflict(detail, code="turn_conflict")
    return fresh
