"""Looks up what a reference points to. A quote is read when it is shown, so it goes when its turn goes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memoryportal.accounts.models import Person
from memoryportal.conversations.lookup import TURNS_A_PAGE
from memoryportal.conversations.models import Speaker, TurnState
from memoryportal.limits import REPORTS_PREFIX
from memoryportal.sql import run_sql

QUOTE_LENGTH = 500
NOT_HELD = "not_held"

# One character more than a quote is fetched, to learn whether it was cut. A range that starts past the end of
# the turn picks nothing, so the turn's own beginning is quoted.
_LOOK_UP = """
SELECT conversation.title,
       CASE WHEN conversation.deleted_at IS NOT NULL THEN 'deleted'
            WHEN ref.turn IS NOT NULL THEN turn.state
            ELSE (SELECT min(state) FROM conversations_turn WHERE conversation_id = conversation.id) END,
       conversation.deleted_at IS NOT NULL, turn.role, turn.speaker, turn.reported,
       coalesce(nullif(substr(turn.text, ref.first + 1, least(ref.last - ref.first, %(length)s::int)), ''),
                left(turn.text, %(length)s::int))
FROM unnest(%(conversations)s::text[], %(turns)s::int[], %(firsts)s::int[], %(lasts)s::int[])
     WITH ORDINALITY AS ref (conversation, turn, first, last, position)
LEFT JOIN conversations_conversation conversation
       ON conversation.person_id = %(person)s AND conversation.external_id = ref.conversation
LEFT JOIN conversations_turn turn ON turn.conversation_id = conversation.id AND turn.number = ref.turn
ORDER BY ref.position
"""


class Reference(NamedTuple):
    conversation_id: str
    turn: int | None
    start: int | None = None
    end: int | None = None


@dataclass(frozen=True)
class Quote:
    conversation_id: str
    turn: int | None
    start: int | None
    end: int | None
    state: str
    role: str | None
    speaker: str | None
    reported: bool
    quote: str | None
    is_cut: bool
    title: str | None
    conversation_deleted: bool
    deep_link: str | None

    @property
    def links_out(self) -> bool:
        return self.deep_link is not None and not self.deep_link.startswith("/")

    @property
    def is_persons_own(self) -> bool:
        return self.role == Speaker.USER and not self.reported


def look_up(person: Person, references: Sequence[Reference]) -> dict[Reference, Quote]:
    """Only this person's conversations are searched, whatever ids the references hold."""
    if not references:
        return {}
    parameters = {
        "person": person.pk,
        "length": QUOTE_LENGTH + 1,
        "conversations": [reference.conversation_id for reference in references],
        "turns": [reference.turn for reference in references],
        "firsts": [reference.start or 0 for reference in references],
        "lasts": [reference.end for reference in references],
    }
    quotes = {}
    for reference, row in zip(references, run_sql(_LOOK_UP, parameters), strict=True):
        title, state, conversation_deleted, role, speaker, reported, text = row
        quotes[reference] = Quote(
            *reference,
            state=state or NOT_HELD,
            role=role,
            speaker=speaker,
            reported=bool(reported),
            quote=text and text[:QUOTE_LENGTH],
            is_cut=len(text or "") > QUOTE_LENGTH,
            title=title,
            conversation_deleted=conversation_deleted,
            deep_link=_link(reference, state or NOT_HELD, bool(reported), person.organisation.conversation_url),
        )
    return quotes


def _link(reference: Reference, state: str, reported: bool, elsewhere: str | None) -> str | None:
    conversation, turn = reference.conversation_id, reference.turn
    if elsewhere and reported and state == TurnState.AVAILABLE and not conversation.startswith(REPORTS_PREFIX):
        state, turn = NOT_HELD, None  # The chat itself is there, and the report's number means nothing to it.
    if state == NOT_HELD and elsewhere:
        return elsewhere.replace("{conversation_id}", conversation).replace("{turn}", "" if turn is None else str(turn))
    if state != TurnState.AVAILABLE:
        return None
    if turn is None:
        return f"/conversations/{conversation}"
    # A browser does not send the fragment, so a turn that may lie past the first page is also named in the query.
    return f"/conversations/{conversation}{f'?turn={turn}' if turn >= TURNS_A_PAGE else ''}#turn-{turn}"
