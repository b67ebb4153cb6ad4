"""Looks up what a reference points to. A quote is read when it is shown, so it goes when its turn goes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from memoryportal.conversations.lookup import TURNS_A_PAGE
from memoryportal.conversations.models import Speaker, TurnState
from memoryportal.core.limits import REPORTS_PREFIX

QUOTE_LENGTH = 500  # conversations_quote knows it too.
NOT_HELD = "not_held"


class Quote(NamedTuple):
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


def quote_of(row: Sequence[Any], elsewhere: str | None) -> Quote:
    """From a reference followed by the columns of conversations_quote."""
    conversation, turn, start, end, title, state, conversation_deleted, role, speaker, reported, text = row
    state, is_cut = state or NOT_HELD, text is not None and len(text) > QUOTE_LENGTH
    link = _link(conversation, turn, state, reported, elsewhere)
    return Quote(
        conversation,
        turn,
        start,
        end,
        state,
        role,
        speaker,
        bool(reported),
        text[:QUOTE_LENGTH] if is_cut else text,
        is_cut,
        title,
        bool(conversation_deleted),
        link,
    )


def _link(conversation: str, turn: int | None, state: str, reported: bool, elsewhere: str | None) -> str | None:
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
