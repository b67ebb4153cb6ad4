"""Writes, corrects, restores and confirms. Each locks the person, loads, lets core/write_rules.py decide, and saves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from memoryportal.accounts.consent import ask_to_lock_for_writing, lock_for_writing, require_memory_on
from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.core.asking import Asked, Writer, ask_to_correct, ask_to_restore, ask_to_write
from memoryportal.core.assertions import Channel
from memoryportal.core.batches import write_each
from memoryportal.core.consent import Deed
from memoryportal.core.drafts import Amendment, Batch, Draft
from memoryportal.core.errors import Refusal
from memoryportal.core.holdings import Holdings, Stored
from memoryportal.core.idempotency import checked_key
from memoryportal.core.records import HeldVersion
from memoryportal.core.write_rules import Outcome as Outcome
from memoryportal.memories.embeddings import model_name
from memoryportal.memories.idempotency import Claim
from memoryportal.memories.loading import assertions_of, holdings_of, load
from memoryportal.memories.lookup import refuse_a_colleagues
from memoryportal.memories.saving import save
from memoryportal.memories.visibility import OwnRecord, ask_to_show_own
from memoryportal.metering.attempts import Attempt, operation
from memoryportal.operations.models import Operation


@dataclass(frozen=True)
class Written:
    record: OwnRecord
    outcome: Outcome
    request_id: str


def write_memory(
    principal: Principal,
    draft: Draft,
    *,
    idempotency_key: str | None = None,
    evidence_limit: int | None = None,
    merges_metadata: bool = False,
    are_related: Callable[[str, str], bool] | None = None,
) -> Written:
    attempt = Attempt(principal, Operation.WRITE, scope=draft.scope, namespace=draft.namespace)
    with attempt.transaction():
        locked = ask_to_lock_for_writing(principal)
        claim = None if idempotency_key is None else Claim(attempt, idempotency_key, draft).taken()
        person = locked()
        # The time is taken after the lock, so that writes which queued for it are dated in the order of their effect.
        holdings, now = holdings_of(person), timezone.now()
        asked = ask_to_write(draft, _writer(principal, holdings), now)
        asked = replace(asked, merges_metadata=merges_metadata, are_related=are_related)
        if first := claim and claim.first_answer():
            load(person, holdings, ids=[first["id"]])
            attempt.status, key = first["outcome"], holdings.written_before(first["id"], now).row or 0
        else:
            if draft.supersedes:
                refuse_a_colleagues(principal, draft.supersedes)
            stored = _store(attempt, person, holdings, asked, now)
            attempt.status, key = stored.outcome, stored.version.row or 0
            if claim:
                claim.keep({"id": stored.version.id, "outcome": stored.outcome})
        shown = attempt.while_committing(ask_to_show_own(principal, key, evidence_limit))
    return Written(shown(), Outcome(attempt.status), attempt.request_id)


def write_batch(
    principal: Principal, batch: Batch, *, idempotency_key: str | None = None, evidence_limit: int | None = None
) -> list[Written | Refusal]:
    principal.require(Ability.WRITE)
    with Attempt(principal, Operation.WRITE).refusals_recorded():
        require_memory_on(principal.person)
        if idempotency_key is not None:
            checked_key(idempotency_key)

    def write(draft: Draft, key: str | None) -> Written:
        return write_memory(principal, draft, idempotency_key=key, evidence_limit=evidence_limit)

    return write_each(batch, idempotency_key, write)


def amend_record(
    principal: Principal, version_id: str, amendment: Amendment, *, evidence_limit: int | None = None
) -> OwnRecord:
    with operation(principal, Operation.WRITE) as attempt:
        person = lock_for_writing(principal, Deed.AMEND)
        holdings, current = _holding(principal, person, version_id)
        holdings.amend(current, amendment)
        save(person, holdings, timezone.now())
        attempt.status, attempt.scope, attempt.namespace = "amended", current.scope, current.namespace
        return _shown(principal, current, evidence_limit)


def correct_record(principal: Principal, version_id: str, *, text: str, evidence_limit: int | None = None) -> OwnRecord:
    """If another record already says that, the two become one, and that one is returned."""
    with operation(principal, Operation.WRITE) as attempt:
        person = lock_for_writing(principal, Deed.CORRECT)
        (holdings, current), now = _holding(principal, person, version_id), timezone.now()
        asked = ask_to_correct(current, text, _writer(principal, holdings), now)
        return _shown(principal, _store(attempt, person, holdings, asked, now).version, evidence_limit)


def restore_version(principal: Principal, version_id: str, *, evidence_limit: int | None = None) -> OwnRecord:
    with operation(principal, Operation.WRITE) as attempt:
        person = lock_for_writing(principal, Deed.RESTORE)
        (holdings, earlier), now = _holding(principal, person, version_id), timezone.now()
        (assertions,) = assertions_of(person, [earlier.row or 0]).values()
        writer = _writer(principal, holdings)
        asked = ask_to_restore(holdings.current_of(earlier), earlier, assertions, writer, now)
        return _shown(principal, _store(attempt, person, holdings, asked, now).version, evidence_limit)


@transaction.atomic
def confirm_record(principal: Principal, version_id: str, *, evidence_limit: int | None = None) -> OwnRecord:
    person = lock_for_writing(principal, Deed.CONFIRM)
    refuse_a_colleagues(principal, version_id)
    (current,) = _confirm(principal, person, [version_id], lambda held, now: [held.confirm_one(version_id, now)])
    return _shown(principal, current, evidence_limit)


@transaction.atomic
def confirm_records(principal: Principal, ids: Sequence[str], *, those_left: bool = False) -> int:
    person = lock_for_writing(principal, Deed.CONFIRM)
    return len(_confirm(principal, person, ids, lambda held, now: held.confirm(ids, now, those_left=those_left)))


def _confirm(
    principal: Principal, person: Person, ids: Sequence[str], confirm: Callable[[Holdings, datetime], list[HeldVersion]]
) -> list[HeldVersion]:
    holdings, now = holdings_of(person), timezone.now()
    load(person, holdings, ids=ids)
    versions = confirm(holdings, now)
    save(person, holdings, now)
    log_access(principal, Action.VIEW, records=len(versions))
    return versions


def _store(attempt: Attempt, person: Person, holdings: Holdings, asked: Asked, now: datetime) -> Stored:
    keys = load(person, holdings, [asked], new_keys=1)
    stored = holdings.write(asked, now)
    save(person, holdings, now, keys=keys)
    attempt.status, attempt.scope, attempt.namespace = asked.new.change, stored.version.scope, stored.version.namespace
    if stored.version is asked.new and stored.version.is_current:
        attempt.model = model_name()
    return stored


def _holding(principal: Principal, person: Person, version_id: str) -> tuple[Holdings, HeldVersion]:
    refuse_a_colleagues(principal, version_id)
    holdings = holdings_of(person)
    load(person, holdings, ids=[version_id])
    return holdings, holdings.require(version_id, timezone.now())


def _writer(principal: Principal, holdings: Holdings) -> Writer:
    return Writer(principal.writer, Channel.PORTAL if principal.in_portal else Channel.API, holdings.marks)


def _shown(principal: Principal, version: HeldVersion, evidence_limit: int | None) -> OwnRecord:
    return ask_to_show_own(principal, version.row or 0, evidence_limit)()
