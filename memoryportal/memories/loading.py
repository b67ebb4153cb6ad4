"""Loads the part of one person's holdings that bears on some writes. To write, hold the person's lock first."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import fields
from datetime import datetime
from types import SimpleNamespace
from typing import Any, NamedTuple

from memoryportal.accounts.models import Person
from memoryportal.conversations.lookup import as_columns, turns_in
from memoryportal.core.asking import Asked
from memoryportal.core.assertions import Assertion, Lead, Reference
from memoryportal.core.holdings import Holdings
from memoryportal.core.ids import is_id
from memoryportal.core.records import HeldRecord, HeldVersion, Origin
from memoryportal.db.calls import call_sql
from memoryportal.memories import models
from memoryportal.memories.guard import marks_of

_OF_AN_ASSERTION = [field.name for field in fields(Assertion) if field.name != "references"]


class Keys(NamedTuple):
    record_key: int
    version_key: int


def holdings_of(person: Person) -> Holdings:
    """Empty, until `load` adds to it."""
    organisation = person.organisation
    return Holdings(marks_of(person), may_share=organisation.sharing == "on", refused=organisation.refused_flags)


def load(
    person: Person, holdings: Holdings, asks: Sequence[Asked] = (), *, ids: Collection[str] = (), new_keys: int = 0
) -> list[Keys]:
    """What is already in the holdings stays as it is there. Keys for new versions spare `save` a round trip."""
    new = [asked.new for asked in asks]
    everything = [*new, *(earlier for asked in asks for earlier in asked.earlier)]
    keyed = [version for version in new if version.key]
    places = list({place for version in everything for place in version.origin.first_citers})
    (found,) = call_sql(
        "memories_load",
        person.pk,
        [version.wording for version in new],
        [version.happened_at for version in new],
        *([getattr(version, name) for version in keyed] for name in ("scope", "namespace", "key")),
        list(filter(is_id, [*ids, *(asked.named for asked in asks if asked.named)])),
        *as_columns(places),
        [*(version.wording for version in everything), *holdings.marks.of_turns(places)],
        new_keys,
    )
    if found.versions:
        _hold(holdings, found.versions)
    for mark, since in (found.guards or {}).items():
        if bytes.fromhex(mark) not in holdings.changes.lifted_guards:
            holdings.guards[bytes.fromhex(mark)] = datetime.fromisoformat(since)
    holdings.turns |= turns_in(row | {"said_at": _time(row["said_at"])} for row in found.cited or ())
    return [Keys(**keys) for keys in found.new_keys or ()]


def assertions_of(
    person: Person, version_keys: Collection[int], *, numbers: Collection[int] = ()
) -> dict[int, dict[int, Assertion]]:
    """By the version's key, and then by number in the order of their arrival. Without `numbers`, all of them."""
    references = defaultdict(list)
    citations = models.Evidence.objects.of(person).filter(version__any=version_keys).order_by("pk")
    rows = models.Assertion.objects.of(person).filter(version__any=version_keys).order_by("number")
    if numbers:
        citations, rows = citations.filter(assertion_number__any=numbers), rows.filter(number__any=numbers)
    for version, number, *citation in citations.values_list("version", "assertion_number", *models.CITATION_FIELDS):
        references[version, number].append(Reference(*citation))
    assertions: dict[int, dict[int, Assertion]] = defaultdict(dict)
    for row in rows.values("version", "number", *_OF_AN_ASSERTION):
        version, number = row.pop("version"), row.pop("number")
        assertions[version][number] = Assertion(**row, references=references[version, number])
    return assertions


def _hold(holdings: Holdings, rows: list[dict[str, Any]]) -> None:
    records = {version.record.row: version.record for version in holdings.versions.values()}
    for row in rows:
        stored = SimpleNamespace(**row["version"])
        if stored.public_id not in holdings.versions:
            record = records.setdefault(stored.record_id, HeldRecord(row["record_id"], row=stored.record_id))
            holdings.hold(_held(stored, record))
        for source in row["cited"] or ():
            place = source["cited_conversation"], source["cited_turn"]
            holdings.versions[stored.public_id].origin.first_citers.setdefault(place, 0)  # By no assertion in memory.


def _held(row: Any, record: HeldRecord) -> HeldVersion:
    lead = Assertion(
        row.derivation,
        row.channel,
        row.act,
        row.typed,
        row.written_by,
        row.source_type,
        row.source_id,
        _time(row.asserted_at),
    )
    cited = row.cited_conversation and Reference(row.cited_conversation, row.cited_turn, row.quote_start, row.quote_end)
    origin = Origin(
        Lead(row.lead_number, lead, cited, row.cites_own_words),
        _time(row.expires_at),
        row.assertion_count,
        row.last_number,
        row.source_count,
        _time(row.last_event_time),
    )
    return HeldVersion(
        row.public_id,
        record,
        row.text,
        bytes.fromhex(row.wording.removeprefix("\\x")),
        origin,
        row.scope,
        row.namespace,
        key=row.key,
        data_json=row.data_json,
        metadata=row.metadata,
        external_ids=[row.external_id, *row.more_external_ids] if row.external_id else [],
        is_current=row.is_current,
        change=row.change,
        import_id=row.import_id,
        written_at=_time(row.written_at),
        event_time=_time(row.event_time),
        confirmed_at=_time(row.confirmed_at),
        pinned=row.pinned,
        vouched=row.vouched,
        row=row.id,
        replaces_row=row.replaces_id,
    )


def _time(written: str | None) -> datetime | None:
    return datetime.fromisoformat(written) if written else None
