"""What an import's conversation line comes to. The import stores that; its preview does not."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from django.utils import timezone

from memoryportal.conversations.lookup import as_cited
from memoryportal.conversations.models import Conversation, TurnState
from memoryportal.conversations.storing import Arrival, rows_of, texts_of
from memoryportal.core.assertions import CitedTurn, Place
from memoryportal.core.errors import Conflict, Gone, Refusal
from memoryportal.core.turns import Gap, NewTurn, not_yet_stored, require_open
from memoryportal.transfer.lines import ConversationLine, Declined


class Here(NamedTuple):
    """What is held already of one line's conversation."""

    texts: Mapping[int, str | None] = {}  # Of the turns that the line names.
    is_deleted: bool = False
    predates_import: bool = False
    exists: bool = False
    has_text: bool = False  # Looked up only for a line that is marked as deleted.

    @classmethod
    def of(cls, conversation: Conversation | None, line: ConversationLine, import_id: str | None) -> "Here":
        if conversation is None:
            return cls()
        texts = texts_of(conversation, (turn.turn for turn in line.every_turn))
        is_older = not import_id or conversation.import_id != import_id
        has_text = line.deleted and conversation.turns.filter(state=TurnState.AVAILABLE).exists()
        return cls(texts, conversation.deleted_at is not None, is_older, exists=True, has_text=has_text)


class Coming(NamedTuple):
    turns: Sequence[NewTurn] = ()
    gaps: Sequence[Gap] = ()
    is_deleted: bool = False
    refusal: Refusal | None = None

    @property
    def leaves_a_row(self) -> bool:
        return bool(self.turns or self.gaps or self.is_deleted)

    @property
    def is_citable(self) -> bool:
        """If its turns here are not the file's, a reference would quote other words."""
        return not (self.refusal and self.refusal.code == "turn_conflict")

    def as_cited(self, name: str, import_id: str) -> dict[Place, CitedTurn]:
        """As they will be found once they are stored."""
        arrival = Arrival(Conversation(external_id=name), None, self.turns, self.gaps)
        return {(name, row.number): as_cited(row) for row in rows_of(arrival, timezone.now(), import_id)}


def what_comes_in(line: ConversationLine, here: Here) -> Coming:
    try:
        require_open(is_deleted=here.is_deleted and not line.has_only_marks)
        fresh = not_yet_stored(here.texts, line.turns)
    except Gone:
        return Coming(refusal=Gone("The person deleted this conversation, so it stays out."))
    except Conflict:
        return Coming(refusal=_here_with_other_text())
    if here.predates_import and _may_be_another(line, here):
        return Coming(refusal=_here_with_other_text())
    if isinstance(line, Declined):
        return Coming()
    if here.predates_import:  # An import removes nothing that is already here, since that would need a receipt.
        return Coming(fresh)
    taken = {*here.texts, *(turn.turn for turn in fresh)}
    gaps = {gap.turn: gap for gap in reversed(line.removed_turns) if gap.turn not in taken}  # Of two, the first.
    return Coming(fresh, list(gaps.values()), line.deleted and not here.exists)


def _may_be_another(line: ConversationLine, here: Here) -> bool:
    """The file has lost words that stand here, and no turn that both have shows the two to be one conversation."""
    held = {number for number, text in here.texts.items() if text is not None}
    has_lost_them = (line.deleted and here.has_text) or any(gap.turn in held for gap in line.removed_turns)
    return has_lost_them and held.isdisjoint(turn.turn for turn in line.turns)


def _here_with_other_text() -> Conflict:
    return Conflict(
        "This conversation is here with text that the file does not have, so it is not cited; "
        "if an import brought that, undo both that import and this one, and import this again.",
        code="turn_conflict",
    )
