"""What a receipt says is retained. It keeps the places where deleted words stood, and is told which are held now."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from memoryportal.core.assertions import Place, TurnPlace
from memoryportal.core.deletion_rules import ConversationState


class Retained(StrEnum):
    """In the order in which a receipt lists them."""

    SOURCE_CONVERSATION = "source_conversation"
    OTHER_CONVERSATIONS = "other_conversations"
    MEMORIES = "memories"
    SAME_WORDING = "same_wording"
    OTHER_MEMORIES = "other_memories"
    RELEARN_GUARD = "relearn_guard"
    SUBJECT_FINGERPRINT = "subject_fingerprint"
    OPERATIONAL_HISTORY = "operational_history"
    ROWS_WITHOUT_ID = "rows_without_id"
    DATABASE_FILES = "database_files"
    WRITE_AHEAD_LOG = "write_ahead_log"
    BACKUPS = "backups"


@dataclass(frozen=True)
class Places:
    """Ids and times only, so that it can go in a receipt and the ledger."""

    cited: Sequence[str] = ()  # Conversations that what went cited.
    searched: bool = False  # For all of its rare words. If so, the rest is all that was found.
    turns: Sequence[TurnPlace] = ()
    versions: Sequence[str] = ()
    twins: Sequence[str] = ()
    titles: Sequence[str] = ()
    kept: Sequence[str] = ()  # The versions of the records that stayed.
    written: Sequence[str] = ()  # When the oldest and the newest of what went was written. It tells receipts apart.

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Places":
        return cls(**{**stored, "turns": [tuple(place) for place in stored["turns"]]})


@dataclass(frozen=True)
class StillHeld:
    searched: bool = False
    cited_here: list[str] = field(default_factory=list)
    cited_elsewhere: list[str] = field(default_factory=list)
    turns: list[TurnPlace] = field(default_factory=list)
    versions: list[str] = field(default_factory=list)
    twins: list[str] = field(default_factory=list)
    titles: list[str] = field(default_factory=list)
    kept_have_gone: bool = False

    @property
    def retained(self) -> set[Retained]:
        held = {
            Retained.SOURCE_CONVERSATION: self.cited_here or self.cited_elsewhere,
            Retained.OTHER_CONVERSATIONS: self.conversations.keys() - self.cited_here,
            Retained.SAME_WORDING: self.twins,
            Retained.OTHER_MEMORIES: self.versions,
        }
        return {what for what, any_held in held.items() if any_held}

    @property
    def after_erasure(self) -> "StillHeld":
        return StillHeld(cited_elsewhere=self.cited_elsewhere)

    @property
    def version_ids(self) -> list[str]:
        return [*self.twins, *self.versions]

    @property
    def conversations(self) -> dict[str, list[int]]:
        """Those held here, each with the turns in which the rare words were found."""
        turns = defaultdict(list, {name: [] for name in (*self.cited_here, *self.titles)})  # type: ignore[var-annotated]
        for name, number in self.turns:
            turns[name].append(number)
        return dict(turns)


class Held(NamedTuple):
    """What a person has now, or as much of it as some receipts ask about."""

    conversations: Mapping[str, ConversationState]
    turns: Container[Place]
    versions: Container[str]

    def among(self, places: Places) -> StillHeld:
        return StillHeld(
            places.searched,
            cited_here=[name for name in places.cited if self.conversations[name].has_text],
            cited_elsewhere=[name for name in places.cited if self.conversations[name].is_kept_by_application],
            turns=[place for place in places.turns if place in self.turns],
            versions=[id_ for id_ in places.versions if id_ in self.versions],
            twins=[id_ for id_ in places.twins if id_ in self.versions],
            titles=[name for name in places.titles if self.conversations[name].has_title],
            kept_have_gone=bool(places.kept) and not any(id_ in self.versions for id_ in places.kept),
        )


def left_by_deletion(*, memories_kept: int | None, guards: Sequence[bytes]) -> list[Retained]:
    """A receipt keeps these."""
    left = {Retained.MEMORIES: memories_kept, Retained.RELEARN_GUARD: guards}
    return [what for what, any_left in left.items() if any_left]


def retained_now(
    left: Iterable[str], held: StillHeld | None, *, raised: Collection[bytes], guards: Container[bytes]
) -> list[str]:
    """`raised` are the deletion's guards, where they are known. It blocks nothing once the last has been lifted."""
    has_gone: dict[str, object] = {
        Retained.RELEARN_GUARD: raised and not any(mark in guards for mark in raised),
        Retained.MEMORIES: held and held.kept_have_gone,
    }
    return in_order([*(what for what in left if not has_gone.get(what)), *(held.retained if held else ())])


def removed_private_memory(*, records: int, versions: int, turns: int) -> bool:
    return bool(records or versions or turns)


def in_order(retained: Iterable[str]) -> list[str]:
    listed = set(retained)
    return [what.value for what in Retained if what in listed]
