"""Gives an assistant the records that bear on a cue, and counts that it was given them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from django.utils import timezone
from pydantic import Field

from memoryportal.accounts.consent import require_memory_on
from memoryportal.accounts.metering import operation
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.errors import NotFound
from memoryportal.limits import ConversationId, Count, Cue, Ids, Input, Label, Metadata, Moment
from memoryportal.memories.drafts import DEFAULT_NAMESPACE, ScopeName
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.idempotency import claim
from memoryportal.memories.lookup import readable_versions
from memoryportal.memories.models import Scope, Version, live
from memoryportal.memories.read import Order, scan
from memoryportal.memories.search_index import rank
from memoryportal.memories.visibility import SHOWN_WITH, VisibleRecord, show
from memoryportal.operations.models import Operation
from memoryportal.sql import run_sql

# Rows are locked in id order, as deletion locks them. In score order, concurrent recalls deadlock.
_COUNT_USE = """
WITH locked AS (
    SELECT id FROM memories_record WHERE id = ANY(%(records)s::bigint[]) ORDER BY id FOR NO KEY UPDATE
), counted AS (
    UPDATE memories_record record SET use_count = use_count + 1, last_used_at = greatest(last_used_at, %(now)s)
    FROM locked WHERE record.id = locked.id
    RETURNING record.*, record.person_id = %(person)s AS is_own
), listed AS (
    INSERT INTO memories_retrieval (organisation_id, person_id, record_id, at, rank, request_id, conversation_id, turn)
    SELECT organisation_id, person_id, id, %(now)s, array_position(%(records)s::bigint[], id),
           CASE WHEN is_own THEN %(request)s::text END, CASE WHEN is_own THEN %(conversation)s::text END,
           CASE WHEN is_own THEN %(turn)s::int END
    FROM counted WHERE investigated_until > %(now)s
)
SELECT id, use_count, last_used_at FROM counted
"""


class Occasion(Input):
    conversation_id: ConversationId | None = None
    turn: Count | None = None


class RecallRequest(Occasion):
    cue: Cue
    namespace: Label = DEFAULT_NAMESPACE
    scope: ScopeName | None = None
    limit: Annotated[int, Field(strict=True, ge=1, le=200)] = 10
    event_time: Moment | None = None
    metadata: Metadata | None = None


class UseReport(Occasion):
    ids: Ids


@dataclass(frozen=True)
class Hit:
    record: VisibleRecord
    score: float


@dataclass(frozen=True)
class Recalled:
    hits: list[Hit]
    request_id: str


def recall(principal: Principal, request: RecallRequest, *, idempotency_key: str | None = None) -> Recalled:
    with operation(principal, Operation.RECALL, scope=request.scope, namespace=request.namespace) as attempt:
        _require_recall_allowed(principal)
        claimed = claim(attempt, idempotency_key, request)
        if claimed and attempt.replayed:
            return Recalled(_again(principal, dict(claimed.first_answer)), attempt.request_id)
        now = timezone.now()
        if request.cue.strip():
            scopes = [request.scope] if request.scope else Scope.values
            scores = rank(
                principal.person, request.cue, namespace=request.namespace, scopes=scopes, limit=request.limit, now=now
            )
        else:
            matching = RecordFilter(scope=request.scope, namespace=request.namespace)
            scores = {
                version.pk: 0 for _, version in scan(principal, matching, Order.NEWEST, None, limit=request.limit)
            }
        found = Version.objects.readable_by(principal).select_related(*SHOWN_WITH).in_bulk(scores)
        versions = _count_use(principal, request, [found[key] for key in scores if key in found], now)
        shown = show(principal, versions)
        attempt.results = len(shown)
        if claimed:
            claimed.keep([(version.record_id, scores[version.pk]) for version in versions])
        return Recalled(
            [Hit(record, scores[v.pk]) for v, record in zip(versions, shown, strict=True)], attempt.request_id
        )


def _again(principal: Principal, scores: dict[int, float]) -> list[Hit]:
    """The same records as they are now, so that a replay cannot hand out a wording that has been corrected."""
    current = Version.objects.readable_by(principal).filter(live(), record__any=scores).select_related(*SHOWN_WITH)
    versions = sorted(current, key=lambda version: list(scores).index(version.record_id))
    return [Hit(record, scores[v.record_id]) for v, record in zip(versions, show(principal, versions), strict=True)]


def report_use(principal: Principal, report: UseReport) -> int:
    """For applications that retrieve by themselves. Returns the number of records counted."""
    with operation(principal, Operation.RECALL) as attempt:
        _require_recall_allowed(principal)
        named = {
            version.public_id: version for version in readable_versions(principal, report.ids).select_related("record")
        }
        for position, version_id in enumerate(report.ids):
            if version_id not in named:
                raise NotFound(f"ids.{position}: there is no such record, so nothing was counted; leave it out.")
        counted = _count_use(principal, report, [named[version_id] for version_id in report.ids], timezone.now())
        attempt.results = len({version.record_id for version in counted})
        return attempt.results


def _require_recall_allowed(principal: Principal) -> None:
    principal.require(Ability.RECALL)
    require_memory_on(principal.person)


def _count_use(principal: Principal, occasion: Occasion, versions: Sequence[Version], now: datetime) -> list[Version]:
    """Returns the versions with fresh counters, less any whose record was deleted meanwhile."""
    rows = run_sql(
        _COUNT_USE,
        {
            "records": [version.record_id for version in versions],
            "now": now,
            "person": principal.person.pk,
            "request": principal.request_id,
            "conversation": occasion.conversation_id,
            "turn": occasion.turn,
        },
    )
    counters = {record_key: counter for record_key, *counter in rows}
    counted = [version for version in versions if version.record_id in counters]
    for version in counted:
        version.record.use_count, version.record.last_used_at = counters[version.record_id]
    return counted
