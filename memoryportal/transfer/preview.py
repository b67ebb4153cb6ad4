"""What a person's upload holds, item by item, for them to choose from."""

from collections import Counter
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from memoryportal.accounts.models import Person
from memoryportal.conversations.models import Conversation
from memoryportal.core.errors import TooLarge
from memoryportal.memories.guard import turn_fingerprints
from memoryportal.memories.models import Guard, Version, live
from memoryportal.signing.fingerprints import wording_fingerprint
from memoryportal.transfer.importing import Reading, nothing_to_import
from memoryportal.transfer.lines import ConversationLine, Line, MemoryLine, Problem
from memoryportal.transfer.models import ImportedRow, Upload
from memoryportal.transfer.recognition import OURS
from memoryportal.transfer.report import Report
from memoryportal.transfer.row_marks import row_fingerprint

MOST_ITEMS = 100_000


class Item(BaseModel):
    number: int  # Its place among the file's usable conversations and memories.
    kind: Literal["memory", "conversation"]
    label: str
    written_at: datetime | None = None
    turns: int = 0
    conversations: list[str]  # A conversation's own id, or those that a memory cites.
    ticked_at_first: bool = True


class Preview(BaseModel):
    items: list[Item]
    people: int  # How many the file names.
    left_out: dict[str, int]  # By the reason's code.
    problems: list[Problem]
    notes: list[Problem] = []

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


def as_private(line: Line) -> Line:
    return line.model_copy(update={"scope": "user"}) if isinstance(line, MemoryLine) else line


def examine(person: Person, reading: Reading, report: Report) -> Preview:
    guards = set(map(bytes, Guard.objects.of(person).values_list("fingerprint", flat=True)))
    own = Version.objects.of(person)
    held = {
        (bytes(wording), namespace)
        for wording, namespace in own.filter(live(), scope="user").values_list("wording", "namespace")
    }
    ids = set(own.values_list("public_id", flat=True))
    seen = {
        bytes(row): version_id
        for row, version_id in ImportedRow.objects.of(person).values_list("fingerprint", "version_id")
    }
    deleted_chats = set(Conversation.objects.of(person).exclude(deleted_at=None).values_list("external_id", flat=True))
    items: list[Item] = []
    left_out: Counter[str] = Counter()
    for number, line in enumerate(map(as_private, reading.check())):
        if number == MOST_ITEMS:
            raise TooLarge("An upload may hold 100,000 memories and conversations.", code="too_many_items")
        if isinstance(line, ConversationLine):
            if line.id in deleted_chats:
                left_out["deleted_here"] += 1
            elif line.turns:
                items.append(
                    Item(
                        number=number,
                        kind="conversation",
                        label=line.title or line.id,
                        turns=len(line.turns),
                        written_at=line.turns[0].at,
                        conversations=[line.id],
                    )
                )
        elif isinstance(line, MemoryLine):
            wording, row = wording_fingerprint(person.public_id, line.text), row_fingerprint(person, line)
            if (
                line.id in ids
                or seen.get(row) in ids
                or ((wording, line.namespace) in held and not (line.key or line.supersedes))
            ):
                left_out["duplicate"] += 1
            elif row in seen or not guards.isdisjoint([wording, *turn_fingerprints(person, line.references)]):
                left_out["deleted_here"] += 1
            else:
                if not (report.format == OURS and line.record_id):
                    held.add((wording, line.namespace))
                cites = [ref.conversation_id for ref in line.evidence]
                items.append(
                    Item(
                        number=number,
                        kind="memory",
                        label=line.text[:500],
                        written_at=line.written_at,
                        conversations=cites,
                    )
                )
    if not (items or left_out or report.errors):
        raise nothing_to_import()
    cited = {name for item in items if item.kind == "memory" for name in item.conversations}
    for item in items:
        item.ticked_at_first = item.kind == "memory" or item.conversations[0] in cited
    items.sort(key=lambda item: (item.kind != "memory", not item.ticked_at_first))
    left_out.update(problem.code for problem in report.errors)
    left_out["invalid"] += report.skipped - len(report.errors)
    return Preview(
        items=items,
        people=len(reading.people),
        left_out=+left_out,
        problems=report.errors[:50],
        notes=report.notes[:50],
    )
