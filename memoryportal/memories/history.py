"""One record in full: its assertions, its earlier versions, and any investigation."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Self

from django.db.models import Case, F, QuerySet, When
from django.db.models.functions import Coalesce

from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.conversations.quotes import Quote
from memoryportal.core.assertions import Act, is_unrecorded
from memoryportal.memories.investigations import Timeline, timeline_for
from memoryportal.memories.lookup import no_such_record, readable_version
from memoryportal.memories.models import Assertion, Evidence, Version
from memoryportal.memories.visibility import (
    OwnRecord,
    SourceClaim,
    VisibleRecord,
    as_colleagues_see,
    product_of,
    quotes_of,
    show_all_own,
    with_fetched_quotes,
)


@dataclass(frozen=True)
class ShownAssertion:
    number: int
    derivation: str
    channel: str
    act: str
    typed: bool
    written_by: str | None
    source: SourceClaim | None
    written_at: datetime | None
    event_time: datetime | None
    expires_at: datetime | None
    import_id: str | None
    evidence: list[Quote]

    @property
    def origin_unrecorded(self) -> bool:
        return is_unrecorded(self.derivation, has_evidence=bool(self.evidence))

    @property
    def imported_from(self) -> str | None:
        return product_of(self.channel, self.source)

    @property
    def all_evidence(self) -> list[Quote]:
        return self.evidence

    def with_quotes(self, fetched: Mapping[Quote, Quote]) -> Self:
        return replace(self, evidence=[fetched.get(quote, quote) for quote in self.evidence])


@dataclass(frozen=True)
class History:
    current: VisibleRecord
    earlier: list[OwnRecord] = field(default_factory=list)  # Newest first.
    investigation: Timeline | None = None
    assertions: list[ShownAssertion] = field(default_factory=list)
    earlier_count: int = 0
    named: OwnRecord | None = None  # The version whose id was given, or with a window the one whose assertions it has.


@dataclass(frozen=True)
class Window:
    """The part of a long history that one page shows. Its assertions are one version's, in the order of time."""

    assertions: slice
    earlier: slice
    of_named: bool = True  # Otherwise they are the current version's.


def get_record(
    principal: Principal, version_id: str, *, evidence_limit: int | None = None, window: Window | None = None
) -> History:
    """With no window: all earlier versions, and the current one's lead and its newest `evidence_limit` others."""
    named = readable_version(principal, version_id)
    if named.person_id == principal.person.pk:
        history = _own_history(principal, named, evidence_limit, window)
    else:
        history = History(as_colleagues_see(named.public_id, named.text, named.written_at))
    log_access(principal, Action.VIEW, records=1)
    return history


def _own_history(principal: Principal, named: Version, evidence_limit: int | None, window: Window | None) -> History:
    versions = Version.objects.owned_by(principal).filter(record=named.record_id)
    newest_first = versions.order_by("-is_current", Coalesce("event_time", "listed_at").desc(), "-pk")
    ids = dict(newest_first.values_list("pk", "public_id"))
    keys = list(ids)
    listed = [*keys[:1], *keys[1:][window.earlier if window else slice(None)]]
    records = show_all_own(principal, dict.fromkeys([*listed, named.pk]), evidence_limit)
    by_id = {record.id: record for record in records}
    if named.pk not in ids or not {ids[named.pk], ids[keys[0]]} <= by_id.keys():  # Deleted a moment ago.
        raise no_such_record()

    told = named.pk if window and window.of_named else keys[0]
    of_version = Assertion.objects.owned_by(principal).filter(version=told)
    chosen = _in_order_of_time(of_version, window) if window else _lead_first(of_version, records[0], evidence_limit)
    assertions = _shown(principal, told, chosen)
    everything: list[OwnRecord | ShownAssertion] = [*records, *assertions]
    filled = with_fetched_quotes(principal, everything)
    by_id = {each.id: each for each in filled if isinstance(each, OwnRecord)}
    current, *earlier = (by_id[ids[key]] for key in listed if ids[key] in by_id)
    return History(
        current,
        earlier,
        timeline_for(principal, named.record),
        [each for each in filled if isinstance(each, ShownAssertion)],
        earlier_count=len(keys) - 1,
        named=by_id[ids[told] if window else named.public_id],
    )


def _lead_first(assertions: QuerySet[Assertion], version: OwnRecord, most_others: int | None) -> list[Assertion]:
    newest = assertions.exclude(number=version.lead_number).order_by("-number")[:most_others]
    return [*assertions.filter(number=version.lead_number), *reversed(list(newest))]


def _in_order_of_time(assertions: QuerySet[Assertion], window: Window) -> list[Assertion]:
    """An undated import comes first. What was only also cited has no date either, but cannot have come first."""
    last = Case(When(act=Act.ALSO_CITED, then=1), default=0)
    return list(assertions.order_by(last, F("written_at").asc(nulls_first=True), "number")[window.assertions])


def _shown(principal: Principal, version_key: int, assertions: list[Assertion]) -> list[ShownAssertion]:
    numbers, quotes = [each.number for each in assertions], defaultdict(list)
    citations = Evidence.objects.owned_by(principal).filter(version=version_key, assertion_number__any=numbers)
    for row, quote in quotes_of(principal, citations):
        quotes[row.assertion_number].append(quote)
    return [
        ShownAssertion(
            each.number,
            each.derivation,
            each.channel,
            each.act,
            each.typed,
            each.written_by,
            SourceClaim(each.source_type, each.source_id) if each.source_type else None,
            each.written_at,
            each.event_time,
            each.expires_at,
            each.import_id,
            quotes[each.number],
        )
        for each in assertions
    ]
