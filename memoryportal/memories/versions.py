"""Puts versions into the tables, with their evidence and postings. The rules are in `write` and `revise`.

Every function here expects the caller to hold the person's lock.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from memoryportal.accounts.models import Person
from memoryportal.core.assertions import Reference
from memoryportal.core.drafts import Draft
from memoryportal.core.ids import new_id
from memoryportal.db.bulk import insert_all
from memoryportal.db.calls import call_sql
from memoryportal.memories.models import CITATION_FIELDS, Derivation, Evidence, Record, Version
from memoryportal.memories.search_index import add_postings
from memoryportal.memories.vectors import add_vectors
from memoryportal.signing.fingerprints import wording_fingerprint


@dataclass(frozen=True)
class Unsaved:
    """A version with all its references, and the record that it will start if it joins none."""

    version: Version
    references: list[Reference]
    record: Record


def unsaved(person: Person, *, text: str, references: Sequence[Reference] = (), **fields: Any) -> Unsaved:
    owner = {"organisation_id": person.organisation_id, "person_id": person.pk, "public_id": new_id("mem")}
    version = Version(**owner, text=text, wording=wording_fingerprint(person.public_id, text), **fields)
    if references:
        version.cite(references[0])
    return Unsaved(version, list(references), Record(**owner))


def from_draft(person: Person, draft: Draft, **fields: Any) -> Unsaved:
    given = {
        **draft.model_dump(include={"derivation", "written_by", "scope", "namespace", "key", "external_id"}),
        "event_time": draft.event_time,
        "expires_at": draft.expires_at,
        "metadata": draft.metadata or {},
        "data_json": None if draft.data is None else json.dumps(draft.data, ensure_ascii=False),
        "source_type": draft.source.type if draft.source else None,
        "source_id": draft.source.id if draft.source else None,
    }
    return unsaved(person, text=draft.text, references=draft.references, **(given | fields))


def start_records(new: Sequence[Unsaved]) -> None:
    insert_all([each.record for each in new])
    for each in new:
        each.version.record, each.version.is_current = each.record, True
    _insert(new)


def replace(current: Version, new: Unsaved) -> None:
    current.is_current = False
    current.save(update_fields=["is_current"])
    call_sql("memories_unindex", [current.pk])
    new.version.replaces = current
    _join(current, new, is_current=True)


def keep_as_history(current: Version, new: Unsaved) -> None:
    _join(current, new, is_current=False)


def confirm(version: Version, now: datetime) -> None:
    version.confirmed_at, version.pinned = now, True
    version.save(update_fields=["confirmed_at", "pinned"])


def promote_newest(record: Record) -> bool:
    """Gives a record that has lost its current version another, if it has any left."""
    newest = max(record.versions.all(), key=lambda version: (version.happened_at, version.pk), default=None)
    if newest:
        newest.is_current = True
        newest.save(update_fields=["is_current"])
        _index([newest])
    return newest is not None


def add_evidence(version: Version, new: Unsaved) -> None:
    """Merges a repeated write into the version that already says the same."""
    cited = {reference[:2] for reference in references_of([version])[version.pk]}
    fresh = [reference for reference in new.references if reference[:2] not in cited]
    changed = []
    if fresh and not cited:
        version.cite(fresh.pop(0))
        changed += CITATION_FIELDS
        if version.derivation == Derivation.UNKNOWN:
            version.derivation = new.version.derivation
            changed.append("derivation")
    if (external_id := new.version.external_id) and external_id not in version.external_ids:
        version.external_id, *version.more_external_ids = [*version.external_ids, external_id]
        changed += ["external_id", "more_external_ids"]
    version.save(update_fields=changed)
    Evidence.unscoped.bulk_create(_evidence_rows(version, fresh))


def references_of(versions: Collection[Version]) -> dict[int, list[Reference]]:
    """By the version's key, in the order in which they were given."""
    more = Evidence.unscoped.filter(version__any=[version.pk for version in versions]).order_by("pk")
    references = defaultdict(list, {version.pk: [version.reference] for version in versions if version.reference})
    for version_key, *citation in more.values_list("version", *CITATION_FIELDS):
        references[version_key].append(Reference(*citation))
    return references


def _join(current: Version, new: Unsaved, *, is_current: bool) -> None:
    version = new.version
    version.record, version.is_current = current.record, is_current
    version.scope, version.namespace, version.key = current.scope, current.namespace, current.key
    _insert([new])


def _insert(new: Sequence[Unsaved]) -> None:
    insert_all([each.version for each in new])
    insert_all([row for each in new for row in _evidence_rows(each.version, each.references[1:])])
    _index([each.version for each in new if each.version.is_current])


def _index(versions: Sequence[Version]) -> None:
    add_vectors(versions)  # First, because the postings lock the corpus, which colleagues may share.
    add_postings(versions)


def _evidence_rows(version: Version, references: Iterable[Reference]) -> list[Evidence]:
    rows = []
    for reference in references:
        rows.append(Evidence(organisation_id=version.organisation_id, person_id=version.person_id, version=version))
        rows[-1].cite(reference)
    return rows
