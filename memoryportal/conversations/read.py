"""Lists a person's conversations and reads their turns."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.conversations.models import Conversation, Turn, TurnState
from memoryportal.errors import NotFound
from memoryportal.limits import LARGEST_INTEGER, is_conversation_id
from memoryportal.paging import Page, Position, newest_first, read_cursor

TURNS_A_PAGE = 200


@dataclass(frozen=True)
class Transcript:
    id: str
    title: str | None
    turns: list[Turn]
    next_turn: int | None
    conversation: Conversation

    @property
    def next_cursor(self) -> str | None:
        return None if self.next_turn is None else Position(self.next_turn, "turn").cursor


@dataclass(frozen=True)
class ConversationSummary:
    id: str
    title: str | None
    last_turn_at: datetime
    turns: int


def list_conversations(
    principal: Principal, *, cursor: str | None = None, limit: int = 50
) -> Page[ConversationSummary]:
    with_text = Turn.unscoped.filter(conversation=OuterRef("pk"), state=TurnState.AVAILABLE)
    held = Conversation.objects.owned_by(principal).filter(Exists(with_text))
    page = newest_first(held, by=("last_turn_at", "external_id"), cursor=cursor, limit=limit)
    counts = dict(
        Conversation.objects.owned_by(principal)
        .filter(pk__any=[conversation.pk for conversation in page.items])
        .annotate(held=Count("turns", filter=Q(turns__state=TurnState.AVAILABLE)))
        .values_list("pk", "held")
    )
    log_access(principal, Action.CONVERSATION)
    summaries = [ConversationSummary(c.external_id, c.title, c.last_turn_at, counts[c.pk]) for c in page.items]
    return Page(summaries, page.next_cursor)


def get_transcript(
    principal: Principal, conversation_id: str, *, cursor: str | None = None, limit: int = TURNS_A_PAGE
) -> Transcript:
    position = read_cursor(cursor, of=int)
    start = position.value if position and isinstance(position.value, int) else 0
    transcript = load_transcript(principal, conversation_id, start=start, limit=limit)
    log_access(principal, Action.CONVERSATION)
    return transcript


def load_transcript(principal: Principal, conversation_id: str, *, start: int, limit: int) -> Transcript:
    """Leaves the log row to the caller, who may show more in the same request."""
    conversation = named(Conversation.objects.owned_by(principal), conversation_id).filter(deleted_at=None).first()
    if conversation is None:
        raise no_such_conversation()
    turns = list(conversation.turns.filter(number__gte=min(start, LARGEST_INTEGER)).order_by("number")[: limit + 1])
    next_turn = turns[limit].number if len(turns) > limit else None
    return Transcript(conversation_id, conversation.title, turns[:limit], next_turn, conversation)


def named(conversations: QuerySet[Conversation], conversation_id: str) -> QuerySet[Conversation]:
    if not is_conversation_id(conversation_id):
        raise no_such_conversation()
    return conversations.filter(external_id=conversation_id)


def no_such_conversation() -> NotFound:
    return NotFound("There is no such conversation; check the id.")
