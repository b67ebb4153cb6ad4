"""Mem0's `get_all` output, with the rows of its `history` calls as earlier versions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import MAXYEAR, UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field

from memoryportal.core.errors import Invalid
from memoryportal.core.limits import Label, Moment
from memoryportal.transfer.dates import read_date
from memoryportal.transfer.documents import Document
from memoryportal.transfer.formats.foreign import Foreign, IfWhole, Row, each, memory
from memoryportal.transfer.lines import FileMoment, Note, Place
from memoryportal.transfer.rows import Rows

MEM0_LISTS = "mem0"  # The key in a record's metadata under which its agents, apps, runs and categories are listed.
_ONLY_IN_OUR_FILE = {
    "person",
    "text",
    "type",
    "derivation",
    "evidence",
    "written_at",
    "written_by",
    "supersedes",
    "key",
    "scope",
    "namespace",
    "use_count",
    "last_used_at",
}


def with_lists(metadata: Mapping[str, Any] | None, lists: Mapping[str, Any] | None) -> dict[str, Any]:
    """Nothing else stands under that key."""
    own = {name: value for name, value in (metadata or {}).items() if name != MEM0_LISTS}
    return own | {MEM0_LISTS: lists} if lists else own


def end_of_life(given: object, moment: datetime) -> datetime:
    """Of an `expiration_date`, and the moment that it was read as. A memory lasts through a date that has no time."""
    is_a_day = isinstance(given, str) and len(given) == len("2026-01-31") and moment.year < MAXYEAR
    return moment + timedelta(days=is_a_day and not str(given).isdecimal())


_Expiry = Annotated[Moment, BeforeValidator(lambda given: end_of_life(given, read_date(given)))]


def _named(*names: str) -> Any:
    """The TypeScript library has other names for some fields."""
    return Field(None, validation_alias=AliasChoices(*names))


class Dated(Foreign):
    created_at: IfWhole[FileMoment] = _named("created_at", "createdAt")
    updated_at: IfWhole[FileMoment] = _named("updated_at", "updatedAt")

    @property
    def written_at(self) -> datetime | None:
        return self.updated_at or self.created_at


class Change(Dated):
    memory_id: str
    event: str | None = _named("event", "action")
    old: str | None = _named("old_memory", "previous_value")
    new: str | None = _named("new_memory", "new_value")


class Memory(Dated):
    id: str
    memory: str
    user_id: str | None = _named("user_id", "userId")
    agent_id: IfWhole[Label] = _named("agent_id", "agentId")
    app_id: IfWhole[Label] = _named("app_id", "appId")
    run_id: IfWhole[Label] = _named("run_id", "runId", "session_id")
    categories: IfWhole[list[Label]] = None
    metadata: dict[str, Any] | None = None
    expiration_date: _Expiry | None = None
    replaced_by: str | None = None
    synthesized: bool | None = None

    @property
    def all_metadata(self) -> dict[str, Any]:
        """With its agent, app, run and categories, where Mem0's clients will look for them."""
        listed = {name: [id_] for name in ("agent_id", "app_id", "run_id") if (id_ := getattr(self, name))}
        listed |= {"categories": self.categories} if self.categories else {}
        return with_lists(self.metadata, listed)


def kind_of(row: Row) -> str | None:
    if "memory_id" in row and row.keys() & {"event", "action"}:
        return "history"
    return "memories" if {"id", "memory"} <= row.keys() and not row.keys() & _ONLY_IN_OUR_FILE else None


def read(documents: Mapping[str, Sequence[Document]]) -> Rows:
    histories: dict[str, list[Change]] = defaultdict(list)
    for place, change in each(documents["history"], Change, lambda _, change: [change]):
        if isinstance(change, Change):
            histories[change.memory_id].append(change)
        else:
            yield place, change
    for changes in histories.values():
        changes.sort(
            key=lambda change: (
                change.event == "DELETE",
                change.event != "ADD",
                change.written_at or datetime.min.replace(tzinfo=UTC),
            )
        )
    rows = each(documents["memories"], Memory, lambda _, row: [row] if row.replaced_by else [])
    successors = {row.id: str(row.replaced_by) for _, row in rows if isinstance(row, Memory)}

    def convert(place: Place, row: Memory) -> Iterator[Any]:
        changes = histories.get(row.id, [])
        if not row.user_id:
            yield Invalid("This memory has no user_id, so it is not about a person.", code="about_nobody")
        elif changes and changes[-1].event == "DELETE":
            yield Invalid("This memory's history ends in its deletion.", code="deleted_there")
        else:
            if MEM0_LISTS in (row.metadata or {}):
                yield Note(f"The metadata key {MEM0_LISTS} is reserved here, and was left out.", "reserved_key")
            yield from _versions(row, changes, record_id=_last_successor(row.id, successors))

    yield from each(documents["memories"], Memory, convert)


def _last_successor(id_: str, successors: Mapping[str, str]) -> str:
    seen = set()
    while id_ in successors and id_ not in seen:
        seen.add(id_)
        id_ = successors[id_]
    return id_


def _versions(row: Memory, changes: list[Change], *, record_id: str) -> Iterator[Any]:
    lasting = {"record_id": record_id, "external_id": row.id}
    dates: dict[str | None, datetime | None] = {}
    for change in changes:
        if change.event == "UPDATE" and change.old:
            yield memory("Mem0", row.user_id, change.old, written_at=dates.get(change.old), is_current=False, **lasting)
        dates[change.new] = change.written_at
    yield memory(
        "Mem0",
        row.user_id,
        row.memory,
        written_at=row.written_at,
        written_by=row.agent_id or None,
        metadata=row.all_metadata,
        derivation="inferred" if row.synthesized else None,
        expires_at=row.expiration_date,
        is_current=not row.replaced_by,
        **lasting,
    )
