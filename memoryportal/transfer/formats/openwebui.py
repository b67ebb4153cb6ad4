"""Open WebUI's memories and its chat export."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import Field, model_validator

from memoryportal.signing.fingerprints import fingerprint
from memoryportal.transfer.documents import Document
from memoryportal.transfer.formats.foreign import Foreign, IfWhole, Row, conversation, each, memory
from memoryportal.transfer.formats.markers import without_markers
from memoryportal.transfer.formats.trees import Links, shown_branch
from memoryportal.transfer.lines import FileMoment, Place
from memoryportal.transfer.rows import Rows

_WORKINGS = re.compile(r'<details\s+type="(?:reasoning|tool_calls)".*?(?:</details>|\Z)', re.DOTALL)


class Output(Foreign):
    type: str | None = None
    content: Any = None


class Message(Foreign):
    parent: IfWhole[str] = Field(None, alias="parentId")
    children: IfWhole[list[str | None]] = Field(None, alias="childrenIds")
    role: IfWhole[str] = None
    content: IfWhole[str | list[Any]] = None
    output: IfWhole[list[Output]] = None
    timestamp: IfWhole[float] = None

    @property
    def words(self) -> str:
        parts = [
            part
            for item in self.output or []
            if item.type == "message" and isinstance(item.content, list)
            for part in item.content
        ]
        parts += self.content if isinstance(self.content, list) and not parts else []
        written = "".join(str(part.get("text") or "") for part in parts if isinstance(part, dict))
        return without_markers(written or _WORKINGS.sub("", self.content if isinstance(self.content, str) else ""))

    @property
    def seconds(self) -> float | None:
        """Chats that were converted from other products count in milliseconds."""
        return self.timestamp / 1000 if self.timestamp and self.timestamp > 1e11 else self.timestamp


class History(Foreign):
    current: IfWhole[str] = Field(None, alias="currentId")
    messages: dict[str, IfWhole[Message]]


class Chat(Foreign):
    id: str | None = None
    user_id: str | None = None
    title: str | None = None
    history: History

    @model_validator(mode="before")
    @classmethod
    def _flattened(cls, row: Any) -> Any:
        return row["chat"] | row if isinstance(row, dict) and isinstance(row.get("chat"), dict) else row


class Origin(Foreign):
    created_by: str | None = None
    chat_id: str | None = None
    message_id: str | None = None
    model: str | None = None


class Memory(Foreign):
    id: str | None = None
    user_id: str
    content: str
    created_at: FileMoment | None = None
    updated_at: FileMoment | None = None
    meta: Origin | None = None


def kind_of(row: Row) -> str | None:
    chat = row.get("chat", row)
    if isinstance(chat, dict) and isinstance(chat.get("history"), dict):
        return "chats"
    return "memories" if {"user_id", "content"} <= row.keys() and row.keys() & {"created_at", "updated_at"} else None


def read(documents: Mapping[str, Sequence[Document]]) -> Rows:
    rows = each(documents["memories"], Memory, lambda _, row: [row.meta.chat_id] if row.meta else [])
    cited_chats = {chat_id for _, chat_id in rows if isinstance(chat_id, str)}
    # By person and chat: for each message, the number of the person's turn that led to it.
    prompts: dict[tuple[str | None, str | None], dict[str | None, int]] = {}

    def chat_lines(place: Place, chat: Chat) -> Iterator[Any]:
        messages = {id_: message for id_, message in chat.history.messages.items() if message}
        links = {
            id_: Links(each.parent, each.children or [], each.role, each.seconds) for id_, each in messages.items()
        }
        active = shown_branch(links, chat.history.current)
        turns: list[tuple[str, str, float | None]] = []
        prompt, led_to = 0, dict[str | None, int]()
        for message_id in active:
            message = Message() if message_id is None else messages[message_id]
            if message.role in ("user", "assistant") and message.words:
                turns.append((message.role, message.words, message.seconds))
            if message.role in ("user", None):  # A lost message may have been the person's.
                prompt = len(turns) if message.role and message.words else 0
            led_to[message_id] = prompt
        if turns and chat.id in cited_chats:
            prompts[chat.user_id, chat.id] = led_to
        chat_id = chat.id or f"chat-{fingerprint('first message', next(iter(active), ''), turns[:1], size=12).hex()}"
        return conversation(chat.user_id, chat_id, chat.title, turns)

    def memory_line(place: Place, row: Memory) -> Iterator[Any]:
        origin, evidence = row.meta or Origin(), None
        # An edit keeps the pointer to the chat, which then explains a text that is gone.
        is_machine_written = origin.created_by in ("tool", "background_review")
        if (
            is_machine_written
            and row.updated_at == row.created_at
            and (chat := prompts.get((row.user_id, origin.chat_id)))
        ):
            turn = chat.get(origin.message_id) if origin.created_by == "tool" else None
            evidence = (
                {"conversation_id": origin.chat_id, "turn": turn} if turn or origin.created_by != "tool" else None
            )
        yield memory(
            "Open WebUI",
            row.user_id,
            row.content,
            record_id=row.id,
            external_id=row.id,
            evidence=evidence,
            written_at=row.updated_at or row.created_at,
            written_by=origin.model if is_machine_written else None,
        )

    yield from each(documents["chats"], Chat, chat_lines)
    yield from each(documents["memories"], Memory, memory_line)
