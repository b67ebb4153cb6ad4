"""What a deletion takes, for the server and the offline fixture alike. Nothing here does any I/O."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from memoryportal.core.asking import Marks
from memoryportal.core.assertions import Channel, Place, TurnPlace, Turns
from memoryportal.core.deletion_rules import Standing, guards_after, not_yet_deleted, quoted_turns
from memoryportal.core.retained import Retained, left_by_deletion


class DeletionKind(StrEnum):
    """What was asked to be deleted."""

    RECORD = "record"
    VERSION = "version"
    SELECTION = "selection"
    MATCHES = "matches"
    NAMESPACE = "namespace"
    EVERYTHING = "everything"
    CONVERSATION = "conversation"
    TURNS = "turns"
    EXPIRY = "expiry"
    PRUNING = "pruning"
    UNUSED = "unused"
    IMPORT = "import"
    ERASURE = "erasure"


@dataclass(frozen=True)
class Target:
    """What is to go, all of it one person's."""

    kind: DeletionKind
    records: Collection[int] = ()  # With all their versions.
    versions: Collection[int] = ()  # Their records stay, unless among `records`.
    conversations: Collection[str] = ()
    turns: Collection[TurnPlace] = ()
    with_turns_of: Collection[int] = ()  # Records. The turns that their going versions cite go too.
    guard: bool = False
    kept: Collection[int] | None = None  # Records that stay, though what they came from goes.
    uploads: int | None = None
    import_id: str | None = None  # Its assertions go, and its turns, which leave no tombstones.
    standing_in: Collection[int] = ()  # Of the versions that stay without them: see core.deletion_rules.Undone.
    unpinned: Collection[int] = ()
    unconfirmed: Collection[int] = ()
    namespace: str | None = None  # Its idempotency keys go.
    cited_earlier: Collection[str] = ()  # Conversations: by a record that has gone already, or that loses its evidence.
    # Where a record's current version is among `versions`: see `with_successors`.
    returning: Collection[int] = ()  # Earlier versions that become current.
    returning_guarded: int = 0  # How many of them have a wording that the person has deleted or corrected elsewhere.

    @property
    def memories_kept(self) -> int | None:
        return None if self.kept is None else len(self.kept)

    @property
    def takes_every_conversation(self) -> bool:
        """Even their ids, so it names none."""
        return self.kind == DeletionKind.ERASURE

    def with_successors(self, successors: Mapping[int, Standing | None]) -> "Target":
        """A record that loses its current version goes back to an earlier one, or else goes whole."""
        by_record = {record: each for record, each in successors.items() if record not in self.records}
        bare = {record for record, each in by_record.items() if each is None}
        returning = list(filter(None, by_record.values()))
        return replace(
            self,
            records={*self.records, *bare},
            returning=[each.key for each in returning],
            returning_guarded=sum(each.is_guarded for each in returning),
        )


class Going(NamedTuple):
    """A version that goes. The routine deletion_load gives these."""

    key: int
    id: str
    record_key: int
    record_id: str
    is_whole: bool  # Its record goes too.
    is_current: bool
    wording: bytes
    cited: Sequence[Place]
    # The rest are for the server's search and its other stores.
    text: str = ""
    data_json: str | None = None
    scope: str = ""
    namespace: str = ""
    written_at: str | None = None
    external_ids: Sequence[str] = ()
    channels_without_id: Sequence[str] = ()  # Of its assertions that have no external id.
    has_vector: bool = False

    @property
    def may_have_copies_without_id(self) -> bool:
        """What only the person has typed, the application has never had."""
        return any(channel != Channel.PORTAL for channel in self.channels_without_id)


@dataclass(frozen=True)
class Taking:
    target: Target
    versions: list[Going]
    turns: list[TurnPlace]  # Each gets a tombstone, whether or not it is held here.
    guards: list[bytes]

    @cached_property
    def records(self) -> list[Going]:
        """The current version of each record that goes whole."""
        return [version for version in self.versions if version.is_whole and version.is_current]

    @property
    def other_versions(self) -> int:
        return len(self.versions) - len(self.records)

    @property
    def cited(self) -> list[Place]:
        return [place for version in self.versions for place in version.cited]

    @property
    def sources_left(self) -> set[str]:
        """The conversations that it came from, and that do not go with it."""
        return {*self.target.cited_earlier, *(name for name, _ in self.cited)} - set(self.target.conversations)

    def staying(self, of_kept_records: Iterable[str]) -> list[str]:
        """By their ids, those of the versions that do not go."""
        return sorted(set(of_kept_records) - {version.id for version in self.versions})

    @property
    def left(self) -> list[Retained]:
        return left_by_deletion(memories_kept=self.target.memories_kept, guards=self.guards)


def taking(target: Target, versions: list[Going], marks: Marks, turns_at: Callable[[Sequence[Place]], Turns]) -> Taking:
    """`versions` are those that the target names, or whose records it names."""
    quoted = quoted_turns(place for each in versions if each.record_key in target.with_turns_of for place in each.cited)
    turns = sorted({*target.turns, *not_yet_deleted(quoted, turns_at(quoted))})
    cited_by_whole = [place for version in versions if version.is_whole for place in version.cited]
    guards = guards_after(marks, (each.wording for each in versions), cited_by_whole) if target.guard else []
    return Taking(target, versions, turns, guards)
