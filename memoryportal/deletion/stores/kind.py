"""What a kind of store must be able to say and do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Any

from memoryportal.accounts.models import Person
from memoryportal.core.assertions import TurnPlace
from memoryportal.core.ids import new_id
from memoryportal.core.retained import Retained
from memoryportal.deletion.models import Stage, StageStatus, Store

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

PATIENCE = timedelta(days=3)


@dataclass(frozen=True)
class Loss:
    """What a deletion takes, as far as any store needs to know."""

    at: datetime
    has_text: bool
    has_versions: bool
    has_vectors: bool
    has_conversation_parts: bool  # Turns or conversations, held here or not.
    has_external_ids: bool
    lacks_external_ids: bool  # The application wrote some of it under no id of its own.
    has_backups: bool  # `backup` has been used.


@dataclass(frozen=True)
class Removed:
    """What has just left our tables, by the keys of versions."""

    owner: Person
    versions: Sequence[int]
    drawing_on_turns: Collection[int]  # They stay, and were indexed by the words of turns that went.


@dataclass(frozen=True)
class Order:
    """What another store is asked to remove."""

    receipt_id: str
    subject: str | None  # None when it must not be told, or is not known.
    is_anonymous: bool = False  # It must not be told.
    is_erased: bool = False
    for_everyone: bool = False  # A shared record may be in anyone's cache.
    record_ids: list[str] = field(default_factory=list)
    external_ids: list[str] = field(default_factory=list)
    conversation_ids: list[str] = field(default_factory=list)
    turns: list[TurnPlace] = field(default_factory=list)


class NotPurged(Exception):
    """Its message is stored and shown to the operator, so it must not quote the store's own answer."""

    def __init__(self, cause: str, *, wait: timedelta = timedelta(0)) -> None:
        super().__init__(cause)
        self.wait = wait  # The least that the store asks for before the next try.


class NeverPurged(NotPurged):
    """Trying again would not help."""


class Kind:
    name: str
    rank: int  # Where its stages come on a receipt.
    flags: tuple[str, ...] = ()  # Those of `store add` that it needs. With none, it is a part of Memory Portal.
    optional_flags: tuple[str, ...] = ()
    title: "StrOrPromise" = ""  # For a receipt, in place of the store's name.
    when_purged: "StrOrPromise" = ""
    when_no_memory_went: "StrOrPromise" = ""  # In place of that, if it differs.

    def declare(self, flags: dict[str, Any]) -> dict[str, Any]:
        """Checks the flags, and returns the fields of a `Store`."""
        raise NotImplementedError

    def is_reached(self, store: Store, loss: Loss) -> bool:
        return loss.has_text

    def left_behind(self, stores: Sequence[Store], loss: Loss) -> Retained | None:
        """What a receipt must admit to, given all the stores of this kind."""
        return None

    def ages_out_by(self, store: Store, loss: Loss) -> date | None:
        return None

    def begin(self, stage: Stage, removed: Removed, now: datetime) -> None:
        """Gives a new stage its status."""
        raise NotImplementedError


class RemoteKind(Kind):
    """A store that a job calls over the network."""

    rank = 1
    is_tried_at_once = False  # Before the deletion is answered.

    def begin(self, stage: Stage, removed: Removed, now: datetime) -> None:
        stage.status, stage.job_id, stage.due_at = StageStatus.QUEUED, new_id("job"), now + PATIENCE

    def purge(self, store: Store, order: Order, stage: Stage, *, seconds: float) -> int | None:
        """Returns how many things it removed, once it has looked and found none left; or None, if it marks the stage
        itself. Raises NotPurged."""
        raise NotImplementedError

    def check(self, store: Store) -> None:
        """Raises NotPurged if a purge would fail just now. It deletes nothing."""
