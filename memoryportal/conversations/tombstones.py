"""Takes the text out of turns and conversations. The caller holds the person's lock and writes the receipt."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.db.models import Q, Value
from django.db.models.functions import Coalesce

from memoryportal.accounts.models import Person
from memoryportal.conversations.lookup import brought_by, losing_text, losing_title
from memoryportal.conversations.models import Conversation, Turn, TurnState
from memoryportal.core.assertions import TurnPlace
from memoryportal.db.calls import run_sql

# A turn that has not arrived gets its tombstone too, so that sending it later is ignored.
_MARK_TURNS = """
INSERT INTO conversations_turn AS turn
    (organisation_id, person_id, conversation_id, number, state, reported, received_at, receipt_id)
SELECT %(organisation)s, %(person)s, conversation.id, place.number, %(state)s, false, %(now)s, %(receipt)s
FROM unnest(%(conversations)s::text[], %(numbers)s::int[]) AS place (conversation, number)
JOIN conversations_conversation conversation
  ON conversation.person_id = %(person)s AND conversation.external_id = place.conversation
ON CONFLICT (conversation_id, number) DO UPDATE
SET state = excluded.state, receipt_id = excluded.receipt_id, arrived_removed = false
WHERE excluded.state = 'deleted'
"""


def remove_turns(
    person: Person, turns: Collection[TurnPlace], *, state: TurnState, receipt_id: str | None = None, now: datetime
) -> int:
    """Returns how many had text."""
    if not turns:
        return 0
    conversation_ids, numbers = zip(*set(turns), strict=True)
    _ensure_rows(person, set(conversation_ids), now)
    had_text = _take_words(person, state, places=turns)
    parameters = {
        "organisation": person.organisation_id,
        "person": person.pk,
        "conversations": list(conversation_ids),
        "numbers": list(numbers),
        "state": state.value,
        "receipt": receipt_id if state == TurnState.DELETED else None,
        "now": now,
    }
    run_sql(_MARK_TURNS, parameters)
    return had_text


def remove_conversations(person: Person, conversation_ids: Collection[str], *, receipt_id: str, now: datetime) -> int:
    """Returns how many turns had text."""
    if not conversation_ids:
        return 0
    _ensure_rows(person, conversation_ids, now)
    had_text = _take_words(person, TurnState.DELETED, conversations=conversation_ids)
    conversations = Conversation.objects.of(person).filter(external_id__any=conversation_ids)
    # It may have been imported as deleted, or be losing its memories now. A repeat gets the newest receipt.
    conversations.update(deleted_at=Coalesce("deleted_at", Value(now)), receipt_id=receipt_id)
    Turn.objects.of(person).filter(conversation__in=conversations, arrived_removed=True).update(arrived_removed=False)
    return had_text


def remove_imported_turns(person: Person, import_id: str) -> list[str]:
    """They leave no tombstones, and a conversation that has nothing else goes too. Returns those that changed."""
    (its_turns, arrived_deleted), conversations = brought_by(import_id), Conversation.objects.of(person)
    turns = Turn.objects.of(person).filter(its_turns, conversation__person=person)
    changed = conversations.filter(arrived_deleted | Q(pk__in=turns.values("conversation")))
    names = list(changed.values_list("external_id", flat=True))
    _take_words(person, None, import_id=import_id)
    turns.delete()  # Its gaps.
    conversations.filter(arrived_deleted).update(deleted_at=None)
    conversations.filter(external_id__any=names, deleted_at=None, turns=None).delete()
    return names


def remove_every_conversation(person: Person) -> None:
    """Even their ids go, since an erased account stays shut."""
    Turn.objects.of(person).filter(conversation__person=person).delete()
    Conversation.objects.of(person).delete()


def _take_words(person: Person, left_as: TurnState | None, **going: Any) -> int:
    """Titles and texts. An undone import's turns are left as nothing, and its titles can be given again."""
    losing_title(person, **going).update(title=None, **({"title_cleared": True} if left_as else {}))
    turns = losing_text(person, **going)
    return turns.update(state=left_as, text=None, speaker=None) if left_as else turns.delete()[0]


def _ensure_rows(person: Person, conversation_ids: Collection[str], now: datetime) -> None:
    """A conversation that the application keeps to itself has no row here until something of it is deleted."""
    rows = [Conversation(external_id=name, last_turn_at=now) for name in conversation_ids]
    Conversation.objects.add(person, rows, ignore_conflicts=True)
