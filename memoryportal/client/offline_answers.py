"""What the offline fixture answers, in the server's shapes."""

import json
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from typing import Any

from memoryportal.core.assertions import Assertion, Reference
from memoryportal.core.errors import Invalid
from memoryportal.core.hints.flags import flags_of
from memoryportal.core.ids import new_id
from memoryportal.core.records import HeldVersion, Scope
from memoryportal.core.retained import Places, Retained, StillHeld, removed_private_memory, retained_now

Json = dict[str, Any]
Quoter = Callable[[Reference], Json]


def now(later: timedelta = timedelta()) -> str:
    return f"{datetime.now(UTC) + later:%Y-%m-%dT%H:%M:%SZ}"


def policy(input_: str, private_memory: str, deletion: Json | None = None) -> Json:
    return {
        "version": "1",
        "input": input_,
        "private_memory": private_memory,
        "derived_representation": "not_created",
        "operational_record": "not_recorded",
        "aggregate_learning": "not_staged",
        "external_processors": [],
        "deletion": deletion,
    }


def require_imitated(given: Iterable[str], imitated: set[str]) -> None:
    if other := set(given) - imitated:
        raise Invalid(
            f"{min(other)}: the offline fixture does not imitate this; test it against a server.", code="not_in_fixture"
        )


def record_answer(version: HeldVersion, person_id: str, quote: Quoter) -> Json:
    origin, earlier = version.origin, version.replaces
    lead, cited = origin.lead.assertion, origin.lead.reference
    more = [
        {**quote(reference), "derivation": assertion.derivation}
        for number, assertion in origin.assertions.items()
        for reference in assertion.references
        if origin.first_citers[reference.place] == number and not (cited and cited.place == reference.place)
    ]
    return {
        **{
            name: getattr(version, name) for name in ("id", "text", "scope", "namespace", "key", "is_current", "pinned")
        },
        **{name: _time(getattr(version, name)) for name in ("written_at", "event_time", "confirmed_at")},
        "record_id": version.record.id,
        "flags": _flags(version.text),
        "visible_to": "you only" if version.scope == Scope.USER else "everyone in your organisation",
        "derivation": lead.derivation,
        "written_by": lead.written_by,
        "source": _source(lead),
        "source_user": person_id,
        "source_conversation": cited and cited.conversation_id,
        "evidence": cited and quote(cited),
        "more_evidence": more,
        "assertion_count": origin.assertion_count,
        "expires_at": _time(origin.expires_at),
        "external_id": next(iter(version.external_ids), None),
        "metadata": version.metadata,
        "data": json.loads(version.data_json or "null"),
        "use_count": version.record.use_count,
        "last_used_at": _time(version.record.last_used_at),
        "updated_from": earlier and {"id": earlier.id, "text": earlier.text, "written_at": _time(earlier.written_at)},
    }


def assertions_answer(version: HeldVersion, quote: Quoter) -> list[Json]:
    lead_first = sorted(version.origin.assertions.items(), key=lambda each: each[0] != version.origin.lead.number)
    return [
        {
            **{name: getattr(each, name) for name in ("derivation", "written_by", "act", "typed", "import_id")},
            "written_at": _time(each.written_at),
            "event_time": _time(each.event_time),
            "expires_at": _time(each.expires_at),
            "source": _source(each),
            "evidence": list(map(quote, each.references)),
        }
        for _, each in lead_first
    ]


@dataclass(frozen=True, eq=False)
class Receipt:
    requested_at: datetime
    records: int
    versions: int
    turns: int
    memories_kept: int | None
    retained: list[Retained]  # Apart from what `places` come to.
    places: Places
    guards: list[bytes]
    id: str = field(default_factory=lambda: new_id("del"))


def receipt_answer(receipt: Receipt, person_id: str, held: StillHeld, guards: Container[bytes]) -> Json:
    any_removed = removed_private_memory(records=receipt.records, versions=receipt.versions, turns=receipt.turns)
    removed = {"private_memory_removed": any_removed, "operational_history_retained": False}
    return {
        "receipt_id": receipt.id,
        "requested_at": _time(receipt.requested_at),
        "requested_by": person_id,
        "primary_deleted": receipt.records,
        "versions_deleted": receipt.versions,
        "turns_deleted": receipt.turns,
        **({} if receipt.memories_kept is None else {"memories_kept": receipt.memories_kept}),
        "status": "complete",
        "gone_everywhere_by": receipt.requested_at.date().isoformat(),
        "derived": [],
        "retained": retained_now(receipt.retained, held, raised=receipt.guards, guards=guards),
        "still_held": {
            "searched": held.searched,
            "cited_conversations": held.cited_here,
            "turns": [{"conversation_id": name, "turn": number} for name, number in held.turns],
            "titles": held.titles,
            "records": held.version_ids,
        },
        "data_policy": policy("none", "deleted", removed),
    }


def with_evidence_limit(answer: Json, most: int) -> Json:
    def newest(items: list[Json]) -> list[Json]:
        return items[max(len(items) - most, 0) :]

    cut: dict[str, Callable[[Any], Any]] = {
        "more_evidence": newest,
        "assertions": lambda assertions: [assertions[0], *newest(assertions[1:])],
        "record": lambda record: with_evidence_limit(record, most),
        **dict.fromkeys(
            ("records", "versions", "results"), lambda records: [with_evidence_limit(each, most) for each in records]
        ),
    }
    return {name: cut[name](value) if name in cut else value for name, value in answer.items()}


def _source(assertion: Assertion) -> Json | None:
    return {"type": assertion.source_type, "id": assertion.source_id} if assertion.source_type else None


def _time(moment: datetime | None) -> str | None:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}" if moment else None


def _flags(text: str) -> Sequence[str]:
    """Finding secrets takes libraries that the client, installed alone, does not have."""
    return flags_of(text) if find_spec("stdnum") and find_spec("detect_secrets") else []
