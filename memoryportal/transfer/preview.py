"""What a person's upload holds, item by item, for them to choose from."""

from collections import Counter
from datetime import datetime
from itertools import islice
from typing import Literal

from pydantic import BaseModel

from memoryportal.accounts.models import Person
from memoryportal.conversations.lookup import cited_turns
from memoryportal.conversations.models import Conversation
from memoryportal.core.errors import Gone, Refusal, TooLarge
from memoryportal.core.records import HeldVersion
from memoryportal.transfer.conversation_rows import Coming, Here, what_comes_in
from memoryportal.transfer.importing import Reading
from memoryportal.transfer.lines import ConversationLine, Line, MemoryLine, Problem
from memoryportal.transfer.memory_rows import MemoryRows, Result, Unsaved
from memoryportal.transfer.models import Upload
from memoryportal.transfer.report import Report

MOST_ITEMS = 100_000
LINES_A_STEP = 100  # A line may be a whole conversation.
_REASONS = {Result.DUPLICATE: "duplicate", Result.SUPPRESSED: "deleted_here"}


class Item(BaseModel):
    number: int  # Its place among the file's usable conversations and memories.
    kind: Literal["memory", "conversation"]
    label: str
    written_at: datetime | None = None
    turns: int = 0
    conversations: list[str]  # A conversation's own id, or those that a memory cites.
    ticked_at_first: bool = True
    record: str | None = None  # Equal for the memories that come to one record.


class Repeat(BaseModel):
    """A line that says what a version already does. It is not offered, but may date that record or give it a label."""

    number: int
    repeats: int | None  # The item, if that version is not held already.
    record: str


class Preview(BaseModel):
    items: list[Item]
    people: int  # How many the file names.
    left_out: dict[str, int]  # By the reason's code.
    problems: list[Problem]
    notes: list[Problem] = []
    repeats: list[Repeat] = []
    marks: dict[int, str] = {}  # The lines that bring no text, only marks of deletion, with their conversations' ids.

    def ticked(self, upload: Upload) -> set[int]:
        return {item.number for item in self.items if item.ticked_at_first} ^ set(upload.toggled)

    def chosen(self, upload: Upload) -> list[Item]:
        """A cited conversation comes in only for the sake of a memory that does."""
        ticked = self.ticked(upload)
        cited = {
            name
            for item in self.items
            if item.kind == "memory" and item.number in ticked
            for name in item.conversations
        }

        def comes_in(item: Item) -> bool:
            if item.kind == "memory":
                return item.number in ticked
            if item.ticked_at_first:
                return item.number in ticked and (upload.all_conversations or item.conversations[0] in cited)
            return upload.all_conversations or item.number in ticked

        return list(filter(comes_in, self.items))

    def companions(self, upload: Upload) -> set[int]:
        """The lines that are not offered, and come in only beside something that was chosen."""
        items = self.chosen(upload)
        chosen, named = {item.number for item in items}, {name for item in items for name in item.conversations}
        marks = {line for line, name in self.marks.items() if name in named or (items and upload.all_conversations)}
        repeats = (each for each in self.repeats if each.repeats is None or each.repeats in chosen)
        records = {item.record for item in items}
        return marks | {each.number for each in repeats if each.record in records}


class _EarlierLines:
    """Stands in for what the import would have stored by now. It keeps hashes, since the texts may come to 1 GB."""

    def __init__(self) -> None:
        self._turns: dict[tuple[str, int], int | None] = {}
        self._with_text: set[str] = set()
        self._is_deleted: dict[str, bool] = {}  # Of each conversation that would have a row.

    def note(self, name: str, coming: Coming) -> None:
        self._turns |= {(name, turn.turn): hash(turn.text) for turn in coming.turns}
        self._turns |= {(name, gap.turn): None for gap in coming.gaps}
        if coming.turns:
            self._with_text.add(name)
        if coming.leaves_a_row:
            self._is_deleted.setdefault(name, coming.is_deleted)

    def added_to(self, here: Here, line: ConversationLine) -> Here:
        texts = dict(here.texts)
        for turn in line.every_turn:
            if (place := (line.id, turn.turn)) in self._turns:
                is_the_same = self._turns[place] == hash(turn.text)
                texts[turn.turn] = turn.text if is_the_same else None if self._turns[place] is None else ""
        is_deleted = here.is_deleted or self._is_deleted.get(line.id, False)
        exists, has_text = here.exists or line.id in self._is_deleted, here.has_text or line.id in self._with_text
        return Here(texts, is_deleted, here.predates_import, exists, has_text)


def as_private(line: Line) -> Line:
    return line.model_copy(update={"scope": "user"}) if isinstance(line, MemoryLine) else line


def examine(person: Person, reading: Reading, report: Report) -> Preview:
    """The memories are written as the import would write them, to holdings that are never saved."""
    if sum(1 for _ in islice(reading.check(), MOST_ITEMS + 1)) > MOST_ITEMS:
        raise TooLarge("An upload may hold 100,000 memories and conversations.", code="too_many_items")
    known_chats = {chat.external_id: chat for chat in Conversation.objects.of(person).only("external_id", "deleted_at")}
    items: list[Item] = []
    marks: dict[int, str] = {}
    holders: dict[int, HeldVersion] = {}
    left_out: Counter[str] = Counter()
    earlier_lines = _EarlierLines()
    rows, unsaved = MemoryRows(report, reading.histories), Unsaved.of(person)
    lines = ((number, as_private(line)) for number, _, line in reading.numbered() if number is not None)
    while batch := dict(islice(lines, LINES_A_STEP)):
        for number, chat in batch.items():
            if not isinstance(chat, ConversationLine):
                continue
            held = Here.of(known_chats.get(chat.id), chat, None)
            coming = rows.admit(person, chat, earlier_lines.added_to(held, chat))
            earlier_lines.note(chat.id, coming)
            unsaved.holdings.turns |= coming.as_cited(chat.id, report.import_id)
            if coming.turns:
                items.append(_conversation_item(number, chat))
            elif chat.has_only_marks and not coming.refusal:
                marks[number] = chat.id
            else:
                left_out[_why_left_out(person, chat, coming, alone=what_comes_in(chat, held))] += 1
        memories = {number: line for number, line in batch.items() if isinstance(line, MemoryLine)}
        for number, result in zip(memories, rows.write(unsaved, list(memories.values())), strict=True):
            if result == Result.NEW:
                items.append(_memory_item(number, memories[number]))
            else:
                left_out[result.code if isinstance(result, Refusal) else _REASONS[result]] += 1
        holders |= {number: unsaved.holders[place] for place, number in enumerate(memories) if place in unsaved.holders}
    cited = {name for item in items if item.kind == "memory" for name in item.conversations}
    for item in items:
        item.ticked_at_first = item.kind == "memory" or item.conversations[0] in cited
        item.record = holders[item.number].record.id if item.kind == "memory" else None
    items.sort(key=lambda item: (item.kind != "memory", not item.ticked_at_first, item.number))
    left_out.update(problem.code for problem in report.errors)
    left_out["invalid"] += report.skipped - len(report.errors)
    return Preview(
        items=items,
        people=len(reading.people),
        left_out=+left_out,
        problems=report.errors[:50],
        notes=report.notes[:50],
        repeats=_repeats(holders, {item.number for item in items}),
        marks=marks,
    )


def _repeats(holders: dict[int, HeldVersion], offered: set[int]) -> list[Repeat]:
    added = {holders[number]: number for number in offered & holders.keys()}
    return [
        Repeat(number=number, repeats=added.get(version), record=version.record.id)
        for number, version in holders.items()
        if number not in offered
    ]


def _why_left_out(person: Person, line: ConversationLine, coming: Coming, *, alone: Coming) -> str:
    """`alone` is what the line would come to without the earlier ones."""
    if isinstance(alone.refusal, Gone):
        is_deleted_here = any(each.is_deleted_here for each in cited_turns(person, [(line.id, None)]).values())
        return "deleted_here" if is_deleted_here else "deleted_there"
    if alone.refusal:
        return alone.refusal.code
    return "contradicted" if coming.refusal else "duplicate"


def _conversation_item(number: int, line: ConversationLine) -> Item:
    label, began = line.title or line.id, line.turns[0].at
    return Item(
        number=number,
        kind="conversation",
        label=label,
        turns=len(line.turns),
        written_at=began,
        conversations=[line.id],
    )


def _memory_item(number: int, line: MemoryLine) -> Item:
    cites = line.cited_conversations
    return Item(number=number, kind="memory", label=line.text[:500], written_at=line.written_at, conversations=cites)
