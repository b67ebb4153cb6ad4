"""One person's conversations in the offline fixture."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from memoryportal.client.offline_answers import Json
from memoryportal.core.assertions import CitedTurn, Place, Reference
from memoryportal.core.deletion_rules import ConversationState, turns_losing_text
from memoryportal.core.messages import Held
from memoryportal.core.turns import QUOTE_LENGTH, NewTurn, not_yet_stored, require_open, state_of_evidence, time_said


class Turns:
    def __init__(self) -> None:
        self.texts: dict[Place, str] = {}  # Of those that are held.
        self.known: dict[Place, CitedTurn] = {}
        self.deleted_conversations: set[str] = set()

    def add(self, conversation: str, turns: Sequence[NewTurn], now: datetime) -> int:
        require_open(is_deleted=conversation in self.deleted_conversations)
        here = [turn.turn for turn in turns if (conversation, turn.turn) in self.known]
        fresh = not_yet_stored({number: self.texts.get((conversation, number)) for number in here}, turns)
        for turn in fresh:
            self.texts[conversation, turn.turn] = turn.text
            said_at = time_said(turn, received_at=now)
            self.known[conversation, turn.turn] = CitedTurn(
                turn.role, turn.reported, said_at=said_at, state="available"
            )
        return len(fresh)

    def of(self, conversation: str) -> list[Held]:
        places = sorted((name, number) for name, number in self.known if name == conversation and number is not None)
        return [Held(place[1], self.known[place].role, self.texts.get(place)) for place in places]

    def remove(self, places: Iterable[Place], conversations: Iterable[str] = ()) -> int:
        """Returns how many had their text here."""
        whole = set(conversations)
        self.deleted_conversations |= whole
        alone = set(places)
        self.known |= {
            place: replace(self.known.get(place, CitedTurn()), state="deleted", turn_has_receipt=True)
            for place in alone
        }
        going = turns_losing_text(self.texts, alone, whole)
        for place in going:
            del self.texts[place]
        return len(going)

    def cited(self, places: Iterable[Place]) -> dict[Place, CitedTurn]:
        return self.known | {place: self._at(place) for place in places if place[0] in self.deleted_conversations}

    def _at(self, place: Place) -> CitedTurn:
        is_deleted = place[0] in self.deleted_conversations
        turn = self.known.get(place, CitedTurn())
        return replace(turn, conversation_deleted=is_deleted, conversation_has_receipt=is_deleted)

    def _arrived(self, conversation: str) -> list[CitedTurn]:
        return [turn for (name, _), turn in self.known.items() if name == conversation and turn.role]

    def state_of(self, conversation: str) -> ConversationState:
        return ConversationState(
            has_text=any(name == conversation for name, _ in self.texts),
            was_received=bool(self._arrived(conversation)),
            is_deleted=conversation in self.deleted_conversations,
        )

    def quote(self, reference: Reference) -> Json:
        conversation, number, start, end = reference
        turn, text = self.known.get(reference.place), self.texts.get(reference.place)
        meant = self._arrived(conversation) if number is None else [turn] if turn else []
        is_deleted = conversation in self.deleted_conversations
        state = state_of_evidence([each.state or "" for each in meant], conversation_deleted=is_deleted)
        link = f"/conversations/{conversation}{'' if number is None else f'#turn-{number}'}"
        return {
            "conversation_id": conversation,
            "turn": number,
            "state": state,
            "role": turn and turn.role,
            "quote": text and (text[start:end] or text)[:QUOTE_LENGTH],
            "deep_link": link if state == "available" else None,
            **({"reported": True} if turn and turn.reported else {}),
        }
