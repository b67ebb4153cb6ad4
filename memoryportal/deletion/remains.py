"""Where deleted words may still stand. A receipt keeps the places, and says which are held whenever it is shown."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from memoryportal.accounts.models import Person
from memoryportal.conversations.lookup import at_places, held_turns
from memoryportal.conversations.models import Conversation
from memoryportal.core.assertions import TurnPlace
from memoryportal.core.deletion_rules import ConversationState
from memoryportal.db.calls import call_sql
from memoryportal.deletion.models import Retained
from memoryportal.memories.models import Version


@dataclass(frozen=True)
class Places:
    """Ids only, so that it can go in a receipt and the ledger."""

    cited: Sequence[str] = ()  # Conversations that what went cited,
    elsewhere: Sequence[str] = ()  # and those of them that the application kept to itself.
    searched: bool = False  # For all of its rare words. If so, the rest is all that was found.
    turns: Sequence[TurnPlace] = ()
    versions: Sequence[str] = ()
    twins: Sequence[str] = ()
    titles: Sequence[str] = ()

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
    def version_ids(self) -> list[str]:
        return [*self.twins, *self.versions]

    @property
    def conversations(self) -> dict[str, list[int]]:
        """Those held here, each with the turns in which the rare words were found."""
        turns = defaultdict(list, {name: [] for name in (*self.cited_here, *self.titles)})  # type: ignore[var-annotated]
        for name, number in self.turns:
            turns[name].append(number)
        return dict(turns)


def kept_by_application(person: Person, conversation_ids: Collection[str]) -> list[str]:
    states = _conversations(person, conversation_ids)
    return [name for name in conversation_ids if states[name].is_kept_by_application]


def still_held(person: Person, receipts: Sequence[Places]) -> list[StillHeld]:
    """For several of one person's receipts, in four queries at most."""
    conversations = _conversations(person, {name for each in receipts for name in each.cited})
    turns = _held_turns(person, {place for each in receipts for place in each.turns})
    versions = _held_versions(person, {id_ for each in receipts for id_ in (*each.versions, *each.twins)})
    titles = _with_titles(person, {name for each in receipts for name in each.titles})
    return [
        StillHeld(
            each.searched,
            cited_here=[name for name in each.cited if conversations[name].has_text],
            cited_elsewhere=[name for name in each.elsewhere if conversations[name].is_kept_by_application],
            turns=[place for place in each.turns if place in turns],
            versions=[id_ for id_ in each.versions if id_ in versions],
            twins=[id_ for id_ in each.twins if id_ in versions],
            titles=[name for name in each.titles if name in titles],
        )
        for each in receipts
    ]


def in_order(retained: Iterable[str]) -> list[str]:
    listed = set(retained)
    return [what for what in Retained.values if what in listed]


def _conversations(person: Person, names: Collection[str]) -> dict[str, ConversationState]:
    rows = call_sql("deletion_conversations", person.pk, list(names)) if names else []
    found = {row.name: ConversationState(row.has_text, row.was_received, row.is_deleted) for row in rows}
    return dict.fromkeys(names, ConversationState()) | found


def _with_titles(person: Person, names: Collection[str]) -> set[str]:
    if not names:
        return set()
    titled = Conversation.objects.of(person).filter(external_id__any=names).exclude(title=None)
    return set(titled.values_list("external_id", flat=True))


def _held_turns(person: Person, places: Collection[TurnPlace]) -> set[TurnPlace]:
    if not places:
        return set()
    return set(at_places(held_turns(person), places).values_list("conversation__external_id", "number"))


def _held_versions(person: Person, ids: Collection[str]) -> set[str]:
    return (
        set(Version.objects.of(person).filter(public_id__any=ids).values_list("public_id", flat=True)) if ids else set()
    )
