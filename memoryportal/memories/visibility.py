"""What a reader may see of a record.

Provenance goes to the person whose words it came from. A colleague gets another type, which has no such fields, so
no template or serialiser can leak them.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from typing import Any, TypeVar, cast

from django.utils import timezone

from memoryportal.accounts.principal import Principal
from memoryportal.conversations.evidence_elsewhere import fetch
from memoryportal.conversations.quotes import Quote, quote_of
from memoryportal.db.calls import call_sql
from memoryportal.memories.models import Channel, Derivation, Scope, Version

PRODUCTS = ("ChatGPT", "Claude", "Mem0", "Open WebUI", "MCP memory server")  # As the importers name them.


@dataclass(frozen=True)
class SharedRecord:
    """A colleague's shared record."""

    id: str
    text: str
    written_at: datetime | None  # Midnight, since the time of day could tell who was at work.
    scope: str = Scope.ORG.value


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
    """Its fields, as far as `counted_since`, are in the order of the SQL type memories_shown."""

    id: str
    text: str
    written_at: datetime | None
    record_id: str
    is_current: bool
    scope: str
    namespace: str
    key: str | None
    external_id: str | None
    derivation: str
    channel: str
    change: str
    import_id: str | None
    written_by: str | None
    event_time: datetime | None
    expires_at: datetime | None
    confirmed_at: datetime | None
    pinned: bool
    use_count: int
    last_used_at: datetime | None
    counted_since: datetime | None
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
    def origin_unrecorded(self) -> bool:
        return self.derivation == Derivation.UNKNOWN and self.evidence is None

    @property
    def imported_from(self) -> str | None:
        claim = self.source if self.channel == Channel.IMPORT else None
        return claim.id if claim and claim.type == "imported_archive" and claim.id in PRODUCTS else None

    @property
    def predates_format(self) -> str:
        """The month alone is true only when recording began on its first day."""
        return "F Y" if self.predates and self.predates.day == 1 else "j F Y"

    @property
    def all_evidence(self) -> list[Quote]:
        return [self.evidence, *self.more_evidence] if self.evidence else []


VisibleRecord = OwnRecord | SharedRecord
R = TypeVar("R", bound=VisibleRecord)


def show(principal: Principal, version_keys: Iterable[int]) -> list[VisibleRecord]:
    """Versions that the caller has authorised, in the same order, less any that have just been deleted."""
    return from_rows(principal, call_sql("memories_show", principal.person.pk, list(version_keys)))


def show_all_own(principal: Principal, version_keys: Iterable[int]) -> list[OwnRecord]:
    return [record for record in show(principal, version_keys) if isinstance(record, OwnRecord)]


def show_own(principal: Principal, version: Version) -> OwnRecord:
    """The caller holds the person's lock."""
    return show_all_own(principal, [version.pk])[0]


def with_fetched_quotes(principal: Principal, records: Sequence[R]) -> list[R]:
    """For what a person is about to read. A write or a recall does not wait for an application's own transcripts."""
    if not principal.organisation.evidence_url:
        return list(records)
    fetched = fetch(
        principal.person, [quote for each in records if isinstance(each, OwnRecord) for quote in each.all_evidence]
    )

    def filled(record: R) -> R:
        if not isinstance(record, OwnRecord) or record.evidence is None:
            return record
        first, *more = (fetched.get(quote, quote) for quote in record.all_evidence)
        return cast(R, replace(record, evidence=first, more_evidence=more))

    return list(map(filled, records))


def as_colleagues_see(version_id: str, text: str, written_at: datetime | None) -> SharedRecord:
    return SharedRecord(
        version_id, text, written_at and datetime.combine(written_at.astimezone(UTC).date(), time.min, UTC)
    )


def from_rows(principal: Principal, rows: Iterable[tuple[Any, ...]]) -> list[VisibleRecord]:
    """From rows of the SQL type memories_shown."""
    reader, organisation = principal.person.public_id, principal.organisation
    since, elsewhere = organisation.provenance_since, organisation.conversation_url

    def in_full(row: tuple[Any, ...]) -> OwnRecord:
        investigated_until, source_type, source_id, metadata, data, previous, text, written_at, more, cited = row[23:33]
        fields: tuple[Any, ...] = (
            *row[2:23],
            investigated_until if investigated_until and investigated_until > timezone.now() else None,
            source_type and SourceClaim(source_type, source_id),
            json.loads(metadata) if metadata else {},
            data and json.loads(data),
            previous and Predecessor(previous, text, written_at),
            cited and quote_of(row[32:], elsewhere),
            [quote_of(each, elsewhere) for each in json.loads(more)] if more else [],
            since if since and row[4] and row[4].astimezone(UTC).date() < since else None,
            reader,
        )
        return OwnRecord(*fields)

    return [in_full(row) if row[5] else as_colleagues_see(*row[2:5]) for row in rows]
