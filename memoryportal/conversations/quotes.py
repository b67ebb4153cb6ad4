"""Looks up what a reference points to. A quote is read when it is shown, so it goes when its turn goes."""

from typing import Any, NamedTuple

from memoryportal.conversations.lookup import TURNS_A_PAGE
from memoryportal.conversations.models import TurnState
from memoryportal.core.assertions import Channel, are_own_words
from memoryportal.core.limits import REPORTS_PREFIX
from memoryportal.core.turns import NOT_HELD as NOT_HELD
from memoryportal.core.turns import QUOTE_LENGTH, state_of_evidence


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
    # These are of the assertion that cites it, and so the only claims that may be shown beside it.
    derivation: str
    act: str
    is_foreign: bool  # It came in another product's export, so the application would not know its id.

    @property
    def links_out(self) -> bool:
        return self.deep_link is not None and not self.deep_link.startswith("/")

    @property
    def is_persons_own(self) -> bool:
        return are_own_words(self.role, self.reported)


def quote_of(row: Any, elsewhere: str | None) -> Quote:
    """From a citation, with its assertion's columns and those of conversations_quote."""
    state = state_of_evidence((row.states or "").split(), conversation_deleted=row.conversation_deleted)
    words = row.words
    is_foreign = row.channel == Channel.IMPORT and row.source_type == "imported_archive"
    return Quote(
        row.cited_conversation,
        row.cited_turn,
        row.quote_start,
        row.quote_end,
        state,
        row.role,
        row.speaker,
        bool(row.reported),
        words and words[:QUOTE_LENGTH],
        words is not None and len(words) > QUOTE_LENGTH,
        row.title,
        bool(row.conversation_deleted),
        _link(row.cited_conversation, row.cited_turn, state, row.reported, None if is_foreign else elsewhere),
        row.derivation,
        row.act,
        is_foreign,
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
