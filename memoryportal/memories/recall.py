"""Gives an assistant the records that bear on a cue, and counts that it was given them."""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from django.db import transaction
from django.utils import timezone
from pydantic import Field

from memoryportal.accounts.consent import require_memory_on
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.core.drafts import DEFAULT_NAMESPACE, ScopeName
from memoryportal.core.errors import NotFound
from memoryportal.core.limits import ConversationId, Count, Cue, Ids, Input, Label, Metadata, Moment
from memoryportal.db.calls import call_sql
from memoryportal.memories.embeddings import embedder
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.idempotency import Claim
from memoryportal.memories.lookup import readable_versions
from memoryportal.memories.models import Version, live
from memoryportal.memories.read import Order, scan
from memoryportal.memories.search_index import corpus_id, cue_terms
from memoryportal.memories.vectors import fused_ranking
from memoryportal.memories.visibility import VisibleRecord, from_rows
from memoryportal.metering.attempts import Attempt, operation
from memoryportal.operations.models import Operation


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


class Hit(NamedTuple):
    record: VisibleRecord
    score: float


@dataclass(frozen=True)
class Recalled:
    hits: list[Hit]
    request_id: str


def recall(
    principal: Principal,
    request: RecallRequest,
    *,
    idempotency_key: str | None = None,
    evidence_limit: int | None = None,
) -> Recalled:
    attempt = Attempt(principal, Operation.RECALL, scope=request.scope, namespace=request.namespace)
    with attempt.refusals_recorded():
        _require_recall_allowed(principal)
        if idempotency_key is None:
            rows = _retrieve(attempt, request, evidence_limit)
        else:
            rows = _retrieve_once(attempt, request, evidence_limit, Claim(attempt, idempotency_key, request))
    hits = [Hit(record, row.score) for row, record in zip(rows, from_rows(principal, rows), strict=True)]
    return Recalled(hits, attempt.request_id)


def _retrieve(attempt: Attempt, request: RecallRequest, evidence_limit: int | None) -> list[Any]:
    """Ranks, counts, meters and shows. By words alone, all of that is one round trip."""
    principal, person = attempt.principal, attempt.principal.person
    scopes = [request.scope] if request.scope else ["user", "org"]
    corpora = [corpus_id(person.organisation_id, person.pk, scope, request.namespace) for scope in scopes]
    occasion = (person.pk, request.conversation_id, request.turn, evidence_limit)
    if not request.cue.strip():
        matching = RecordFilter(scope=request.scope, namespace=request.namespace)
        scores = dict.fromkeys(scan(principal, matching, Order.NEWEST, None, limit=request.limit), 0.0)
    elif model := embedder():
        attempt.model = model.name
        scores = fused_ranking(model, request.cue, corpora, limit=request.limit, now=timezone.now())
    else:
        return call_sql("memories_recall", corpora, cue_terms(request.cue), request.limit, *occasion, attempt.event())
    return call_sql("memories_retrieve", list(scores), list(scores.values()), *occasion, attempt.event())


@transaction.atomic
def _retrieve_once(attempt: Attempt, request: RecallRequest, evidence_limit: int | None, claim: Claim) -> list[Any]:
    first = claim.first_answer()
    if first is None:
        rows = _retrieve(attempt, request, evidence_limit)
        claim.keep({"scores": [(row.record_key, row.score) for row in rows]})
        return rows
    # The same records as they are now, so that a replay cannot hand out a wording that has been corrected.
    scores, principal = dict(first["scores"]), attempt.principal
    current = dict(
        Version.objects.readable_by(principal).filter(live(), record__any=scores).values_list("record", "pk")
    )
    left = [record for record in scores if record in current]
    call_sql("operations_record", attempt.event(), 0)
    return call_sql(
        "memories_show",
        principal.person.pk,
        [current[record] for record in left],
        evidence_limit,
        [scores[record] for record in left],
    )


def report_use(principal: Principal, report: UseReport) -> int:
    """For applications that retrieve by themselves. Returns the number of records counted."""
    with operation(principal, Operation.RECALL) as attempt:
        _require_recall_allowed(principal)
        named = dict(readable_versions(principal, report.ids).values_list("public_id", "record"))
        for position, version_id in enumerate(report.ids):
            if version_id not in named:
                raise NotFound(f"ids.{position}: there is no such record, so nothing was counted; leave it out.")
        records, occasion = [named[version_id] for version_id in report.ids], (report.conversation_id, report.turn)
        (row,) = call_sql(
            "memories_count_use", principal.person.pk, records, timezone.now(), principal.request_id, *occasion
        )
        attempt.results = row.memories_count_use
        return int(attempt.results)


def _require_recall_allowed(principal: Principal) -> None:
    principal.require(Ability.RECALL)
    require_memory_on(principal.person)
