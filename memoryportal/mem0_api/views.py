"""Each takes the key, the query and body as one mapping, and the parts of the path. It gives the answer's JSON."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import urlencode

from django.db import transaction

from memoryportal.accounts.holds import why_nothing_may_go
from memoryportal.accounts.people import lock_person
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.core.drafts import DEFAULT_NAMESPACE, Amendment, Draft
from memoryportal.core.errors import NotFound, OnHold
from memoryportal.core.limits import checked
from memoryportal.deletion.of_records import Matching, OneRecord, Selection
from memoryportal.deletion.on_request import Request, delete
from memoryportal.host.home import public_url
from memoryportal.learning.requesting import get_learning
from memoryportal.mem0_api import adding, fields, finding, shapes
from memoryportal.mem0_api.filters import by_person
from memoryportal.mem0_api.shapes import Json
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.history import get_record
from memoryportal.memories.lookup import no_such_record
from memoryportal.memories.read import count_own, get_selection, list_own_from
from memoryportal.memories.recall import RecallRequest, recall
from memoryportal.memories.visibility import OwnRecord
from memoryportal.memories.write import Outcome, amend_record, write_memory
from memoryportal.transfer.everything import Everything
from memoryportal.transfer.formats.mem0 import with_lists

_MOST_RECALLED = 200
_ONES_OWN = {"derivation": {"exists": True}}  # No colleague's record passes a test of provenance.


def ping(key: Principal, given: Json) -> Json:
    slug = key.organisation.slug
    return {"status": "ok", "org_id": slug, "project_id": slug, "user_email": key.via}


def add(key: Principal, given: Json) -> Json:
    return shapes.event(*adding.add(key, checked(fields.Addition, given)))


def event(key: Principal, given: Json, id: str) -> Json:
    principal = finding.owner_of_event(key, id)
    answer = shapes.event(principal, get_learning(principal, id))
    if answer["results"]:
        log_access(principal, Action.LIST, records=len(answer["results"]))
    return answer


def search(key: Principal, given: Json) -> Json:
    asked: fields.Search = checked(fields.Search, given)
    most, threshold, results = asked.top_k or asked.limit or 10, asked.threshold or 0, []
    rest = {"fill": True} if threshold <= shapes.FILLER_SCORE else {"min_score": shapes.least_score(threshold)}
    for principal, conditions in _people(key, asked):
        request = {"cue": asked.query, "limit": min(most, _MOST_RECALLED), "filter": conditions | _ONES_OWN, **rest}
        hits = recall(principal, checked(RecallRequest, request), evidence_limit=0).hits
        shown = shapes.memories(principal, [hit.record for hit in hits if isinstance(hit.record, OwnRecord)])
        for hit, memory in zip(hits, shown, strict=True):
            results.append(memory | {"score": shapes.shown_score(hit.score, matched=bool(hit.matched))})
    results.sort(key=lambda memory: -memory["score"])
    return {"results": [shapes.only(asked.fields and [*asked.fields, "score"], each) for each in results[:most]]}


def get_all(key: Principal, given: Json) -> Json:
    asked: fields.Listing = checked(fields.Listing, given)
    page, size = asked.page or 1, asked.page_size or 100
    count, results = 0, list[Json]()
    for principal, conditions in _people(key, asked):
        matching, offset = _matching(conditions), max((page - 1) * size - count, 0)
        count += (own := count_own(principal, matching).total)
        if offset < own and len(results) < size:
            results += shapes.memories(
                principal, list_own_from(principal, matching, offset=offset, limit=size - len(results))
            )

    def address(number: int) -> str:
        return f"{public_url()}/mem0/v3/memories/?{urlencode({'page': number, 'page_size': size})}"

    return {
        "count": count,
        "next": address(page + 1) if page * size < count else None,
        "previous": address(page - 1) if page > 1 else None,
        "results": [shapes.only(asked.fields, each) for each in results],
    }


def get(key: Principal, given: Json, id: str) -> Json:
    principal, version_id = finding.owner_of_memory(key, id)
    return shapes.memories(principal, [_current(principal, version_id)])[0]


def history(key: Principal, given: Json, id: str) -> list[Json]:
    principal, version_id = finding.owner_of_memory(key, id)
    return shapes.changes(principal, get_record(principal, version_id, evidence_limit=0))


def update(key: Principal, given: Json, id: str) -> Json:
    return _update(*finding.owner_of_memory(key, id), checked(fields.Update, given))


def update_several(key: Principal, given: Json) -> Json:
    """All or none."""
    items = checked(fields.Batch, given).memories
    owners = [finding.owner_of_memory(key, item.memory_id) for item in items]
    with transaction.atomic():
        for _, person in sorted({principal.person.pk: principal.person for principal, _ in owners}.items()):
            lock_person(person)  # In one order, so that two batches cannot wait for each other.
        for owner, item in zip(owners, items, strict=True):
            _update(*owner, item)
    return {"message": f"Successfully updated {len(items)} memories"}


def delete_one(key: Principal, given: Json, id: str) -> Json:
    principal, version_id = finding.owner_for_deleting(key, id)
    return _deleted("Memory deleted successfully!", [delete(principal, OneRecord(version_id)).receipt_id])


def delete_several(key: Principal, given: Json) -> Json:
    """One unknown id refuses them all. Each person gets a receipt."""
    items, principals, ids = checked(fields.Batch, given).memories, {}, defaultdict(list)
    for principal, version_id in [finding.owner_for_deleting(key, item.memory_id) for item in items]:
        principals[principal.person.pk] = principal
        ids[principal.person.pk].append(version_id)
    receipts = _delete_each((principal, Selection(ids[pk])) for pk, principal in principals.items())
    return _deleted(f"Successfully deleted {len(items)} memories", receipts)


def delete_all(key: Principal, given: Json) -> Json:
    people = _people(key, checked(fields.Selection, given))
    receipts = _delete_each((principal, Matching(_matching(conditions))) for principal, conditions in people)
    return _deleted("Memories deleted successfully!", receipts)


def users(key: Principal, given: Json) -> Json:
    results = [
        {"id": person.public_id, "name": person.subject, "type": "user", "created_at": person.created_at}
        for person in finding.members_with_data(key)
    ]
    return {"count": len(results), "next": None, "previous": None, "results": results}


def delete_user(key: Principal, given: Json, kind: str, name: str) -> Json:
    if kind != "user":
        raise fields.BadRequest("An agent, app or run spans people; use delete_all with a user_id beside it.")
    if (principal := finding.member(key, name)) is None:
        raise NotFound("There is no such user; check the user_id.")
    return _deleted("Entity deleted successfully.", [delete(principal, Everything(with_conversations=True)).receipt_id])


def _update(principal: Principal, version_id: str, asked: fields.Update) -> Json:
    """A new text is the application's, so it has no known origin, pins nothing, and replaces nothing that is pinned."""
    record = _current(principal, version_id)
    changes: Json = {"expires_at": asked.expiration_date} if "expiration_date" in asked.model_fields_set else {}
    if asked.metadata is not None:
        changes["metadata"] = with_lists(asked.metadata, record.metadata.get(fields.OURS))
    if asked.text is None and not (changes or asked.timestamp):
        raise fields.BadRequest("Give text, metadata or expiration_date.")
    with transaction.atomic():
        if asked.text is not None and asked.text != record.text:  # Sending it back unchanged asserts nothing.
            kept = {name: getattr(record, name) for name in ("metadata", "expires_at", "external_id")}
            origin = {
                "derivation": "unknown",
                "source": {"type": "external_application"},
                "event_time": asked.timestamp,
            }
            draft = checked(Draft, {"text": asked.text, "supersedes": record.id, **origin, **kept, **changes})
            written = write_memory(principal, draft, evidence_limit=0)
            if written.outcome != Outcome.DUPLICATE:
                return _updated(principal, written.record)
        if asked.timestamp:
            raise fields.NotHere("change of a timestamp without a new text")
        if changes:
            record = amend_record(principal, record.id, checked(Amendment, changes), evidence_limit=0)
    return _updated(principal, record)


def _updated(principal: Principal, record: OwnRecord) -> Json:
    return shapes.memories(principal, [record])[0] | {"text": record.text}


def _current(principal: Principal, version_id: str) -> OwnRecord:
    for record in get_selection(principal, [version_id]):
        return record
    raise no_such_record()


def _people(key: Principal, asked: fields.Named) -> Iterator[tuple[Principal, Json]]:
    for user_id, conditions in by_person(asked).items():
        _matching(conditions)  # A faulty filter is refused even for someone who is not known.
        if principal := finding.member(key, user_id):
            yield principal, conditions


def _matching(conditions: Json) -> RecordFilter:
    matching: RecordFilter = checked(
        RecordFilter, {"namespace": DEFAULT_NAMESPACE} | ({"filter": conditions} if conditions else {})
    )
    return matching


def _delete_each(requests: Iterable[tuple[Principal, Request]]) -> list[str]:
    """Each commits alone. One that is bound to be refused is tried first, before anything has gone."""
    receipts: list[str] = []
    try:
        for principal, request in sorted(requests, key=lambda each: not why_nothing_may_go(each[0].person)):
            receipts.append(delete(principal, request).receipt_id)
    except OnHold as refusal:
        if receipts:
            detail = "A legal hold was placed meanwhile, so only some people's memories were deleted"
            raise OnHold(f"{detail}: see {', '.join(receipts)}.") from refusal
        raise
    return receipts


def _deleted(message: str, receipts: list[str]) -> dict[str, Any]:
    return {"message": message, "receipt_id": next(iter(receipts), None), "receipt_ids": receipts}
