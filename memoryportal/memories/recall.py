"""Gives an assistant the records that bear on a cue, and counts that it was given them."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import StrEnum
from itertools import zip_longest
from typing import Annotated, Any, NamedTuple, Self

from django.db import transaction
from django.utils import timezone
from pydantic import Field, StrictBool, model_validator
from pydantic_core import to_json

from memoryportal.accounts.consent import require_memory_on
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.core.consent import Deed
from memoryportal.core.drafts import DEFAULT_NAMESPACE, ScopeName
from memoryportal.core.errors import NotFound
from memoryportal.core.limits import ConversationId, Count, Cue, Ids, Input, Label, Metadata, Moment
from memoryportal.db.calls import Rows, call_sql, committing
from memoryportal.memories.embeddings import embedder
from memoryportal.memories.filter_notation import HOW_TO_FILTER, Conditions
from memoryportal.memories.filters import InNamespaces, RecordFilter
from memoryportal.memories.idempotency import Claim
from memoryportal.memories.lookup import readable_versions
from memoryportal.memories.models import Version, live
from memoryportal.memories.read import Order, scan
from memoryportal.memories.search_index import corpora_of, cue_terms
from memoryportal.memories.visibility import VisibleRecord, from_rows
from memoryportal.metering.attempts import Attempt, operation
from memoryportal.operations.models import Operation


def _is_absent(value: object) -> bool:
    """A request without the newer fields keeps the fingerprint that an earlier release gave its body."""
    return value is None


class Match(StrEnum):
    TEXT = "text"
    SOURCE = "source"
    MEANING = "meaning"


_MATCHES = [[match for place, match in enumerate(Match) if bits >> place & 1] for bits in range(2 ** len(Match))]
MOST_RANKED = 10_000


class Occasion(Input):
    conversation_id: ConversationId | None = None
    turn: Count | None = None


class RecallRequest(Occasion):
    cue: Cue
    namespace: Label = DEFAULT_NAMESPACE
    namespaces: Annotated[list[Label], Field(min_length=1, max_length=20)] | None = Field(
        None, description="In place of `namespace`. They are ranked as one.", exclude_if=_is_absent
    )
    scope: ScopeName | None = None
    limit: Annotated[int, Field(strict=True, ge=1, le=200)] = 10
    filter: Conditions | None = Field(None, description=HOW_TO_FILTER, exclude_if=_is_absent)
    fill: StrictBool | None = Field(
        None, description="Fills the limit with the newest, at score 0.", exclude_if=_is_absent
    )
    min_score: Annotated[float, Field(ge=0, le=1e9)] | None = Field(None, exclude_if=_is_absent)
    event_time: Moment | None = None
    metadata: Metadata | None = Field(
        None, description="**Not a filter**, and stored nowhere. To narrow by records' metadata, use `filter`."
    )

    @model_validator(mode="after")
    def _in_one_way(self) -> Self:
        if self.namespaces and "namespace" in self.model_fields_set:
            raise ValueError("namespaces: stands in for namespace, so give only one of them")
        return self

    @property
    def all_namespaces(self) -> list[str]:
        return list(dict.fromkeys(self.namespaces or [self.namespace]))


class RankRequest(Input):
    cue: Cue
    namespaces: Annotated[list[Label], Field(min_length=1, max_length=1_000)] = [DEFAULT_NAMESPACE]


class UseReport(Occasion):
    ids: Ids


class Hit(NamedTuple):
    record: VisibleRecord
    score: float
    matched: list[Match]  # Empty for an empty cue.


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
    first, *others = request.all_namespaces
    attempt = Attempt(principal, Operation.RECALL, scope=request.scope, namespace=None if others else first)
    with attempt.refusals_recorded():
        _require_recall_allowed(principal)
        claim = None if idempotency_key is None else Claim(attempt, idempotency_key, request)
        hits = None
        while hits is None:  # Twice only if the key's first answer turns out to be too old, or has just been deleted.
            with _retrieving(attempt, request, evidence_limit, claim) as rows:
                hits = None if rows and rows[0].id is None else _hits(principal, rows)
            if claim and hits is None:
                hits = _replay(attempt, evidence_limit, claim)
    return Recalled(hits, attempt.request_id)


def _hits(principal: Principal, rows: Rows) -> list[Hit]:
    records = from_rows(principal, rows)
    return [
        Hit(record, row.score or 0.0, [*_MATCHES[row.matches or 0]]) for row, record in zip(rows, records, strict=True)
    ]


def _retrieving(
    attempt: Attempt, request: RecallRequest, evidence_limit: int | None, claim: Claim | None
) -> AbstractContextManager[Rows]:
    """With a cue and no filter or filling, it is one round trip."""
    principal, person = attempt.principal, attempt.principal.person
    terms: Sequence[Any] = (None, None, None, None)
    vector, among, newest = None, None, None
    if request.fill or not request.cue.strip():
        newest = scan(principal, _eligible(request), Order.NEWEST, None, limit=request.limit)
    if request.cue.strip():
        terms = cue_terms(request.cue)
        if request.filter:
            both = _eligible(request).own(principal), _eligible(request).colleagues(principal)
            among = [key for versions in both for key in versions.values_list("pk", flat=True)]
        if model := embedder():
            attempt.model, vector = model.name, to_json(model.embed(request.cue)).decode()
    return committing(
        "memories_recall",
        corpora_of(person, request.scope, request.all_namespaces),
        *(*terms, vector, among, newest, request.min_score, request.limit),
        *(person.pk, request.conversation_id, request.turn, evidence_limit),
        attempt.event(),
        claim and claim.row(),
    )


def nearest(principal: Principal, cue: str, namespace: str, *, limit: int) -> list[int]:
    """The keys of the person's own private versions, as a recall would rank them. None counts as retrieved."""
    return list(_scores(principal, cue, [namespace], limit=limit))


def rank(principal: Principal, request: RankRequest) -> dict[str, float]:
    """The same by id, for a program that filters or pages by itself and then reports what it used."""
    _require_recall_allowed(principal)
    scores = _scores(principal, request.cue, list(dict.fromkeys(request.namespaces)), limit=MOST_RANKED)
    ids = dict(Version.objects.owned_by(principal).filter(pk__any=list(scores)).values_list("pk", "public_id"))
    return {ids[key]: score for key, score in scores.items() if key in ids}


def _scores(principal: Principal, cue: str, namespaces: list[str], *, limit: int) -> dict[int, float]:
    principal.require(Ability.READ)
    model = embedder()
    by_meaning = (to_json(model.embed(cue)).decode(), model.name) if model else (None, None)
    corpora = corpora_of(principal.person, "user", namespaces)
    (ranked,) = call_sql("memories_rank", corpora, *cue_terms(cue), *by_meaning, None, limit, timezone.now())
    return dict(zip(ranked.keys or [], ranked.scores or [], strict=True))


def _eligible(request: RecallRequest) -> RecordFilter:
    return InNamespaces(scope=request.scope, namespaces=request.all_namespaces, filter=request.filter)


@transaction.atomic
def _replay(attempt: Attempt, evidence_limit: int | None, claim: Claim) -> list[Hit] | None:
    """The same records as they are now, so that a replay cannot hand out a wording that has been corrected."""
    if (first := claim.taken().first_answer()) is None:
        return None
    principal, found = attempt.principal, _scored_in(first)
    readable = Version.objects.readable_by(principal).filter(live(), record__any=[hit[0] for hit in found])
    current = dict(readable.values_list("record", "pk"))
    left = [(current[record], score or 0, matches or 0) for record, score, matches in found if record in current]
    call_sql("operations_record", attempt.event(), 0)
    keys, scores, matches = ([hit[column] for hit in left] for column in range(3))
    return _hits(principal, call_sql("memories_show", principal.person.pk, keys, evidence_limit, scores, matches))


def _scored_in(answer: dict[str, Any]) -> list[tuple[Any, ...]]:
    """Each record's key, score and matches. One that only filled the limit has neither."""
    if "records" in answer:
        return list(zip_longest(answer["records"], answer["scores"] or (), answer["matches"] or ()))
    return [(*hit, None)[:3] for hit in answer["scores"]]  # As 0.1.0 kept them.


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
    require_memory_on(principal.person, Deed.RECALL)
