"""What an application asks to have kept of a conversation."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, StrictBool

from memoryportal.core.errors import Conflict, Gone
from memoryportal.core.limits import Count, Input, Label, Moment, TurnText

QUOTE_LENGTH = 500  # conversations_quote knows it too.
NOT_HELD = "not_held"


class NewTurn(Input):
    turn: Count
    role: Literal["user", "assistant", "tool", "other"]
    text: TurnText
    at: Moment | None = None
    speaker: Label | None = None
    reported: StrictBool = Field(False, description="The assistant says that the person said this.")


class Gap(Input):
    """An export lists a turn that was deleted or has expired, without its text."""

    turn: Count
    state: Literal["deleted", "expired"]
    role: Literal["user", "assistant", "tool", "other"] | None = None
    at: Moment | None = None
    reported: StrictBool = False
    text: None = None
    speaker: None = None


class NewTurns(Input):
    title: Label | None = None
    turns: Annotated[list[NewTurn], Field(min_length=1, max_length=1_000)]


def time_said(turn: NewTurn | Gap, *, received_at: datetime) -> datetime:
    """The application's word, unless that is later than the turn's arrival. The guard and retention go by it."""
    return min(turn.at or received_at, received_at)


def state_of_evidence(turn_states: Collection[str], *, conversation_deleted: bool) -> str:
    """From that of the cited turn, or for a whole conversation, those of the turns that have arrived.

    The tombstone of one that never arrived says nothing of the rest, which the application may hold.
    """
    if conversation_deleted:
        return "deleted"
    for state in ("available", "deleted", "expired"):
        if state in turn_states:
            return state
    return NOT_HELD


def require_open(*, is_deleted: bool) -> None:
    """Of a conversation that is to get turns, or be learned from."""
    if is_deleted:
        raise Gone("This conversation was deleted and stays deleted; use a new id.", code="conversation_deleted")


def not_yet_stored(stored: Mapping[int, str | None], turns: Sequence[NewTurn]) -> list[NewTurn]:
    """`stored` has the texts by number, with None for a turn that was removed. That one stays removed."""
    texts, fresh = dict(stored), []
    for turn in turns:
        if turn.turn not in texts:
            texts[turn.turn] = turn.text
            fresh.append(turn)
        elif texts[turn.turn] not in (None, turn.text):
            detail = f"turns: turn {turn.turn} already has other text; send an edited turn under a new number."
            raise Conflict(detail, code="turn_conflict")
    return fresh
