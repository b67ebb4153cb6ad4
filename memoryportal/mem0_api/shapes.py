"""Our records and learnings in the shapes that Mem0's clients expect."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Min
from django.db.models.functions import Coalesce

from memoryportal.accounts.principal import Principal
from memoryportal.answers.learnings import learning_answer
from memoryportal.learning.models import Learning
from memoryportal.mem0_api.fields import IDS, OURS
from memoryportal.memories.history import History
from memoryportal.memories.models import Version, live
from memoryportal.memories.visibility import OwnRecord

Json = dict[str, Any]

FILLER_SCORE = 0.1
_HALF_WAY = 3.0  # The score of ours that is shown as 0.75. Whatever matched at all has 0.5 or more.
_STATUSES = {"queued": "PENDING", "done": "SUCCEEDED", "failed": "FAILED"}
_EVENTS = {"created": "ADD", "superseded": "UPDATE"}


def memories(principal: Principal, records: Sequence[OwnRecord]) -> list[Json]:
    own = Version.objects.owned_by(principal)
    of_these = own.filter(record__in=own.filter(public_id__any=[each.id for each in records]).values("record"))
    created = dict(of_these.values_list("record__public_id").annotate(at=Min(Coalesce("event_time", "written_at"))))
    return [_memory(principal, record, created.get(record.record_id)) for record in records]


def only(fields: Collection[str] | None, memory: Json) -> Json:
    return {name: value for name, value in memory.items() if not fields or name in fields}


def shown_score(score: float, *, matched: bool) -> float:
    return round(0.5 + 0.5 * score / (score + _HALF_WAY), 4) if matched else FILLER_SCORE


def least_score(threshold: float) -> float:
    """The inverse of `shown_score`."""
    share = min(max(2 * threshold - 1, 0), 0.999_999)
    return _HALF_WAY * share / (1 - share)


def event(principal: Principal, learning: Learning) -> Json:
    """What has been deleted since is left out."""
    own, ids = Version.objects.owned_by(principal), [each["record_id"] for each in learning.written]
    current = own.filter(live(), record__in=own.filter(public_id__any=ids).values("record"))
    texts = dict(current.values_list("record__public_id", "text"))
    results = [
        {"id": id_, "memory": texts[id_], "data": {"memory": texts[id_]}, "event": _EVENTS.get(each["outcome"], "NONE")}
        for each in learning.written
        if (id_ := each["record_id"]) in texts
    ]
    error = learning_answer(learning).error
    answer = {"id": learning.pk, "event_id": learning.pk, "status": _STATUSES[learning.status], "results": results}
    return {**answer, "rejected": learning.rejected, **({"error": error.detail} if error else {})}


def changes(principal: Principal, history: History) -> list[Json]:
    """Oldest first."""
    versions = [each for each in (*reversed(history.earlier), history.current) if isinstance(each, OwnRecord)]
    return [
        {
            "id": version.id,
            "memory_id": version.record_id,
            "user_id": principal.person.subject,
            "event": "UPDATE" if before else "ADD",
            "old_memory": before and before.text,
            "new_memory": version.text,
            "metadata": own_metadata(version),
            "created_at": versions[0].event_time or versions[0].written_at,
            "updated_at": version.written_at,
        }
        for before, version in zip([None, *versions], versions, strict=False)
    ]


def own_metadata(record: OwnRecord) -> Json:
    return {name: value for name, value in record.metadata.items() if name != OURS}


def _memory(principal: Principal, record: OwnRecord, created_at: datetime | None) -> Json:
    listed = record.metadata.get(OURS)
    lists = {name: each for name, each in listed.items() if isinstance(each, list)} if isinstance(listed, dict) else {}
    return {
        "id": record.record_id,
        "memory": record.text,
        "user_id": principal.person.subject,
        **{name: lists[name][-1] for name in IDS[1:] if lists.get(name)},
        "metadata": own_metadata(record),
        "categories": lists.get("categories", []),
        "created_at": created_at,
        "updated_at": record.written_at,
        "expiration_date": record.expires_at and (record.expires_at - timedelta(microseconds=1)).date(),
    }
