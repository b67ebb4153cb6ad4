"""The rules of a write, a correction and a restore, in the order in which they apply. Nothing here does any I/O."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, StrEnum, auto
from typing import Any, NamedTuple

from memoryportal.core.asking import Asked, Marks, require_current
from memoryportal.core.assertions import Channel, CitedTurn, Derivation, Place, Turns
from memoryportal.core.drafts import Amendment, Draft
from memoryportal.core.errors import Conflict, Forbidden, Invalid, Refusal
from memoryportal.core.hints.flags import flags_of
from memoryportal.core.limits import Metadata, checked
from memoryportal.core.records import Change, HeldVersion, Scope
from memoryportal.core.wording import as_seen

_LONGEST_MERGED_LIST = 50


class Outcome(StrEnum):
    CREATED = "created"
    DUPLICATE = "duplicate"
    HISTORY = "history"
    SUPERSEDED = "superseded"

    @property
    def may_ignore_fields(self) -> bool:
        """The version that answers was perhaps there already, with metadata and an expiry of its own."""
        return self in (Outcome.DUPLICATE, Outcome.HISTORY)


class Fate(Enum):
    HELD = auto()
    DELETED = auto()


class Precedent(NamedTuple):
    """What has become of what an imported line has in common with earlier ones. None if it has not been met."""

    row: Fate | None  # The very same row.
    version: Fate | None = None  # The version, and the record, whose ids an export gives.
    record: Fate | None = None


@dataclass(frozen=True)
class Existing:
    """What one person already holds that bears on one request."""

    may_share: bool
    refused: Collection[str]  # The flags that the organisation will not have stored.
    named: HeldVersion | None  # The version that the request names, or the holder of its key,
    current: HeldVersion | None  # and that record's current version.
    twin: HeldVersion | None  # Another live record with the same text, in the same scope and namespace.
    in_history: HeldVersion | None  # An earlier version of `current` that says the same of the same time.
    guards: Mapping[bytes, datetime]  # By mark, since when.
    turns: Turns
    marks: Marks
    now: datetime


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    joins: HeldVersion | None = None  # It already says this, and gains the assertions; no version is added.
    displaces: HeldVersion | None = None  # It becomes an earlier version, of the one that is added or joined.
    guards_displaced: bool = False
    lifts_guard: bool = False  # On the new wording.
    confirms: bool = False
    asserts: bool = True
    metadata: dict[str, Any] | None = None  # What the one that it joins has from now on, if that changes.


def decide(existing: Existing, asked: Asked) -> Decision:
    new, current = asked.new, existing.current
    for name, claimed in asked.claimed_scope.items():
        if current and claimed != getattr(current, name):
            raise Invalid(f"{name}: a new version keeps its record's {name}, so leave it out.")
    if (current or new).scope == Scope.ORG and not existing.may_share:
        raise Forbidden("scope: this organisation has sharing off, so write it as user.", code="sharing_off")
    if flags := refused_in(new.text, existing.refused):
        detail = f"text: may come under {', '.join(flags)}, which this organisation refuses to store; leave that out."
        raise Invalid(detail, code="refused_by_policy")

    if current and new.change != Change.WRITTEN:
        return _revise(current, existing, asked)

    if current and asked.is_another_export and _has_come_in(current, existing, new):
        raise Conflict("An earlier import brought this version in, with its assertions.", code="already_imported")
    if _cites_only_what_is_deleted(new, existing):
        raise Conflict("evidence: cites only what has been deleted; cite a later turn.", code="suppressed")
    if same := _already_saying_it(existing, new):  # Typing what is already there is a way to say "that's right".
        metadata = _metadata_for(same, asked, is_named=current is not None)
        return Decision(Outcome.DUPLICATE, joins=same, confirms=asked.is_typed_now, metadata=metadata)
    if asked.only_repeats and not (current and existing.in_history and _is_older(asked, current)):
        raise Conflict("What this repeats has changed or gone.", code="not_a_repeat")
    _pass_guard(existing, asked)
    if current is None:
        _require_worth_storing(existing, asked, replacing=None)
        return Decision(Outcome.CREATED, lifts_guard=True)
    if _is_older(asked, current):
        return Decision(Outcome.HISTORY, joins=existing.in_history, lifts_guard=True)
    if current.pinned and new.origin.lead.assertion.derivation != Derivation.STATED:
        detail = "This record has been corrected or confirmed, so only a stated write may replace it."
        raise Conflict(detail, code="pinned")
    _require_worth_storing(existing, asked, replacing=current)
    if current.pinned and asked.are_related and not asked.are_related(new.text, current.text):
        raise Conflict("This record has been corrected or confirmed, and is about something else.", code="unrelated")
    require_current(existing.named or current, "supersedes")
    return Decision(Outcome.SUPERSEDED, displaces=current, lifts_guard=True)


def history_to_keep(existing: Existing, asked: Asked) -> list[HeldVersion]:
    """Of the earlier versions that an import brings with a new record, those that could be written by themselves."""
    alone, kept = replace(existing, named=None, current=None, twin=None, in_history=None, may_share=True), []
    for each in asked.earlier:
        with suppress(Refusal):
            decide(alone, Asked(each, is_earlier=True))
            kept.append(each)
    return kept


def settled_by(precedent: Precedent) -> Fate | None:
    """Before `decide`: an import stores no row twice, and what was deleted stays out however it has changed since."""
    return Fate.DELETED if Fate.DELETED in precedent else precedent.row or precedent.version


def fields_ignored(draft: Draft, outcome: Outcome, *, metadata: object, expires_at: object, data: object) -> list[str]:
    """Those that a write gave, and that the version which answers it, with these values, did not take."""
    return draft.not_taken(metadata=metadata, expires_at=expires_at, data=data) if outcome.may_ignore_fields else []


def require_amendable(version: HeldVersion, amendment: Amendment) -> None:
    require_current(version, "id")
    if amendment.expires_at and version.pinned and not _lasts_beyond(amendment.expires_at, version.origin.expires_at):
        detail = "expires_at: this record has been typed, corrected or confirmed, so its life cannot be shortened."
        raise Conflict(detail, code="pinned")


def _lasts_beyond(wanted: datetime, until: datetime | None) -> bool:
    return until is not None and wanted >= until


def refused_in(text: str, refused: Collection[str]) -> list[str]:
    return [flag for flag in flags_of(text) if flag in refused] if refused else []


def _revise(current: HeldVersion, existing: Existing, asked: Asked) -> Decision:
    """A correction or a restore."""
    new, twin = asked.new, existing.twin
    if new.change == Change.CORRECTED and as_seen(new.text) == as_seen(current.text):
        return Decision(Outcome.DUPLICATE, joins=current, confirms=True, asserts=False)
    reworded = new.wording != current.wording
    joined = twin if twin and not (twin.key and current.key) else None  # Each key needs a record of its own.
    faces_guard = new.change == Change.CORRECTED and not asked.is_typed_now
    if reworded and faces_guard and not joined:
        _pass_guard(existing, asked)
    lifts = reworded and not (faces_guard and joined)  # Like a duplicate, that one neither passes a guard nor lifts it.
    return Decision(Outcome.SUPERSEDED, joins=joined, displaces=current, guards_displaced=reworded, lifts_guard=lifts)


def _require_worth_storing(existing: Existing, asked: Asked, *, replacing: HeldVersion | None) -> None:
    """A version that has already expired goes at once, with its record. Only an application may mean that."""
    if asked.new.has_expired(existing.now) and not asked.is_earlier:
        if replacing and (asked.new.import_id or replacing.pinned):
            raise Conflict("This has expired, and would take the record that it replaces with it.", code="expired")
        if asked.new.import_id:
            raise Conflict("This memory has expired.", code="expired")


def _is_older(asked: Asked, current: HeldVersion) -> bool:
    """Without a key, a write supersedes the record that it names, whatever its date."""
    return bool(asked.new.key or asked.is_another_export) and asked.new.last_happened_at < current.last_happened_at


def _has_come_in(current: HeldVersion, existing: Existing, new: HeldVersion) -> bool:
    is_the_current_one = current.says_the_same_as(new) and new.happened_at <= current.happened_at
    return is_the_current_one or existing.in_history is not None


def _already_saying_it(existing: Existing, new: HeldVersion) -> HeldVersion | None:
    """A write that names a key or a record is compared with that record alone."""
    if existing.current:
        return existing.current if existing.current.says_the_same_as(new) else None
    return None if new.key else existing.twin


def _metadata_for(same: HeldVersion, asked: Asked, *, is_named: bool) -> dict[str, Any] | None:
    """A duplicate's is merged, replaces the old or is ignored. A write that names the record means it."""
    given = asked.new.metadata
    if given and asked.merges_metadata:
        merged: dict[str, Any] = checked(Metadata, _merged(same.metadata, given), name="metadata")
        return merged
    return given if given and is_named and not asked.new.import_id else None


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {name: _merged(old.get(name), value) for name, value in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        return [*(each for each in old if each not in new), *new][-max(_LONGEST_MERGED_LIST, len(new)) :]
    return new


def _pass_guard(existing: Existing, asked: Asked) -> None:
    """What was deleted is not learned again from the same words or the same turn, until the person says it again."""
    if asked.is_typed_now:
        return
    marks = [asked.new.wording, *existing.marks.of_turns(asked.new.places)]
    deleted_at = max((existing.guards[mark] for mark in marks if mark in existing.guards), default=None)
    if deleted_at and not any(_says_it_again(place, deleted_at, existing, asked) for place in asked.new.places):
        raise Conflict(
            "This was deleted or corrected, so it is not learned again until the person says it in a later turn.",
            code="suppressed",
        )


def _cites_only_what_is_deleted(version: HeldVersion, existing: Existing) -> bool:
    """An export may bring a memory together with the gap that its deleted turn left."""
    turns = [existing.turns.get(place, CitedTurn()) for place in version.places]
    return bool(turns) and all(turn.is_deleted_here if version.import_id else turn.is_deleted for turn in turns)


def _says_it_again(place: Place, deleted_at: datetime, existing: Existing, asked: Asked) -> bool:
    assertion = asked.new.origin.lead.assertion
    if place[1] is None or assertion.derivation != Derivation.STATED or assertion.channel == Channel.IMPORT:
        return False
    if turn := existing.turns.get(place):
        is_first_hand = turn.is_persons_own and not (turn.is_imported or turn.is_deleted)
        return is_first_hand and turn.said_at is not None and turn.said_at > deleted_at
    # The application keeps this turn to itself, so its word for the time is all there is.
    is_unguarded = existing.marks.of_turn(place) not in existing.guards
    return is_unguarded and asked.claimed_time is not None and asked.claimed_time > deleted_at
