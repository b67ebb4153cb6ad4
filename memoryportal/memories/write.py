"""The rules of a write, in the order in which they apply."""

import json
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from django.utils import timezone

from memoryportal.accounts.consent import lock_for_writing
from memoryportal.accounts.metering import operation
from memoryportal.accounts.models import Organisation, Person
from memoryportal.accounts.principal import Principal
from memoryportal.errors import Conflict, Forbidden, Gone, Invalid
from memoryportal.memories import versions
from memoryportal.memories.drafts import Draft
from memoryportal.memories.guard import pass_guard
from memoryportal.memories.idempotency import claim
from memoryportal.memories.lookup import current_of, own_version, readable_versions
from memoryportal.memories.models import Channel, Derivation, Scope, Version, live
from memoryportal.memories.versions import Unsaved
from memoryportal.memories.visibility import OwnRecord, show_own
from memoryportal.operations.models import Operation


class Outcome(StrEnum):
    CREATED = "created"
    DUPLICATE = "duplicate"
    HISTORY = "history"
    SUPERSEDED = "superseded"


@dataclass(frozen=True)
class Written:
    record: OwnRecord
    outcome: Outcome
    request_id: str


def write_memory(principal: Principal, draft: Draft, *, idempotency_key: str | None = None) -> Written:
    with operation(principal, Operation.WRITE, scope=draft.scope, namespace=draft.namespace) as attempt:
        person = lock_for_writing(principal)
        claimed = claim(attempt, idempotency_key, draft)
        if claimed and attempt.replayed:
            attempt.status = claimed.first_answer["outcome"]
            first = _first_version(principal, claimed.first_answer["id"])
            return Written(show_own(principal, first), Outcome(attempt.status), attempt.request_id)
        # Read after the lock, so that writes which queued for it are dated in the order in which they apply.
        now = timezone.now()
        new = versions.from_draft(
            person,
            draft,
            channel=channel_of(principal),
            pinned=principal.in_portal,
            written_at=now,
            written_by=draft.written_by or principal.writer,
            event_time=draft.event_time or now,
        )
        named = own_version(principal, draft.supersedes) if draft.supersedes else None
        version, outcome = apply_write(person, draft, new, superseded=named, now=now)
        attempt.status, attempt.scope, attempt.namespace = outcome, version.scope, version.namespace
        if claimed:
            claimed.keep({"id": version.public_id, "outcome": outcome})
        return Written(show_own(principal, version), outcome, attempt.request_id)


def apply_write(
    person: Person, draft: Draft, new: Unsaved, *, superseded: Version | None, now: datetime
) -> tuple[Version, Outcome]:
    """The caller holds the person's lock. Returns the version that now holds the text."""
    if superseded:
        _require_same_place(draft, superseded)
    require_scope_allowed(person.organisation, superseded.scope if superseded else draft.scope)
    current = current_of(superseded) if superseded else _holder_of_key(person, draft, now)

    if duplicate := _duplicate(person, new.version, current, by_text=not (draft.key or superseded)):
        versions.add_evidence(duplicate, new)
        if new.version.channel == Channel.PORTAL:  # Typing what is already there is a way to say "that's right".
            versions.confirm(duplicate, now)
        return duplicate, Outcome.DUPLICATE
    pass_guard(person, new, claimed_time=draft.event_time)
    if current is None:
        versions.start_records([new])
        return new.version, Outcome.CREATED
    if draft.key and new.version.happened_at < current.happened_at:
        return _as_history(current, new), Outcome.HISTORY
    if current.pinned and new.version.derivation != Derivation.STATED:
        detail = "The person corrected or confirmed this record, so only a stated write may replace it."
        raise Conflict(detail, code="pinned")
    if superseded and not superseded.is_current:
        raise not_current("supersedes")
    versions.replace(current, new)
    return new.version, Outcome.SUPERSEDED


def channel_of(principal: Principal) -> Channel:
    return Channel.PORTAL if principal.in_portal else Channel.API


def require_scope_allowed(organisation: Organisation, scope: str) -> None:
    if scope == Scope.ORG and organisation.sharing != "on":
        raise Forbidden("scope: this organisation has sharing off, so write it as user.", code="sharing_off")


def not_current(field: str) -> Conflict:
    detail = f"{field}: names a version that has been replaced; fetch the record and use its current id."
    return Conflict(detail, code="not_current")


def _first_version(principal: Principal, version_id: str) -> Version:
    for version in readable_versions(principal, [version_id]):
        return version
    raise Gone("What this Idempotency-Key wrote has been deleted since, so it is not written again.", code="deleted")


def _require_same_place(draft: Draft, superseded: Version) -> None:
    for field in sorted({"scope", "namespace"} & draft.model_fields_set):
        if getattr(draft, field) != getattr(superseded, field):
            raise Invalid(f"{field}: a new version keeps its record's {field}, so leave it out.")


def _holder_of_key(person: Person, draft: Draft, now: datetime) -> Version | None:
    if draft.key is None:
        return None
    place = Version.objects.of(person).filter(is_current=True, scope=draft.scope, namespace=draft.namespace)
    holder = place.filter(key=draft.key).select_related("record").first()
    if holder and holder.expires_at and holder.expires_at <= now:
        # A new version would keep the expired text alive as history, so the key starts a new record.
        holder.record.versions.update(key=None)
        return None
    return holder


def _duplicate(person: Person, new: Version, current: Version | None, *, by_text: bool) -> Version | None:
    if by_text:
        same = Version.objects.of(person).filter(live(), wording=new.wording, scope=new.scope, namespace=new.namespace)
        return same.select_related("record").first()
    if current and bytes(current.wording) == new.wording and _canonical(current) == _canonical(new):
        return current
    return None


def _as_history(current: Version, new: Unsaved) -> Version:
    """A late write that is sent again adds no second copy."""
    version = new.version
    alike = current.record.versions.filter(wording=version.wording, event_time=version.event_time, is_current=False)
    for earlier in alike:
        if earlier.happened_at == version.happened_at and _canonical(earlier) == _canonical(version):
            versions.add_evidence(earlier, new)
            return earlier
    versions.keep_as_history(current, new)
    return version


def _canonical(version: Version) -> str:
    """As text, because Python holds that true equals 1."""
    return json.dumps(version.data, sort_keys=True)
