"""Storing and reading turns."""

from django.http import HttpResponse
from ninja import Query
from pydantic import Field

from memoryportal.answers.base import Answer, Time
from memoryportal.answers.policies import WRITE_POLICY, DataPolicy
from memoryportal.api.routing import ApiRequest, Paging, StrictRouter
from memoryportal.conversations.lookup import TURNS_A_PAGE
from memoryportal.core.limits import PageSize
from memoryportal.core.messages import NewMessages
from memoryportal.core.turns import NewTurns
from memoryportal.memories.transcripts import get_transcript
from memoryportal.memories.turns import add_messages, add_turns

router = StrictRouter(tags=["Conversations"])


class TurnPaging(Paging):
    limit: PageSize = TURNS_A_PAGE


class Turn(Answer):
    turn: int = Field(validation_alias="number")
    state: str
    role: str | None
    text: str | None
    at: Time | None
    speaker: str | None
    reported: bool


class Conversation(Answer):
    id: str
    title: str | None
    turns: list[Turn]
    next_cursor: str | None


class TurnsStored(Answer):
    id: str
    stored: int
    ignored: int = Field(description="Turns that were already here, or had been removed.")
    request_id: str
    data_policy: DataPolicy = WRITE_POLICY


class MessagesStored(TurnsStored):
    turns: list[int] = Field(description="Their numbers. A system prompt, or a message with no text, has none.")


@router.post("/conversations/{id}/turns", response=TurnsStored, summary="Store turns")
def turns(request: ApiRequest, id: str, body: NewTurns) -> HttpResponse:
    """Sending a turn again changes nothing; other text under the same number is a 409."""
    stored = add_turns(request.auth, id, body)
    return TurnsStored(
        id=id, stored=stored, ignored=len(body.turns) - stored, request_id=request.auth.request_id
    ).response()


@router.post("/conversations/{id}/messages", response=MessagesStored, summary="Store messages in OpenAI's form")
def messages(request: ApiRequest, id: str, body: NewMessages) -> HttpResponse:
    """The server numbers them. Those that repeat the end of the conversation are not stored again."""
    turns, stored = add_messages(request.auth, id, body)
    counts = {"stored": stored, "ignored": len(body.messages) - stored, "turns": [each.turn for each in turns]}
    return MessagesStored.model_validate({"id": id, "request_id": request.auth.request_id, **counts}).response()


@router.get("/conversations/{id}", response=Conversation, summary="Read a conversation")
def conversation(request: ApiRequest, id: str, query: Query[TurnPaging]) -> HttpResponse:
    transcript = get_transcript(request.auth, id, cursor=query.cursor, limit=query.limit)
    return Conversation.model_validate(transcript).response()
