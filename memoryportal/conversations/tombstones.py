"""Takes the text out of turns and conversations. The caller holds the person's lock and writes the receipt."""

from collections.abc import Collection
from datetime import datetime

from memoryportal.accounts.models import Person
from memoryportal.conversations.models import Conversation, Turn, TurnState
from memoryportal.db.calls import run_sql

_NO_TITLE = {"title": None, "title_cleared": True}

# A turn that has not arrived gets its tombstone too, so that sending it later is ignored.
_REMOVE_TURNS = """
WITH named AS (
    SELECT conversation.id AS conversation_id, ref.number
    FROM unnest(%(conversations)s::text[], %(numbers)s::int[]) AS ref (conversation, number)
    JOIN conversations_conversation conversation
      ON conversation.person_id = %(person)s AND conversation.external_id = ref.conversation
), tombstones AS (
    INSERT INTO conversations_turn (organisation_id, person_id, conversation_id, number, state, reported, received_at)
    SELECT %(organisation)s, %(person)s, conversation_id, number, %(state)s, false, %(now)s FROM named
    ON CONFLICT (conversation_id, number) DO UPDATE SET state = excluded.state, text = NULL, speaker = NULL
    WHERE conversations_turn.state = 'available'
)
SELECT count(*) FROM named JOIN conversations_turn USING (conversation_id, number) WHERE state = 'available'
"""


def remove_turns(person: Person, turns: Collection[tuple[str, int]], *, state: TurnState, now: datetime) -> int:
    """Returns how many turns had text."""
    if not turns:
        return 0
    conversation_ids, numbers = zip(*set(turns), strict=True)
    _ensure_rows(person, set(conversation_ids), now)
    Conversation.objects.of(person).filter(external_id__any=set(conversation_ids)).update(**_NO_TITLE)
    parameters = {
        "organisation": person.organisation_id,
        "person": person.pk,
        "conversations": list(conversation_ids),
        "numbers": list(numbers),
        "state": state.value,
        "now": now,
    }
    return int(run_sql(_REMOVE_TURNS, parameters)[0][0])


def remove_conversations(person: Person, conversation_ids: Collection[str], *, receipt_id: str, now: datetime) -> int:
    """Returns how many turns had text."""
    if not conversation_ids:
        return 0
    _ensure_rows(person, conversation_ids, now)
    conversations = Conversation.objects.of(person).filter(external_id__any=conversation_ids)
    conversations.filter(deleted_at=None).update(deleted_at=now, receipt_id=receipt_id, **_NO_TITLE)
    with_text = Turn.objects.of(person).filter(conversation__in=conversations, state=TurnState.AVAILABLE)
    return with_text.update(state=TurnState.DELETED, text=None, speaker=None)


def remove_imported_turns(person: Person, import_id: str) -> int:
    """Returns how many turns had text. What has been deleted since keeps its tombstone."""
    turns = Turn.objects.of(person).filter(conversation__person=person)
    imported = turns.filter(import_id=import_id, state=TurnState.AVAILABLE)
    Conversation.objects.of(person).filter(pk__in=imported.values("conversation")).update(title=None)
    removed, _ = imported.delete()
    Conversation.objects.of(person).filter(import_id=import_id, deleted_at=None, turns=None).delete()
    return removed


def _ensure_rows(person: Person, conversation_ids: Collection[str], now: datetime) -> None:
    """A conversation that the application keeps to itself has no row here until something of it is deleted."""
    rows = [
        Conversation(organisation_id=person.organisation_id, person=person, external_id=name, last_turn_at=now)
        for name in conversation_ids
    ]
    Conversation.unscoped.bulk_create(rows, ignore_conflicts=True)
