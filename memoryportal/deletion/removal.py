"""Carries out one deletion. Its rules for records, stages and what remains are in the routine deletion_carry_out."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import as_the_ledger_knows
from memoryportal.conversations.models import TurnState
from memoryportal.conversations.tombstones import remove_conversations, remove_imported_turns, remove_turns
from memoryportal.core.ids import new_id
from memoryportal.db.calls import as_bytea, call_sql
from memoryportal.deletion.models import Receipt, Stage, Way
from memoryportal.deletion.scrub import next_scrub
from memoryportal.memories.dropping import mend_records
from memoryportal.memories.guard import turn_key
from memoryportal.memories.models import CITATION_FIELDS, Version
from memoryportal.memories.versions import references_of

_TIMES: dict[str, type[date]] = {"date": date, "requested_at": datetime, "finished_at": datetime, "due_at": datetime}


@dataclass(frozen=True)
class Removal:
    """What is to go, all of it one person's."""

    way: Way
    records: Collection[int] = ()  # With all their versions.
    versions: Collection[int] = ()  # Earlier versions, whose records stay.
    conversations: Collection[str] = ()
    turns: Collection[tuple[str, int]] = ()
    with_cited_turns: bool = False
    guard: bool = False
    memories_kept: int | None = None
    import_id: str | None = None  # Its turns go without tombstones, so that they can be imported again.
    all_turns: int = 0  # How many an erasure is about to take, which it does without listing them.


def carry_out(principal: Principal, owner: Person, removal: Removal) -> Receipt:
    """Call it inside a transaction, with the owner's lock held."""
    now, receipt_id, turns = timezone.now(), new_id("del"), set(removal.turns)
    own = Version.objects.of(owner).only("record", *CITATION_FIELDS)
    if removal.with_cited_turns:
        references = references_of(own.filter(Q(record__any=removal.records) | Q(pk__any=removal.versions)))
        turns.update(
            (ref.conversation_id, ref.turn) for each in references.values() for ref in each if ref.turn is not None
        )
    turns_deleted = removal.all_turns + remove_turns(owner, turns, state=state_of_turns(removal.way), now=now)
    turns_deleted += remove_conversations(owner, removal.conversations, receipt_id=receipt_id, now=now)
    if removal.import_id:
        turns_deleted += remove_imported_turns(owner, removal.import_id)
    thinned = {version.record_id for version in own.filter(pk__any=removal.versions)} if removal.import_id else set()
    request = describe(
        principal, owner, replace(removal, turns=turns), receipt_id=receipt_id, now=now, turns_deleted=turns_deleted
    )
    ((issued,),) = call_sql("deletion_carry_out", request, list(removal.records), list(removal.versions))
    if thinned:
        mend_records(owner, thinned)
    return receipt_from(owner, issued)


def describe(
    principal: Principal, owner: Person, removal: Removal, *, receipt_id: str, now: datetime, turns_deleted: int = 0
) -> dict[str, Any]:
    """All that the routine cannot find out for itself. It completes `receipt` and `deletion` for the ledger."""
    return {
        "organisation_key": owner.organisation_id,
        "person_key": owner.pk,
        "whose": as_the_ledger_knows(owner),
        "guard": removal.guard,
        "turn_key": as_bytea(turn_key(owner)),
        "has_vectors": bool(settings.SEMANTIC_MODEL),
        "next_scrub": next_scrub(now),
        "deletion": {
            "turns": sorted(removal.turns),
            "conversations": sorted(removal.conversations),
            "import_id": removal.import_id,
        },
        "receipt": {
            "public_id": receipt_id,
            "way": removal.way,
            "requested_at": now,
            "requested_by": principal.actor_id,
            "is_moderation": not (removal.way == Way.ERASURE or principal.is_about(owner.pk)),
            "turns_deleted": turns_deleted,
            "conversations_deleted": len(removal.conversations),
            "memories_kept": removal.memories_kept,
        },
    }


def state_of_turns(way: Way) -> TurnState:
    return TurnState.EXPIRED if way == Way.EXPIRY else TurnState.DELETED


def receipt_from(owner: Person, issued: dict[str, Any]) -> Receipt:
    """From a routine's answer, which spares reading it back."""
    stages = [Stage(**_with_times(fields)) for fields in issued.pop("stages")]
    receipt = Receipt(
        pk=stages[0].receipt_id, organisation_id=owner.organisation_id, person=owner, **_with_times(issued)
    )
    receipt.opened = stages
    return receipt


def _with_times(fields: dict[str, Any]) -> dict[str, Any]:
    for name, kind in _TIMES.items():
        if fields.get(name):
            fields[name] = kind.fromisoformat(fields[name])
    return fields
