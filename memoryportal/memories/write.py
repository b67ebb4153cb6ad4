"""The rules of a write, in the order in which they apply."""

import json
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from django.utils import timezone

from memoryportal.accounts.consent import lock_for_writing, require_memory_on
from memoryportal.accounts.models import Organisation, Person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.core.drafts import Draft
from memoryportal.core.errors import Conflict, Forbidden, Gone, Invalid
from memoryportal.db.calls import as_bytea, call_sql
from memoryportal.memories import versions
from memoryportal.memories.embeddings import embedder, model_name
from memoryportal.memories.guard import fingerprints_of, pass_guard
from memoryportal.memories.idempotency import Claim
from memoryportal.memories.lookup import current_of, own_version, readable_versions
from memoryportal.memories.models import Channel, Derivation, Scope, Version, live
from memoryportal.memories.search_index import corpus_of, term_frequencies
from memoryportal.memories.versions import Unsaved
from memoryportal.memories.visibility import OwnRecord, from_rows, show_own
from memoryportal.metering.attempts import Attempt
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
    attempt = Attempt(principal, Operation.WRITE, scope=draft.scope, namespace=draft.namespace)
    with attempt.refusals_recorded():
        principal.require(Ability.WRITE)
        require_memory_on(principal.person)
        claim = None if idempotency_key is None else Claim(attempt, idempotency_key, draft)
    if started := _start_record_at_once(attempt, draft, claim):
        return Written(started, Outcome.CREATED, attempt.request_id)
    with attempt.transaction():
        person = lock_for_writing(principal)
        if first := claim and claim.first_answer():
            attempt.status = first["outcome"]
            record = show_own(principal, _first_version(principal, first["id"]))
            return Written(record, Outcome(attempt.status), attempt.request_id)

        # After the lock, so that writes which queued for it are dated in the order in which they apply.
        now = timezone.now()
        named = own_version(principal, draft.supersedes) if draft.supersedes else None
        version, outcome = apply_write(person, draft, _unsaved(principal, draft, now), superseded=named, now=now)
        if claim:
            claim.keep({"id": version.public_id, "outcome": outcome})
        attempt.status, attempt.scope, attempt.namespace = outcome, version.scope, version.namespace
        if outcome in (Outcome.CREATED, Outcome.SUPERSEDED):
            attempt.model = model_name()
        return Written(show_own(principal, version), outcome, attempt.request_id)


def _unsaved(principal: Principal, draft: Draft, now: datetime) -> Unsaved:
    writer = {
        "channel": channel_of(principal),
        "pinned": principal.in_portal,
        "written_by": draft.written_by or principal.writer,
    }
    return versions.from_draft(principal.person, draft, **writer, written_at=now, event_time=draft.event_time or now)


def _start_record_at_once(attempt: Attempt, draft: Draft, claim: Claim | None) -> OwnRecord | None:
    """A plain new fact takes one round trip. None if any rule of `apply_write` might have a say."""
    principal, person = attempt.principal, attempt.principal.person
    is_allowed = draft.scope == "user" or person.organisation.sharing == "on"
    if draft.supersedes or len(draft.evidence) > 1 or not is_allowed or embedder():
        return None
    new = _unsaved(principal, draft, timezone.now())
    version, terms = new.version, term_frequencies(draft.text)
    fields = {**vars(version), "_state": None, "wording": as_bytea(version.wording)}
    index = (corpus_of(version), list(terms), list(terms.values()))
    event = attempt.event() | {"status": Outcome.CREATED}
    rows = call_sql(
        "memories_start_record",
        fields,
        person.consent,
        fingerprints_of(person, new),
        *index,
        claim and claim.row(),
        event,
    )
    return next((record for record in from_rows(principal, rows) if isinstance(record, OwnRecord)), None)


def apply_write(
    person: Person, draft: Draft, new: Unsaved, *, superseded: Version | None, now: datetime, merge: bool = True
) -> tuple[Version, Outcome]:
    """The caller holds the person's lock. Returns the version that now holds the text."""
    if superseded:
        _require_same_place(draft, superseded)
    require_scope_allowed(person.organisation, superseded.scope if superseded else draft.scope)
    current = current_of(superseded) if superseded else _holder_of_key(person, draft, now)

    if duplicate := _duplicate(person, new.version, current, by_text=merge and not (draft.key or superseded)):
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
