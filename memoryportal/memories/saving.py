"""Saves what has changed in one person's holdings, and keeps the indexes in step. The caller holds their lock."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from datetime import datetime
from itertools import zip_longest
from typing import Any

from memoryportal.accounts.models import Person
from memoryportal.core.assertions import Assertion
from memoryportal.core.holdings import Changes, Holdings
from memoryportal.core.records import HeldRecord, HeldVersion, Origin
from memoryportal.db.calls import as_bytea, call_sql, send_sql
from memoryportal.memories import models
from memoryportal.memories.guard import lift_guards, raise_guards
from memoryportal.memories.investigations import move_investigation
from memoryportal.memories.loading import Keys
from memoryportal.memories.models import CITATION_FIELDS, Record, Version
from memoryportal.memories.search_index import MOST_SOURCES, Document, begin_indexing
from memoryportal.memories.vectors import add_vectors

Row = dict[str, Any]

_OF_AN_ASSERTION = [field.name for field in fields(Assertion) if field.name != "references"]
_OF_THE_LEAD = ("derivation", "channel", "act", "typed", "written_by", "source_type", "source_id")
_OF_ALL_ASSERTIONS = ("expires_at", "assertion_count", "last_number", "source_count", "last_event_time")
_UNCHANGING = ("text", "data_json", "scope", "namespace", "change", "import_id")


def save(person: Person, holdings: Holdings, now: datetime, *, keys: Sequence[Keys] = ()) -> list[int]:
    """Returns the keys of the versions that it added."""
    changes, holdings.changes = holdings.changes, Changes()
    if not changes.versions:
        return []
    added = [version for version in changes.versions if version.row is None]
    # What gives up being current, or a key, comes before what takes it.
    altered = sorted(
        (each for each in changes.versions if each.row), key=lambda each: (each.is_current, bool(each.key))
    )
    started = _give_keys(added, keys if len(keys) >= len(added) else call_sql("memories_new_keys", len(added)))
    documents = [_document(person, holdings, version, is_new=True) for version in added if version.is_current]
    with_more_sources = [_document(person, holdings, each) for each in altered if _gains_a_source(each)]
    # The evidence goes first, so that its words can be made into terms while the database stores the rest.
    if evidence := [row for version in changes.versions for row in _evidence_rows(version)]:
        send_sql("memories_save_evidence", person.organisation_id, person.pk, evidence)
    finish_indexing = begin_indexing([*documents, *with_more_sources])
    rows = {
        "records": [_record_row(record, now) for record in started],
        "altered": [_changing(version) for version in altered],
        "added": [_changing(version) | _unchanging(version) for version in added],
        "assertions": [row for version in changes.versions for row in _assertion_rows(version)],
    }
    send_sql("memories_save", person.organisation_id, person.pk, rows)
    for version in changes.versions:
        version.origin.assertions.clear()
    for version in changes.new_expiries:
        models.Assertion.objects.of(person).filter(version=version.row).update(expires_at=version.origin.expires_at)
    for merged, survivor in changes.merges:
        _merge(person, merged, survivor)
    lift_guards(person, changes.lifted_guards)
    raise_guards(person, changes.raised_guards, since=now)

    add_vectors(documents)  # First, because the postings lock the corpus, which colleagues may share.
    if retired := [version.row for version in altered if not version.is_current]:
        send_sql("memories_unindex", retired)
    finish_indexing()
    return [version.row or 0 for version in added]


def _give_keys(added: Sequence[HeldVersion], unused: Sequence[Keys]) -> list[HeldRecord]:
    """Returns the records that are new."""
    started = []
    for version, keys in zip(added, unused, strict=False):
        version.row = keys.version_key
        if version.record.row is None:
            version.record.row = keys.record_key
            started.append(version.record)
    return started


def _record_row(record: HeldRecord, now: datetime) -> Row:
    counters = {name: getattr(record, name) for name in ("use_count", "last_used_at", "counted_since")}
    return {"id": record.row, "public_id": record.id, "created_at": now, **counters}


def _unchanging(version: HeldVersion) -> Row:
    return {
        "public_id": version.id,
        "wording": as_bytea(version.wording),
        "written_at": version.written_at,
        "event_time": version.event_time,
        **{name: getattr(version, name) for name in _UNCHANGING},
    }


def _changing(version: HeldVersion) -> Row:
    return {
        "id": version.row,
        "record_id": version.record.row,
        "replaces_id": version.replaces.row if version.replaces else version.replaces_row,
        "external_id": next(iter(version.external_ids), None),
        "more_external_ids": version.external_ids[1:],
        **{name: getattr(version, name) for name in ("is_current", "key", "confirmed_at", "pinned", "vouched")},
        "metadata": version.metadata,
        **origin_columns(version.origin),
    }


def origin_columns(origin: Origin) -> Row:
    """A version's copy of what its assertions come to."""
    lead = origin.lead
    return {
        "lead_number": lead.number,
        "asserted_at": lead.assertion.written_at,
        "cites_own_words": lead.cites_own_words,
        **{name: getattr(lead.assertion, name) for name in _OF_THE_LEAD},
        **dict(zip_longest(CITATION_FIELDS, lead.reference or ())),
        **{name: getattr(origin, name) for name in _OF_ALL_ASSERTIONS},
    }


def _assertion_rows(version: HeldVersion) -> Iterator[Row]:
    for number, assertion in version.origin.assertions.items():
        yield {
            "version_id": version.row,
            "number": number,
            **{name: getattr(assertion, name) for name in _OF_AN_ASSERTION},
            "expires_at": assertion.lasts_until,  # So that a query can take the column at its word.
        }


def _evidence_rows(version: HeldVersion) -> Iterator[Row]:
    for number, assertion in version.origin.assertions.items():
        for reference in assertion.references:
            yield {
                "version_id": version.row,
                "assertion_number": number,
                "is_first": version.origin.first_citers[reference.place] == number,
                **dict(zip(CITATION_FIELDS, reference, strict=True)),
            }


def _gains_a_source(version: HeldVersion) -> bool:
    origin = version.origin
    gained = sum(number in origin.assertions for number in origin.first_citers.values())
    is_indexed = origin.source_count - gained < MOST_SOURCES or origin.lead.number in origin.assertions
    return version.is_current and gained > 0 and is_indexed


def _document(person: Person, holdings: Holdings, version: HeldVersion, *, is_new: bool = False) -> Document:
    origin, place = version.origin, (person.organisation_id, person.pk, version.scope, version.namespace)
    # Where every place that it cites is in memory, and none is held here, the index need not ask for their words.
    may_have_sources = origin.source_count > sum(each not in holdings.turns for each in origin.first_citers)
    facts = version.text, version.event_time or version.written_at, origin.expires_at, may_have_sources
    return Document(version.row or 0, *place, *facts, is_new, origin.lead.number)


def _merge(person: Person, merged: HeldRecord, survivor: HeldRecord) -> None:
    """The counters are read afresh and locked, because a recall changes them without the person's lock."""
    records = Record.objects.of(person)
    both = records.filter(pk__any=[merged.row, survivor.row]).order_by("pk").select_for_update()
    locked = {record.pk: record for record in both}
    gone, kept = locked[merged.row or 0], locked[survivor.row or 0]
    total, more = (HeldRecord(each.public_id, each.use_count, each.last_used_at) for each in (kept, gone))
    total.absorb(more)
    Version.objects.of(person).filter(record=gone).update(record=kept)
    move_investigation(person, gone, kept)
    call_sql("deletion_follow_merge", person.pk, gone.pk, kept.pk)
    records.filter(pk=kept.pk).update(use_count=total.use_count, last_used_at=total.last_used_at)
    records.filter(pk=gone.pk).delete()
