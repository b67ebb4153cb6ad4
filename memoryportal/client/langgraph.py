"""A LangGraph store whose items are records that their subject can read, correct and delete."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from langchain_core.runnables.config import ensure_config
from langgraph.store.base import (
    BaseStore,
    GetOp,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
)
from langgraph.store.base import Item as StoreItem
from pydantic_core import to_jsonable_python

from memoryportal.client.clients import Client
from memoryportal.client.langgraph_places import ROOT, Labels, Places, escaped, unescaped
from memoryportal.client.langgraph_refusals import NotRemembered, is_in_a_tool
from memoryportal.client.langgraph_values import describe, notes_on, passes, value_of
from memoryportal.client.models import Record
from memoryportal.client.problems import MemoryOff, MemoryPortalError, NotFound, Pinned, Suppressed
from memoryportal.core.limits import TEXT_LENGTH, is_conversation_id

logger = logging.getLogger(__name__)
_LARGEST_PAGE = 200
_MOST_NAMESPACES = 1_000


class _Found(NamedTuple):
    labels: Labels
    record: Record


class MemoryPortalStore(BaseStore):
    """`client` holds an application key, and the label at `subject_at` in each namespace names the person.

    - `subjects`: whom a search or listing covers if its prefix stops before that label. Without them it is an error.
    - `subject_of`: turns that label into the subject, where they differ. A label cannot hold a dot.
    - `namespaces`: our namespace for the other labels, as in `{("memories",): "default"}`.
    - `strict`: every put that the person's decision stops raises NotRemembered.
    """

    supports_ttl = True

    def __init__(
        self,
        client: Client | None = None,
        *,
        subject_at: int = 1,
        subjects: Sequence[str] = (),
        subject_of: Callable[[str], str] = str,
        namespaces: Mapping[Labels, str] | None = None,
        ttl: TTLConfig | None = None,
        strict: bool = False,
    ) -> None:
        key, self._places = client or Client(), Places(subject_at, subjects, namespaces or {})
        self.ttl_config, self._strict = ttl, strict
        self._known = lru_cache(10_000)(lambda label: key.acting_for(subject_of(label), create=False))
        self._add: Callable[[str], Client] = lambda label: key.acting_for(subject_of(label))

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, reads see none of the batch's puts, and the last put of a key wins."""
        return self._batch(list(ops), is_in_a_tool())

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self._batch, list(ops), is_in_a_tool())

    def _batch(self, ops: list[Op], in_a_tool: bool) -> list[Result]:
        results = [self._read(op) for op in ops]
        for put in {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}.values():
            try:
                self._delete(put) if put.value is None else self._put(put, to_jsonable_python(put.value))
            except (Suppressed, Pinned, MemoryOff) as refusal:
                if self._strict or (in_a_tool and isinstance(refusal, MemoryOff)):
                    raise NotRemembered(f"Nothing was remembered. {refusal.detail}") from refusal
                _log(refusal)
        return results

    def _read(self, op: Op) -> Result:
        try:
            if isinstance(op, GetOp):
                record = self._current(op.namespace, op.key)
                counted = self._hand_over([_Found(op.namespace, record)] if record else [], op)
                return StoreItem(**_fields(counted[0])) if counted else None
            if isinstance(op, SearchOp):
                return [SearchItem(**_fields(each), score=each.record.score) for each in self._search(op)]
            if isinstance(op, ListNamespacesOp):
                return self._list_namespaces(op)
        except MemoryOff as refusal:
            _log(refusal)
        return [] if isinstance(op, SearchOp) else None

    def _delete(self, op: PutOp) -> None:
        if record := self._current(op.namespace, op.key):
            self._person(op.namespace).delete(record.id, relearn="allow")

    def _put(self, op: PutOp, value: dict[str, Any]) -> None:
        current, (text, shape) = self._current(op.namespace, op.key), describe(value)
        person, expires_at = self._person_or_newcomer(op.namespace), _after(op.ttl)
        notes = {
            "created_at": current and _created_at(current).isoformat(),
            "ttl": op.ttl,
            "unranked": op.index is False,
        }
        is_typed = current is not None and current.key is None
        record = person.write(
            text,
            derivation="unknown",
            namespace=self._places.name_of(op.namespace),
            data=value,
            metadata={ROOT: shape | {name: note for name, note in notes.items() if note}},
            key=None if is_typed else escaped(op.key),
            supersedes=current.id if current and is_typed else None,
            evidence={"conversation_id": thread} if (thread := _thread_id()) else None,
            expires_at=expires_at,
            evidence_limit=0,
        ).record
        if current and record.id == current.id and expires_at:  # A repeat by itself can only lengthen a life.
            _set_expiry(person, record, expires_at)

    def _current(self, labels: Labels, key: str) -> Record | None:
        """A record that the person typed has no key, so its lasting id stands for one."""
        with suppress(NotFound):
            person, namespace = self._person(labels), self._places.name_of(labels)
            for record in person.records(scope="user", namespace=namespace, key=escaped(key), evidence_limit=0):
                return record
            typed = person.get(key, evidence_limit=0) if key.startswith("mem_") else None
            if typed and (typed.key, typed.scope, typed.namespace) == (None, "user", namespace):
                return typed
        return None

    def _search(self, op: SearchOp) -> list[_Found]:
        """The best matches come first and the rest follow, since a vector store also always fills its limit."""
        prefix, wanted = op.namespace_prefix, to_jsonable_python(op.filter or {})
        places = [labels for labels in self._namespaces(prefix) if labels[: len(prefix)] == prefix]
        found: Iterable[_Found] = (
            each for each in self._everything_in(places) if passes(value_of(each.record), wanted)
        )
        if query := (op.query or "").strip()[:TEXT_LENGTH]:
            scores = self._scores(places, query)
            if len(places) == 1 and not (wanted or op.offset) and 0 < op.limit <= min(len(scores), _LARGEST_PAGE):
                return self._refreshed(self._recalled(places[0], query, op.limit), op)
            found, position = list(found), {id_: place for place, id_ in enumerate(scores)}
            for _, record in found:
                record.score = None if notes_on(record).get("unranked") else scores.get(record.id)
            found.sort(key=lambda each: (-(score := each.record.score or 0), position[each.record.id] if score else 0))
        return self._hand_over(list(islice(found, op.offset, op.offset + op.limit)), op)

    def _recalled(self, labels: Labels, query: str, limit: int) -> list[_Found]:
        """The usual search, whose matches fill its first page, needs no listing."""
        hits = self._person(labels).recall(
            query,
            namespace=self._places.name_of(labels),
            scope="user",
            limit=limit,
            filter={f"metadata.{ROOT}.unranked": {"exists": False}},
            conversation_id=_thread_id(),
            evidence_limit=0,
        )
        return [_Found(labels, record) for record in hits.records]

    def _scores(self, places: list[Labels], query: str) -> dict[str, float]:
        names: dict[Client, list[str]] = {}
        for labels in places:
            names.setdefault(self._person(labels), []).append(self._places.name_of(labels))
        return {
            id_: score
            for person, theirs in names.items()
            for id_, score in person.rank(query, namespaces=theirs[:_MOST_NAMESPACES]).scores.items()
        }

    def _everything_in(self, places: list[Labels]) -> Iterator[_Found]:
        for labels in places:
            for record in self._person(labels).records(
                scope="user", namespace=self._places.name_of(labels), limit=_LARGEST_PAGE, evidence_limit=0
            ):
                yield _Found(labels, record)

    def _hand_over(self, found: list[_Found], op: GetOp | SearchOp) -> list[_Found]:
        """Listing needs no consent and counts no retrieval, but giving a record to an agent does both."""
        by_person: dict[Client, list[str]] = {}
        for labels, record in found:
            by_person.setdefault(self._person(labels), []).append(record.id)
        try:
            for person, ids in by_person.items():
                for start in range(0, len(ids), 1_000):
                    person.used(ids[start : start + 1_000], conversation_id=_thread_id())
        except NotFound:  # One was deleted a moment ago.
            return [kept for each in found for kept in self._hand_over([each], op)] if len(found) > 1 else []
        return self._refreshed(found, op)

    def _refreshed(self, found: list[_Found], op: GetOp | SearchOp) -> list[_Found]:
        for labels, record in found if op.refresh_ttl else []:
            if record.expires_at and (later := _after(notes_on(record).get("ttl"))):
                _set_expiry(self._person(labels), record, later)
        return found

    def _list_namespaces(self, op: ListNamespacesOp) -> list[Labels]:
        conditions, at = op.match_conditions or (), self._places.subject_at
        prefix = next((tuple(each.path) for each in conditions if each.match_type == "prefix"), ())
        found = {
            labels[: op.max_depth]
            for labels in self._namespaces(() if prefix[at : at + 1] == ("*",) else prefix)
            if all(_meets(labels, each) for each in conditions)
        }
        return sorted(found)[op.offset : op.offset + op.limit]

    def _namespaces(self, prefix: Labels) -> Iterator[Labels]:
        """All those of the people whom the prefix covers. Reading creates nobody."""
        for label in self._places.people_in(prefix):
            with suppress(NotFound):
                names = self._known(label).namespaces().namespaces
                yield from filter(None, (self._places.labels_of(name, label) for name in names))

    def _person(self, labels: Labels) -> Client:
        return self._known(self._places.person_in(labels))

    def _person_or_newcomer(self, labels: Labels) -> Client:
        with suppress(NotFound):
            return self._person(labels)
        if not self._places.may_be_a_newcomers(labels):
            raise ValueError(
                f"{labels!r} seems to be a program's, and each item here belongs to a person; keep it in another "
                "store, or list that label in subjects if it is a person's."
            )
        return self._add(self._places.person_in(labels))


def _log(refusal: MemoryPortalError) -> None:
    """These are the person's own decisions, which a graph must live with and not crash on."""
    logger.log(logging.WARNING if isinstance(refusal, MemoryOff) else logging.INFO, "Skipped: %s", refusal.detail)


def _after(minutes: float | None) -> datetime | None:
    return datetime.now(UTC) + timedelta(minutes=minutes) if minutes else None


def _set_expiry(person: Client, record: Record, at: datetime) -> None:
    """What the person has confirmed lasts, and what has just been replaced needs none."""
    try:
        person.amend(record.id, expires_at=at, evidence_limit=0)
    except MemoryPortalError as error:
        if error.code not in ("pinned", "not_current", "not_found"):
            raise


def _created_at(record: Record) -> datetime:
    kept = notes_on(record).get("created_at")
    return datetime.fromisoformat(kept) if kept else record.written_at or datetime.fromtimestamp(0, UTC)


def _fields(found: _Found) -> dict[str, Any]:
    record = found.record
    return {
        "namespace": found.labels,
        "key": unescaped(record.key) if record.key else record.record_id,
        "value": value_of(record),
        "created_at": _created_at(record),
        "updated_at": record.written_at or _created_at(record),
    }


def _meets(labels: Labels, condition: MatchCondition) -> bool:
    path = condition.path
    part = labels[: len(path)] if condition.match_type == "prefix" else labels[max(len(labels) - len(path), 0) :]
    return len(part) == len(path) and all(wanted in ("*", label) for label, wanted in zip(part, path, strict=True))


def _thread_id() -> str | None:
    thread = str(ensure_config().get("configurable", {}).get("thread_id") or "")
    return thread if is_conversation_id(thread) else None
