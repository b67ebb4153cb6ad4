"""Stores turns. Sending a turn again changes nothing, and what was removed stays removed."""

from collections.abc import Sequence
from datetime import datetime

from django.utils import timezone

from memoryportal.accounts.models import Person
from memoryportal.conversations.models import Conversation, Turn, TurnState
from memoryportal.core.turns import NewTurn, not_yet_stored, require_open
from memoryportal.db.bulk import insert_all


def store_turns(
    person: Person, conversation_id: str, *, title: str | None, turns: list[NewTurn], import_id: str | None = None
) -> list[NewTurn]:
    """Returns those that were new. The caller holds the person's lock. A refusal comes before any change."""
    now = timezone.now()
    owner = {"organisation_id": person.organisation_id, "person": person}
    conversation = Conversation.objects.of(person).filter(external_id=conversation_id).first()
    fresh = _not_yet_here(conversation, turns)

    if conversation is None:
        conversation = Conversation(**owner, external_id=conversation_id, import_id=import_id)
    if title and _takes_a_title(conversation, gains_a_turn=bool(fresh), is_imported=bool(import_id)):
        conversation.title = title
    times = [turn.at or now for turn in fresh]
    conversation.last_turn_at = max([conversation.last_turn_at, *times] if conversation.pk else times)
    conversation.save()
    insert_all(_rows(conversation, fresh, now, import_id))
    return fresh


def _takes_a_title(conversation: Conversation, *, gains_a_turn: bool, is_imported: bool) -> bool:
    """Only beside a turn's text, with which it goes again. An import's needs a turn of its own, and replaces none."""
    if conversation.title_cleared:
        return False
    if is_imported:
        return gains_a_turn and not conversation.title
    return gains_a_turn or conversation.turns.filter(state=TurnState.AVAILABLE).exists()


def _not_yet_here(conversation: Conversation | None, turns: Sequence[NewTurn]) -> list[NewTurn]:
    require_open(is_deleted=bool(conversation and conversation.deleted_at))
    here = conversation.turns.filter(number__any=[turn.turn for turn in turns]) if conversation else None
    return not_yet_stored({} if here is None else dict(here.values_list("number", "text")), turns)


def start_conversations(
    person: Person, new: Sequence[tuple[str, str | None, Sequence[NewTurn]]], *, import_id: str
) -> None:
    """For many that do not exist, each as its id, title and distinct turns. The caller holds the person's lock."""
    now = timezone.now()
    owner = {"organisation_id": person.organisation_id, "person_id": person.pk, "import_id": import_id}
    conversations = [
        Conversation(**owner, external_id=name, last_turn_at=max(turn.at or now for turn in turns))
        for name, _, turns in new
    ]
    for conversation, (_, title, turns) in zip(conversations, new, strict=True):
        if _takes_a_title(conversation, gains_a_turn=bool(turns), is_imported=True):
            conversation.title = title
    insert_all(conversations)
    rows = []
    for conversation, (*_, turns) in zip(conversations, new, strict=True):
        rows += _rows(conversation, turns, now, import_id)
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
