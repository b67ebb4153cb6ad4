"""What a reader may see of a record.

Provenance goes to the person whose words it came from. A colleague gets another type, which has no such fields, so
no template or serialiser can leak them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from typing import Any, TypeVar, cast

from memoryportal.accounts.principal import Principal
from memoryportal.conversations.held_elsewhere import fetch
from memoryportal.conversations.quotes import Quote, look_up
from memoryportal.memories.models import Channel, Derivation, Scope, Version
from memoryportal.memories.versions import references_of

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


@dataclass(frozen=True)
class OwnRecord:
    id: str
    record_id: str
    is_current: bool
    text: str
    scope: str
    namespace: str
    key: str | None
    external_id: str | None
    derivation: str
    channel: str
    change: str
    evidence: Quote | None
    more_evidence: list[Quote]
    predates: date | None  # When origins began to be recorded, if this record is from before then.
    source_user: str
    source: SourceClaim | None
    import_id: str | None
    written_at: datetime | None
    written_by: str | None
    event_time: datetime | None
    expires_at: datetime | None
    confirmed_at: datetime | None
    pinned: bool
    use_count: int
    last_used_at: datetime | None
    counted_since: datetime | None
    investigated_until: datetime | None
    updated_from: Predecessor | None
    metadata: dict[str, Any]
    data: Any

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

# Fetch these with the versions, or `show` makes two more queries for each.
SHOWN_WITH = ("record", "replaces")


def show(principal: Principal, versions: Sequence[Version]) -> list[VisibleRecord]:
    """In the same order, with the same number of queries however many there are."""
    own = {shown.id: shown for shown in show_all_own(principal, versions)}
    return [own.get(version.public_id) or as_colleagues_see(version) for version in versions]


def show_all_own(principal: Principal, versions: Sequence[Version]) -> list[OwnRecord]:
    """Leaves out any version that is not the reader's own."""
    person = principal.person
    own = [version for version in versions if version.person_id == person.pk]
    references = references_of(own)
    quotes = look_up(person, list({reference for cited in references.values() for reference in cited}))
    return [_in_full(principal, version, [quotes[ref] for ref in references[version.pk]]) for version in own]


def show_own(principal: Principal, version: Version) -> OwnRecord:
    return show_all_own(principal, [version])[0]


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


def as_colleagues_see(version: Version) -> SharedRecord:
    day = version.written_at and datetime.combine(version.written_at.astimezone(UTC).date(), time.min, UTC)
    return SharedRecord(version.public_id, version.text, day)


def _in_full(principal: Principal, version: Version, quotes: list[Quote]) -> OwnRecord:
    record, previous, since = version.record, version.replaces, principal.organisation.provenance_since
    return OwnRecord(
        id=version.public_id,
        record_id=record.public_id,
        is_current=version.is_current,
        text=version.text,
        scope=version.scope,
        namespace=version.namespace,
        key=version.key,
        external_id=version.external_id,
        derivation=version.derivation,
        channel=version.channel,
        change=version.change,
        evidence=quotes[0] if quotes else None,
        more_evidence=quotes[1:],
        predates=since if since and version.written_at and version.written_at.date() < since else None,
        source_user=principal.person.public_id,
        source=SourceClaim(version.source_type, version.source_id) if version.source_type else None,
        import_id=version.import_id,
        written_at=version.written_at,
        written_by=version.written_by,
        event_time=version.event_time,
        expires_at=version.expires_at,
        confirmed_at=version.confirmed_at,
        pinned=version.pinned,
        use_count=record.use_count,
        last_used_at=record.last_used_at,
        counted_since=record.counted_since,
        investigated_until=record.investigated_until if record.is_investigated else None,
        updated_from=Predecessor(previous.public_id, previous.text, previous.written_at) if previous else None,
        metadata=version.metadata,
        data=version.data,
    )
