"""A ChatGPT export. It has no list of memories: they appear only as writes and snapshots inside its chats."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from pydantic import AliasChoices, Field

from memoryportal.core.errors import Invalid
from memoryportal.transfer.documents import Document
from memoryportal.transfer.formats.chatgpt_list import entry
from memoryportal.transfer.formats.foreign import Foreign, IfWhole, Row, conversation, each, if_a_time, memory
from memoryportal.transfer.formats.markers import without_markers
from memoryportal.transfer.formats.trees import Links, shown_branch
from memoryportal.transfer.lines import Place
from memoryportal.transfer.rows import Rows, rows_of

PRODUCT = "ChatGPT"


class Author(Foreign):
    role: str
    name: str | None = None


class Content(Foreign):
    content_type: str = "text"
    parts: list[Any] | str | None = None
    text: Any = None
    model_set_context: str | None = None

    @cached_property
    def words(self) -> str:
        listed = [self.parts] if isinstance(self.parts, str) else self.parts or [self.text]
        parts = [part.get("text") if isinstance(part, dict) else part for part in listed]
        return without_markers("\n".join(part for part in parts if isinstance(part, str)))


class Message(Foreign):
    author: Author
    content: Content = Content()
    recipient: str | None = None
    create_time: IfWhole[float] = None
    metadata: IfWhole[dict[str, Any]] = None

    def note(self, name: str) -> Any:
        return (self.metadata or {}).get(name)

    @property
    def is_turn(self) -> bool:
        is_shown = self.recipient in (None, "all") and not self.note("is_visually_hidden_from_conversation")
        is_speech = self.author.role in ("user", "assistant") and self.content.content_type in (
            "text",
            "multimodal_text",
        )
        return is_shown and is_speech and bool(self.content.words)

    @property
    def is_write(self) -> bool:
        return self.author.role == "assistant" and self.recipient == "bio"

    @property
    def confirms_a_write(self) -> bool:
        pending = self.note("pending_memory_info")
        was_declined = isinstance(pending, dict) and pending.get("confirm_result") is not True
        is_reply = self.author.name == "bio" and self.content.words.startswith("Model set context")
        return is_reply and not (was_declined or self.note("memory_write_failure_reason"))


class Node(Foreign):
    parent: IfWhole[str] = None
    children: IfWhole[list[str | None]] = None
    message: IfWhole[Message] = None

    @property
    def links(self) -> Links:
        role, time = (self.message.author.role, self.message.create_time) if self.message else (None, None)
        return Links(self.parent, self.children or [], role, time)


class Chat(Foreign):
    conversation_id: str | None = None
    id: str | None = None
    title: str | None = None
    time: float | None = Field(None, validation_alias=AliasChoices("update_time", "create_time"))
    current_node: IfWhole[str] = None
    mapping: dict[str, IfWhole[Node]]

    @property
    def nodes(self) -> dict[str, Node]:
        return {id_: node for id_, node in self.mapping.items() if node}


def kind_of(row: Row) -> str | None:
    if "mapping" in row:
        return "chats"
    return (
        "account" if "email" in row and ("chatgpt_plus_user" in row or str(row.get("id")).startswith("user-")) else None
    )


def read(documents: Mapping[str, Sequence[Document]]) -> Rows:
    addresses = {
        str(row["email"])
        for each_ in documents["account"]
        for _, row in rows_of(each_)
        if isinstance(row, dict) and row.get("email")
    }
    if len(addresses) > 1:
        raise Invalid("These exports are of several accounts; import each by itself.")
    person = min(addresses, default=None)
    snapshot: tuple[float, Place, str] | None = None

    def convert(place: Place, chat: Chat) -> Iterator[Any]:
        nonlocal snapshot
        for message in filter(None, (node.message for node in chat.nodes.values())):
            time, saved = message.create_time or chat.time or 0, (message.content.model_set_context or "").strip()
            if saved and (snapshot is None or time >= snapshot[0]):
                snapshot = (time, place, saved)
        yield from _lines_of(chat, person)

    yield from each(documents["chats"], Chat, convert)
    if snapshot:  # Last, so that a write with the same text comes in first, with its evidence.
        for listed in re.split(r"\n\s*\n|\n(?=\d+\. \[)", snapshot[2]):
            yield snapshot[1], entry(listed, person)


def _lines_of(chat: Chat, person: str | None) -> Iterator[Any]:
    chat_id, nodes = chat.conversation_id or chat.id or "", chat.nodes
    active = shown_branch({id_: node.links for id_, node in nodes.items()}, chat.current_node)
    messages = [nodes[id_].message if id_ is not None else None for id_ in active]
    turns: list[tuple[str, str, float | None]] = []
    writes: list[Any] = []
    evidence = None
    for message, reply in zip(messages, [*messages[1:], None], strict=False):
        if message is None or (message.author.role == "user" and not message.is_turn):
            evidence = None  # What led to a write may be this picture, or a lost message, and not an earlier turn.
        elif message.is_turn:
            turns.append((message.author.role, message.content.words, message.create_time))
            if message.author.role == "user":
                evidence = {"conversation_id": chat_id, "turn": len(turns)}
        elif message.is_write and not (reply and reply.confirms_a_write):
            writes.append(Invalid("A memory write here was declined or failed.", code="not_saved"))
        elif message.is_write and re.match(r"forget\b", message.content.words, re.IGNORECASE):
            writes.append(
                Invalid("A memory write here asks to forget something, so is no fact.", code="forget_request")
            )
        elif message.is_write:
            known = {"written_at": if_a_time(message.create_time), "written_by": message.note("model_slug") or None}
            writes.append(memory(PRODUCT, person, message.content.words, evidence=evidence, **known))
    yield from conversation(person, chat_id, chat.title, turns)
    yield from writes
    for id_ in nodes.keys() - set(active):
        if (node := nodes[id_]).message and node.message.is_write:
            yield Invalid("A memory write here is on a branch that was edited away.", code="edited_away")
