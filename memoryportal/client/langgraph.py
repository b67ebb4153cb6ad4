"""A LangGraph store whose items are records that their subject can read, correct and delete."""

import asyncio
import logging
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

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
)
from langgraph.store.base import Item as StoreItem

from memoryportal.client.clients import Client
from memoryportal.client.langgraph_values import describe, matches, value_of
from memoryportal.client.models import Record
from memoryportal.client.problems import MemoryOff, NotFound, Pinned, Suppressed
from memoryportal.core.limits import TEXT_LENGTH, is_conversation_id
from memoryportal.core.wording import plain_wording

logger = logging.getLogger(__name__)
ROOT = "langgraph"  # ("memories", subject, "food") is that subject's namespace langgraph.memories.food.
_TOKEN_REUSE_SECONDS = 1_800  # Half of a token's life.
_LARGEST_PAGE = 200
Labels = tuple[str, ...]


class _Found(NamedTuple):
    labels: Labels
    record: Record


class MemoryPortalStore(BaseStore):
    """`client` holds an application key, and the label at `subject_at` in each namespace is the person's subject.

    A search or listing whose prefix stops before that label covers `subjects`, and is an error without them.
    """

    def __init__(self, client: Client | None = None, *, subject_at: int = 1, subjects: Sequence[str] = ()) -> None:
        if subject_at < 0:
            raise ValueError("subject_at counts from the start of a namespace, so it must be 0 or more.")
        self._client, self._subject_at, self._subjects = client or Client(), subject_at, subjects
        self._acting_for = lru_cache(10_000)(lambda subject, period: self._client.acting_for(subject))

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, reads see none of the batch's puts, and the last put of a key wins."""
        ops = list(ops)
        results = [self._read(op) for op in ops]
        for put in {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}.values():
            with _refusals_logged():
                self._put(put)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: Op) -> Result:
        with _refusals_logged():
            if isinstance(op, GetOp):
                record = self._current(op.namespace, op.key)
                counted = self._count_use([_Found(op.namespace, record)] if record else [])
                return StoreItem(**_fields(counted[0])) if counted else None
            if isinstance(op, SearchOp):
                return [SearchItem(**_fields(found), score=found.record.score) for found in self._search(op)]
            if isinstance(op, ListNamespacesOp):
                return self._list_namespaces(op)
        return [] if isinstance(op, SearchOp) else None

    def _put(self, op: PutOp) -> None:
        person, namespace = self._person(op.namespace), self._namespace(op.namespace)
        if op.value is None:
            if record := self._current(op.namespace, op.key):
                person.delete(record.id, relearn="allow")
            return
        text, shape = describe(op.value)
        typed = self._typed_by_the_person(op.namespace, op.key)
        person.write(
            text,
            derivation="unknown",
            namespace=namespace,
            data=op.value,
            metadata={ROOT: shape},
            key=None if typed else _escaped(op.key),
            supersedes=typed.id if typed else None,
            evidence={"conversation_id": thread} if (thread := _thread_id()) else None,
            evidence_limit=0,
        )

    def _current(self, labels: Labels, key: str) -> Record | None:
        keyed = self._person(labels).records(
            scope="user", namespace=self._namespace(labels), key=_escaped(key), evidence_limit=0
        )
        return next(keyed, None) or self._typed_by_the_person(labels, key)

    def _typed_by_the_person(self, labels: Labels, key: str) -> Record | None:
        """Such a record has no key, so its lasting id stands for one."""
        with suppress(NotFound):
            record = self._person(labels).get(key, evidence_limit=0) if key.startswith("mem_") else None
            if record and (record.key, record.scope, record.namespace) == (None, "user", self._namespace(labels)):
                return record
        return None

    def _search(self, op: SearchOp) -> list[_Found]:
        """The best matches come first and the rest follow, since a vector store also always fills its limit."""
        prefix, wanted = op.namespace_prefix, op.offset + op.limit
        places = [labels for labels in self._namespaces(prefix) if labels[: len(prefix)] == prefix]
        recalled: list[_Found] = []
        if op.query and len(places) == 1 and not (op.filter or op.offset) and 0 < op.limit <= _LARGEST_PAGE:
            hits = self._person(places[0]).recall(
                op.query[:TEXT_LENGTH],
                namespace=self._namespace(places[0]),
                scope="user",
                limit=op.limit,
                conversation_id=_thread_id(),
                evidence_limit=0,
            )
            recalled = [_Found(places[0], record) for record in hits.records]
            if len(recalled) == op.limit:
                return recalled
        seen, others = {found.record.id for found in recalled}, []
        for found in self._everything_in(places):
            if found.record.id not in seen and all(
                matches(value_of(found.record).get(name), item) for name, item in (op.filter or {}).items()
            ):
                others.append(found)
                if len(recalled) + len(others) >= wanted and (recalled or not op.query):
                    break
        if op.query and not recalled:
            words = _words(op.query)
            others.sort(key=lambda found: -len(words & _words(found.record.text)))
        return recalled + self._count_use(others[op.offset : wanted - len(recalled)])

    def _everything_in(self, places: list[Labels]) -> Iterator[_Found]:
        for labels in places:
            for record in self._person(labels).records(
                scope="user", namespace=self._namespace(labels), limit=_LARGEST_PAGE, evidence_limit=0
            ):
                yield _Found(labels, record)

    def _count_use(self, found: list[_Found]) -> list[_Found]:
        """Listing needs no consent and counts no retrieval, but giving a record to an agent does both."""
        by_person: dict[Client, list[str]] = {}
        for labels, record in found:
            by_person.setdefault(self._person(labels), []).append(record.id)
        try:
            for person, ids in by_person.items():
                for start in range(0, len(ids), 1_000):
                    person.used(ids[start : start + 1_000], conversation_id=_thread_id())
        except NotFound:  # One was deleted a moment ago.
            return [kept for each in found for kept in self._count_use([each])] if len(found) > 1 else []
        return found

    def _list_namespaces(self, op: ListNamespacesOp) -> list[Labels]:
        conditions = op.match_conditions or ()
        prefix = next((tuple(each.path) for each in conditions if each.match_type == "prefix"), ())
        if prefix[self._subject_at : self._subject_at + 1] == ("*",):
            prefix = ()
        found = {
            labels[: op.max_depth]
            for labels in self._namespaces(prefix)
            if all(_meets(labels, each) for each in conditions)
        }
        return sorted(found)[op.offset : op.offset + op.limit]

    def _namespaces(self, prefix: Labels) -> Iterator[Labels]:
        """All those of the people whom the prefix covers."""
        at = self._subject_at
        for subject in self._subjects if len(prefix) <= at and self._subjects else [self._subject(prefix)]:
            for name in self._client_of(subject).namespaces().namespaces:
                root, *others = name.split(".")
                if root == ROOT and len(others) >= at:
                    yield (*map(_unescaped, others[:at]), subject, *map(_unescaped, others[at:]))

    def _subject(self, labels: Labels) -> str:
        if len(labels) <= self._subject_at:
            raise ValueError(
                f"This namespace names nobody: label {self._subject_at}, counted from 0, must be the person's subject."
            )
        return labels[self._subject_at]

    def _person(self, labels: Labels) -> Client:
        return self._client_of(self._subject(labels))

    def _client_of(self, subject: str) -> Client:
        return self._acting_for(subject, time.time() // _TOKEN_REUSE_SECONDS)

    def _namespace(self, labels: Labels) -> str:
        return ".".join(
            [ROOT, *(_escaped(label).replace(".", "%2E") for at, label in enumerate(labels) if at != self._subject_at)]
        )


@contextmanager
def _refusals_logged() -> Iterator[None]:
    """These are the person's own decisions, which an agent must live with and not crash on."""
    try:
        yield
    except (Suppressed, Pinned, MemoryOff) as refusal:
        logger.log(logging.WARNING if isinstance(refusal, MemoryOff) else logging.INFO, "Skipped: %s", refusal.detail)


def _fields(found: _Found) -> dict[str, Any]:
    record = found.record
    written_at = record.written_at or datetime.fromtimestamp(0, UTC)
    key = _unescaped(record.key) if record.key else record.record_id
    return {
        "namespace": found.labels,
        "key": key,
        "value": value_of(record),
        "created_at": written_at,
        "updated_at": written_at,
    }


def _meets(labels: Labels, condition: MatchCondition) -> bool:
    path = condition.path
    part = labels[: len(path)] if condition.match_type == "prefix" else labels[max(len(labels) - len(path), 0) :]
    return len(part) == len(path) and all(wanted in ("*", label) for label, wanted in zip(part, path, strict=True))


def _thread_id() -> str | None:
    thread = str(ensure_config().get("configurable", {}).get("thread_id") or "")
    return thread if is_conversation_id(thread) else None


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", plain_wording(text)))


def _escaped(name: str) -> str:
    """A key here cannot be empty or hold a control character."""
    return "".join(sign if sign.isprintable() and sign != "%" else quote(sign) for sign in name) or "%"


def _unescaped(name: str) -> str:
    return "" if name == "%" else unquote(name)
