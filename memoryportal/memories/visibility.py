"""What a reader may see of a record.

Provenance goes to the person whose words it came from. A colleague gets another type, which has no such fields, so
no template or serialiser can leak them.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, date, datetime, time
from itertools import takewhile
from operator import attrgetter
from types import SimpleNamespace
from typing import Any, Protocol, Self, TypeVar

from django.db.models import QuerySet
from django.utils import timezone

from memoryportal.accounts.principal import Principal
from memoryportal.conversations.evidence_elsewhere import fetch
from memoryportal.conversations.quotes import Quote, quote_of
from memoryportal.core.assertions import is_unrecorded
from memoryportal.core.hints.flags import Flag, flags_of
from memoryportal.db.calls import ask_sql, call_sql
from memoryportal.memories.models import Channel, Evidence, Scope

PRODUCTS = ("ChatGPT", "Claude", "Mem0", "Open WebUI", "MCP memory server")  # As the importers name them.


@dataclass(frozen=True)
class SharedRecord:
    """A colleague's shared record."""

    id: str
    text: str
    written_at: datetime | None  # Midnight, since the time of day could tell who was at work.
    scope: str = Scope.ORG.value

    @property
    def all_evidence(self) -> list[Quote]:
        return []

    def with_quotes(self, fetched: Mapping[Quote, Quote]) -> Self:
        return self


@dataclass(frozen=True)
class Predecessor:
    id: str
    text: str
    written_at: datetime | None


@dataclass(frozen=True)
class SourceClaim:
    type: str
    id: str | None


@dataclass(slots=True)
class OwnRecord:
    id: str
    text: str
    written_at: datetime | None
    record_id: str
    is_current: bool
    scope: str
    namespace: str
    key: str | None
    external_id: str | None
    change: str
    import_id: str | None
    event_time: datetime | None
    expires_at: datetime | None
    confirmed_at: datetime | None
    pinned: bool
    use_count: int
    last_used_at: datetime | None
    counted_since: datetime | None
    assertion_count: int
    source_count: int  # How many places are cited, however many of them are here.
    # These, `source` and `evidence` are the lead assertion's.
    lead_number: int
    derivation: str
    channel: str
    act: str
    typed: bool
    written_by: str | None
    asserted_at: datetime | None

    investigated_until: datetime | None
    source: SourceClaim | None
    metadata: dict[str, Any]
    data: Any
    updated_from: Predecessor | None
    evidence: Quote | None
    more_evidence: list[Quote]
    predates: date | None  # When origins began to be recorded, if this record is from before then.
    source_user: str

    @property
    def flags(self) -> list[Flag]:
        return flags_of(self.text)

    @property
    def origin_unrecorded(self) -> bool:
        return is_unrecorded(self.derivation, has_evidence=self.evidence is not None)

    @property
    def imported_from(self) -> str | None:
        return product_of(self.channel, self.source)

    @property
    def predates_format(self) -> str:
        """The month alone is true only when recording began on its first day."""
        return "F Y" if self.predates and self.predates.day == 1 else "j F Y"

    @property
    def all_evidence(self) -> list[Quote]:
        return [self.evidence, *self.more_evidence] if self.evidence else self.more_evidence

    def with_quotes(self, fetched: Mapping[Quote, Quote]) -> Self:
        more = [fetched.get(quote, quote) for quote in self.more_evidence]
        return replace(self, evidence=self.evidence and fetched.get(self.evidence, self.evidence), more_evidence=more)


class Quoting(Protocol):
    @property
    def all_evidence(self) -> list[Quote]: ...

    def with_quotes(self, fetched: Mapping[Quote, Quote]) -> Self: ...


VisibleRecord = OwnRecord | SharedRecord
R = TypeVar("R", bound=Quoting)

# The fields of a record that are columns of memories_shown, as they come.
_AS_STORED = attrgetter(*takewhile("investigated_until".__ne__, (field.name for field in fields(OwnRecord))))


def product_of(channel: str, claim: SourceClaim | None) -> str | None:
    is_archive = channel == Channel.IMPORT and claim and claim.type == "imported_archive"
    return claim.id if claim and is_archive and claim.id in PRODUCTS else None


def show(principal: Principal, version_keys: Iterable[int], evidence_limit: int | None = None) -> list[VisibleRecord]:
    """Versions that the caller has authorised, in the same order, less any that have just been deleted."""
    return from_rows(principal, call_sql("memories_show", principal.person.pk, list(version_keys), evidence_limit))


def show_all_own(
    principal: Principal, version_keys: Iterable[int], evidence_limit: int | None = None
) -> list[OwnRecord]:
    return [record for record in show(principal, version_keys, evidence_limit) if isinstance(record, OwnRecord)]


def ask_to_show_own(principal: Principal, version_key: int, evidence_limit: int | None) -> Callable[[], OwnRecord]:
    """The result gives the record as it is now, even after the transaction."""
    rows = ask_sql("memories_show", principal.person.pk, [version_key], evidence_limit)

    def shown() -> OwnRecord:
        (record,) = from_rows(principal, rows())
        assert isinstance(record, OwnRecord)
        return record

    return shown


def quotes_of(principal: Principal, citations: QuerySet[Evidence]) -> list[tuple[Any, Quote]]:
    """Each of the reader's own citations, oldest first: its row, and what it points to."""
    keys = list(citations.values_list("pk", flat=True))
    rows = _citations(call_sql("memories_quotes", principal.person.pk, keys)[0].memories_quotes) if keys else []
    return [(row, quote_of(row, principal.organisation.conversation_url)) for row in rows]


def with_fetched_quotes(principal: Principal, shown: Sequence[R]) -> list[R]:
    """For what a person is about to read. A write or a recall does not wait for an application's own transcripts."""
    if not principal.organisation.evidence_url:
        return list(shown)
    fetched = fetch(principal.person, [quote for each in shown for quote in each.all_evidence])
    return [each.with_quotes(fetched) for each in shown]


def as_colleagues_see(version_id: str, text: str, written_at: datetime | None) -> SharedRecord:
    return SharedRecord(
        version_id, text, written_at and datetime.combine(written_at.astimezone(UTC).date(), time.min, UTC)
    )


def from_rows(principal: Principal, rows: Iterable[Any]) -> list[VisibleRecord]:
    """From rows of the SQL type memories_shown."""
    reader, organisation = principal.person.public_id, principal.organisation
    since, elsewhere = organisation.provenance_since, organisation.conversation_url

    def in_full(row: Any) -> OwnRecord:
        until, written_at = row.investigated_until, row.written_at
        return OwnRecord(  # type: ignore[misc]
            *_AS_STORED(row),
            investigated_until=until if until and until > timezone.now() else None,
            source=row.source_type and SourceClaim(row.source_type, row.source_id),
            metadata=json.loads(row.metadata) if row.metadata else {},
            data=row.data and json.loads(row.data),
            updated_from=row.previous_id and Predecessor(row.previous_id, row.previous_text, row.previous_written_at),
            evidence=row.cited_conversation and quote_of(row, elsewhere),
            more_evidence=[quote_of(each, elsewhere) for each in _citations(row.more_evidence)],
            predates=since if since and written_at and written_at.astimezone(UTC).date() < since else None,
            source_user=reader,
        )

    return [in_full(row) if row.record_id else as_colleagues_see(row.id, row.text, row.written_at) for row in rows]


def _citations(as_json: str | None) -> list[Any]:
    return [SimpleNamespace(**each) for each in json.loads(as_json)] if as_json else []
