"""Lists conversations and reads their turns. It lives here because what staff may see depends on what memories cite."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery

from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.conversations.lookup import TURNS_A_PAGE, named, no_such_conversation
from memoryportal.conversations.models import Conversation, Speaker, Turn, TurnState
from memoryportal.core.limits import LARGEST_INTEGER
from memoryportal.db.paging import Page, Position, newest_first, read_cursor
from memoryportal.memories.lookup import sources_of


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


def visible_conversations(principal: Principal) -> QuerySet[Conversation]:
    held = Conversation.objects.owned_by(principal).filter(deleted_at=None)
    return (
        held.filter(_is_cited(principal, cited_conversation=OuterRef("external_id")))
        if principal.impersonation
        else held
    )


def visible_turns(principal: Principal) -> QuerySet[Turn]:
    """Staff see only the cited turns, each with the assistant's turn before it: they came to check a memory."""
    turns = Turn.objects.owned_by(principal)
    if not principal.impersonation:
        return turns
    later = turns.filter(conversation=OuterRef("conversation"), number__gt=OuterRef("number"))
    following = Subquery(later.exclude(role=Speaker.TOOL).order_by("number").values("number")[:1])
    conversation = OuterRef("conversation__external_id")
    cited = _is_cited(principal, cited_conversation=conversation, cited_turn=OuterRef("number"))
    answered = _is_cited(principal, cited_conversation=conversation, cited_turn=OuterRef("following"))
    return turns.annotate(following=following).filter(cited | Q(answered, role=Speaker.ASSISTANT))


def list_conversations(
    principal: Principal, *, cursor: str | None = None, limit: int = 50
) -> Page[ConversationSummary]:
    with_text = Turn.objects.owned_by(principal).filter(state=TurnState.AVAILABLE)
    held = visible_conversations(principal).filter(Exists(with_text.filter(conversation=OuterRef("pk"))))
    page = newest_first(held, by=("last_turn_at", "external_id"), cursor=cursor, limit=limit)
    on_page = with_text.filter(conversation__any=[conversation.pk for conversation in page.items])
    counts = dict(on_page.values_list("conversation").annotate(Count("pk")).order_by())
    log_access(principal, Action.CONVERSATION)
    summaries = [ConversationSummary(c.external_id, c.title, c.last_turn_at, counts.get(c.pk, 0)) for c in page.items]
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
    conversation = named(visible_conversations(principal), conversation_id).first()
    if conversation is None:
        raise no_such_conversation()
    from_start = visible_turns(principal).filter(conversation=conversation, number__gte=min(start, LARGEST_INTEGER))
    turns = list(from_start.order_by("number")[: limit + 1])
    next_turn = turns[limit].number if len(turns) > limit else None
    return Transcript(conversation_id, conversation.title, turns[:limit], next_turn, conversation)


def _is_cited(principal: Principal, **reference: OuterRef) -> Q:
    return Q(Exists(sources_of(principal.person).filter(**reference)))
