"""Turns a write, a correction or a restore into the one shape that the rules decide on."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from memoryportal.core.assertions import Act, Assertion, Channel, Derivation, Place, longest
from memoryportal.core.drafts import DEFAULT_NAMESPACE, Draft
from memoryportal.core.errors import Conflict
from memoryportal.core.ids import new_id
from memoryportal.core.records import Change, HeldRecord, HeldVersion, Origin, Scope


class Marks(NamedTuple):
    """How one person's wordings and turns are recognised again. The server's are keyed fingerprints."""

    of_wording: Callable[[str], bytes]
    of_turn: Callable[[Place], bytes]

    def of_turns(self, places: Sequence[Place]) -> list[bytes]:
        """A reference to a whole conversation has none: it would block every other fact from that conversation."""
        return [self.of_turn(place) for place in places if place[1] is not None]


class Writer(NamedTuple):
    name: str
    channel: Channel
    marks: Marks

    @property
    def is_typing(self) -> bool:
        return self.channel == Channel.PORTAL


@dataclass(frozen=True)
class Asked:
    new: HeldVersion  # As it will be if it is stored.
    named: str | None = None  # The id of the version that it supersedes, or that is current in the record it revises.
    claimed_time: datetime | None = None  # An `event_time` that the writer gave.
    claimed_scope: dict[str, str] = field(default_factory=dict)  # A scope or namespace that the writer gave.
    earlier: Sequence[HeldVersion] = ()  # The history that an export brings with it.
    is_earlier: bool = False  # It is itself one of those.
    keeps_twins: bool = False  # Two records of one export stay two, even if they have the same text.
    is_another_export: bool = False  # Of the named record, which an earlier import brought in.
    only_repeats: bool = False  # It may join a version that says the same, and add none.
    merges_metadata: bool = False  # Into a duplicate's: a fact from two of Mem0's runs or agents belongs to both.
    are_related: Callable[[str, str], bool] | None = None  # Its text and that of a pinned version, to replace that.

    @property
    def is_typed_now(self) -> bool:
        """A restore and an import bring what was typed at another time."""
        return self.new.origin.lead.assertion.typed and not (self.new.change == Change.RESTORED or self.new.import_id)


def ask_to_write(draft: Draft, writer: Writer, now: datetime) -> Asked:
    assertion = assertion_in(draft, writer.channel, written_at=now)
    assertion = replace(assertion, typed=writer.is_typing, written_by=draft.written_by or writer.name)
    new = version_in(draft, [assertion], writer.marks)
    new.written_at, new.event_time = now, draft.event_time or now
    return Asked(new, draft.supersedes, draft.event_time, scope_in(draft))


def ask_to_correct(current: HeldVersion, text: str, writer: Writer, now: datetime) -> Asked:
    """A correction drops `data`, which said the old thing."""
    require_current(current, "id")
    assertion = Assertion(
        Derivation.STATED,
        writer.channel,
        Act.CORRECTED,
        typed=writer.is_typing,
        written_by=writer.name,
        source_type="direct_user_input",
        written_at=now,
        event_time=now,
    )
    new = _revision(current, Change.CORRECTED, text, [assertion], writer, now)
    new.metadata, new.external_ids = current.metadata, current.external_ids[:1]
    return Asked(new, current.id)


def ask_to_restore(
    current: HeldVersion, earlier: HeldVersion, assertions: Mapping[int, Assertion], writer: Writer, now: datetime
) -> Asked:
    """The words come back as of now, with their own assertions, and last as long as they or the record would have."""
    if earlier.is_current:
        raise Conflict("id: this version is the current one; name an earlier version.", code="already_current")
    until = longest([current.origin.expires_at, earlier.origin.expires_at])
    lead = assertions[earlier.origin.lead.number]
    restoring = replace(lead, act=Act.RESTORED, written_by=writer.name, written_at=now, event_time=now)
    again = [
        replace(each, expires_at=until, event_time=each.event_time and min(each.event_time, now))
        for each in (restoring, *assertions.values())  # It is first, so that it leads.
    ]
    new = _revision(current, Change.RESTORED, earlier.text, again, writer, now)
    new.metadata, new.data_json = earlier.metadata, earlier.data_json
    new.external_ids = (earlier.external_ids or current.external_ids)[:1]
    return Asked(new, current.id)


def require_current(version: HeldVersion, field_name: str) -> None:
    if not version.is_current:
        detail = f"{field_name}: names a version that has been replaced; fetch the record and use its current id."
        raise Conflict(detail, code="not_current")


def assertion_in(draft: Draft, channel: Channel, *, written_at: datetime | None) -> Assertion:
    return Assertion(
        draft.derivation,
        channel,
        written_by=draft.written_by,
        source_type=draft.source.type if draft.source else None,
        source_id=draft.source.id if draft.source else None,
        written_at=written_at,
        expires_at=draft.expires_at,
        references=draft.references,
        event_time=draft.event_time,
    )


def version_in(
    draft: Draft, assertions: Sequence[Assertion], marks: Marks, *, import_id: str | None = None
) -> HeldVersion:
    new = _version(draft.text, assertions, marks, import_id)
    new.scope, new.namespace, new.key = draft.scope, draft.namespace, draft.key
    new.data_json = None if draft.data is None else json.dumps(draft.data, ensure_ascii=False)
    new.metadata, new.event_time = draft.metadata or {}, draft.event_time
    new.external_ids = [draft.external_id] if draft.external_id else []
    return new


def scope_in(draft: Draft) -> dict[str, str]:
    return {name: getattr(draft, name) for name in ("namespace", "scope") if name in draft.model_fields_set}


def _revision(
    current: HeldVersion, change: Change, text: str, assertions: Sequence[Assertion], writer: Writer, now: datetime
) -> HeldVersion:
    new = _version(text, assertions, writer.marks)
    new.take_place_of(current)
    new.change, new.written_at, new.event_time = change, now, now
    return new


def _version(text: str, assertions: Sequence[Assertion], marks: Marks, import_id: str | None = None) -> HeldVersion:
    """Its lead is settled when it is stored, since only then are the cited turns known."""
    id_, origin = new_id("mem"), Origin.of(assertions, {})
    new = HeldVersion(id_, HeldRecord(id_), text, marks.of_wording(text), origin, Scope.USER, DEFAULT_NAMESPACE)
    new.import_id = import_id
    new.pin_for(assertions, is_here=not import_id)
    return new
