from collections.abc import Collection
from typing import Any

from django.utils import timezone

from memoryportal.core.ids import new_id
from memoryportal.db.calls import send_sql
from memoryportal.ledger.models import Entry, EntryKind


def append(kind: EntryKind, facts: dict[str, Any], *, entry_id: str | None = None) -> None:
    """Call it in the transaction that makes the change. `facts` lists ids, and never text or a filter."""
    send_sql("ledger_append", entry_id or new_id("led"), kind.value, timezone.now(), facts)


def not_yet_copied(entry_ids: Collection[str]) -> set[str]:
    return set(Entry.objects.filter(public_id__any=entry_ids, segment=None).values_list("public_id", flat=True))
