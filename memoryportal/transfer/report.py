from dataclasses import dataclass, field

from memoryportal.core.errors import Refusal
from memoryportal.core.ids import new_id
from memoryportal.transfer.lines import Note, Place, Problem

MOST_PROBLEMS_LISTED = 1_000


@dataclass
class Report:
    """What an import did. Messages name lines and fields, and quote no text."""

    import_id: str = field(default_factory=lambda: new_id("imp"))
    format: str = "memoryportal"
    resumed: bool = False  # It finished an interrupted run, whose id it has and whose rows count as duplicates.
    people: int = 0
    conversations: int = 0
    imported: int = 0
    duplicates: int = 0
    suppressed: int = 0
    skipped: int = 0
    errors: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)

    def skip(self, place: Place, reason: Refusal) -> None:
        self.skipped += 1
        if len(self.errors) < MOST_PROBLEMS_LISTED:
            self.errors.append(Problem.at(place, reason.detail, reason.code))

    def note(self, place: Place, note: Note) -> None:
        if len(self.notes) < MOST_PROBLEMS_LISTED:
            self.notes.append(Problem.at(place, note.message, note.code))
