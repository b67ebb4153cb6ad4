"""Stores turns. Sending a turn again changes nothing, and what was removed stays removed."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from memoryportal.accounts.models import Person
from memoryportal.conversations.models import Conversation, Turn, TurnState
from memoryportal.core.turns import Gap, NewTurn, not_yet_stored, require_open, time_said
from memoryportal.db.bulk import insert_all


class Arrival(NamedTuple):
    conversation: Conversation  # Perhaps one that is not saved yet.
    title: str | None
    turns: Sequence[NewTurn]  # None of them is stored yet,
    gaps: Sequence[Gap] = ()  # nor any of these.


def store_new_turns(
    person: Person, conversation_id: str, *, title: str | None, turns: list[NewTurn], import_id: str | None = None
) -> list[NewTurn]:
    """Returns those that were new. The caller holds the person's lock. A refusal comes before any change."""
    conversation = Conversation.objects.of(person).filter(external_id=conversation_id).first()
    conversation = conversation or new_conversation(person, conversation_id, import_id=import_id)
    require_open(is_deleted=conversation.deleted_at is not None)
    fresh = not_yet_stored(texts_of(conversation, [turn.turn for turn in turns]), turns)
    save_arrivals([Arrival(conversation, title, fresh)], import_id=import_id)
    return fresh


def new_conversation(person: Person, name: str, *, import_id: str | None = None) -> Conversation:
    owner = {"organisation_id": person.organisation_id, "person_id": person.pk}
    return Conversation(**owner, external_id=name, import_id=import_id)


def texts_of(conversation: Conversation, numbers: Iterable[int]) -> dict[int, str | None]:
    """Of those turns that have a row."""
    if not conversation.pk:
        return {}
    return dict(conversation.turns.filter(number__any=list(numbers)).values_list("number", "text"))


def save_arrivals(arrivals: Sequence[Arrival], *, import_id: str | None = None) -> None:
    """One for each conversation. The caller holds the person's lock."""
    now = timezone.now()
    for conversation, title, turns, _ in arrivals:
        if title and _takes_a_title(conversation, gains_a_turn=bool(turns), is_imported=bool(import_id)):
            conversation.title = title
        times = [conversation.last_turn_at, *(time_said(turn, received_at=now) for turn in turns)]
        conversation.last_turn_at = max(filter(None, times), default=now)
        if conversation.pk:
            conversation.save(update_fields=["title", "last_turn_at"])
    insert_all([each.conversation for each in arrivals if not each.conversation.pk])
    insert_all([row for each in arrivals for row in rows_of(each, now, import_id)])


def rows_of(arrival: Arrival, now: datetime, import_id: str | None) -> list[Turn]:
    turns: list[NewTurn | Gap] = [*arrival.turns, *arrival.gaps]
    return [_row(arrival.conversation, each, now, import_id) for each in turns]


def _row(conversation: Conversation, turn: NewTurn | Gap, now: datetime, import_id: str | None) -> Turn:
    return Turn(
        organisation_id=conversation.organisation_id,
        person_id=conversation.person_id,
        conversation_id=conversation.pk,
        number=turn.turn,
        **turn.model_dump(exclude={"turn"}),
        received_at=now,
        said_at=time_said(turn, received_at=now),
        import_id=import_id,
        arrived_removed=isinstance(turn, Gap),
    )


def _takes_a_title(conversation: Conversation, *, gains_a_turn: bool, is_imported: bool) -> bool:
    """Only beside a turn's text, with which it goes again. An import's needs a turn of its own, and replaces none."""
    if conversation.title_cleared:
        return False
    if is_imported:
        return gains_a_turn and not conversation.title
    return gains_a_turn or conversation.turns.filter(state=TurnState.AVAILABLE).exists()
