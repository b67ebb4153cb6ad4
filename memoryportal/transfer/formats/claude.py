"""A Claude export. Nothing in it links a memory to a chat, so there is never evidence."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from memoryportal.core.errors import Invalid
from memoryportal.transfer.documents import Document
from memoryportal.transfer.formats.foreign import Foreign, IfWhole, Row, conversation, each, memory
from memoryportal.transfer.formats.markers import without_markers
from memoryportal.transfer.formats.trees import Links, shown_branch
from memoryportal.transfer.lines import Place
from memoryportal.transfer.rows import Rows, rows_of

_FRONT_MATTER = re.compile(r"\A\s*---\n.*?\n---(?:\n|\Z)", re.DOTALL)
_HEADING = re.compile(r"^(?:#+ .*|\*\*[^*\n]+\*\*:?|\*[^*\s][^*\n]*\*|[-*_]{3,})[ \t]*$", re.MULTILINE)
_BREAK = re.compile(r"\n\s*\n|^[ \t]*(?:[-*+•]|\d+[.)])[ \t]+", re.MULTILINE)
_LOST = "?"  # Even a first message names a parent here.
_TAGGED = re.compile(r"(?:\[(stated|inferred)\] *)?(.+)")


class Block(Foreign):
    type: str | None = None
    text: str | None = None


class Message(Foreign):
    uuid: str = ""
    sender: str | None = None
    text: str | None = None
    content: IfWhole[list[Block]] = None
    created_at: str | None = None
    parent_message_uuid: str | None = None

    @property
    def words(self) -> str:
        blocks = [block.text for block in self.content or [] if block.type == "text" and block.text]
        return without_markers("\n\n".join(blocks) or self.text or "")


class Account(Foreign):
    uuid: str | None = None


class Chat(Foreign):
    uuid: str
    name: str | None = None
    account: Account | None = None
    chat_messages: list[IfWhole[Message]]

    def active_branch(self) -> list[Message]:
        """Older exports have no links, and list only what was shown."""
        messages = [message for message in self.chat_messages if message]
        by_id = {message.uuid: message for message in messages}
        if not any(message.parent_message_uuid in by_id for message in messages):
            return messages
        in_order = sorted(by_id.values(), key=lambda message: message.created_at or "")
        links = {each.uuid: Links(each.parent_message_uuid or _LOST, [], each.sender, None) for each in in_order}
        return [by_id[id_] for id_ in shown_branch(links, None) if id_ is not None]


class MemoryFile(Foreign):
    content: str | None = None
    updated_at: str | None = None


class Memories(Foreign):
    account_uuid: str | None = None
    conversations_memory: str | None = None
    project_memories: dict[str, str | None] | None = None
    memory_files: list[MemoryFile] | None = None


def kind_of(row: Row) -> str | None:
    if "chat_messages" in row:
        return "chats"
    if row.keys() & {"conversations_memory", "project_memories", "memory_files"}:
        return "memories"
    return "account" if {"uuid", "email_address"} <= row.keys() else None


def read(documents: Mapping[str, Sequence[Document]]) -> Rows:
    users = [row for document in documents["account"] for _, row in rows_of(document) if isinstance(row, dict)]
    addresses = {str(user.get("uuid")): user.get("email_address") for user in users}
    unnamed: set[str] = set()

    def owner(account: str | None) -> Any:
        if account is None:
            return next(iter(addresses.values())) if len(addresses) == 1 else None
        if account not in addresses:
            unnamed.add(account)
        if len(unnamed) > 1:
            raise Invalid(
                "This export is of several accounts; import its users.json with it, which says whose each is."
            )
        return addresses.get(account)

    def chat_lines(place: Place, chat: Chat) -> Iterator[Any]:
        said = [
            message for message in chat.active_branch() if message.words and message.sender in ("human", "assistant")
        ]
        turns = [
            ("user" if message.sender == "human" else "assistant", message.words, message.created_at)
            for message in said
        ]
        return conversation(owner(chat.account.uuid if chat.account else None), chat.uuid, chat.name, turns)

    def memory_lines(place: Place, kept: Memories) -> Iterator[Any]:
        prose = [kept.conversations_memory, *(kept.project_memories or {}).values()]
        for file in [*(MemoryFile(content=text) for text in prose), *(kept.memory_files or [])]:
            for tag, text in _facts(file.content or ""):
                yield memory(
                    "Claude", owner(kept.account_uuid), text, derivation=tag or None, written_at=file.updated_at
                )

    yield from each(documents["chats"], Chat, chat_lines)
    yield from each(documents["memories"], Memories, memory_lines)


def _facts(markdown: str) -> Iterator[tuple[str, str]]:
    """Each paragraph or bullet, with its tag if it has one."""
    for part in _BREAK.split(_HEADING.sub("", _FRONT_MATTER.sub("", markdown.replace("\r\n", "\n")))):
        yield from _TAGGED.findall(" ".join(part.split()))
