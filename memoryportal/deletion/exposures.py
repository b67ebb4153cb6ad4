"""Remembers what a model that another company runs was shown, so that receipts for it name that company's logs."""

from collections.abc import Collection
from datetime import UTC, date, datetime, timedelta

from django.db.models import Max, Q

from memoryportal.accounts.models import LanguageModel, Person
from memoryportal.deletion.models import Exposure, Store
from memoryportal.deletion.stores.retention import Retention


def note_exposure(
    person: Person, model: LanguageModel, conversation_id: str, records: Collection[int], now: datetime
) -> None:
    """Commit it before anything is sent."""
    days = model.retention_days or 0
    shared = {"processor": model.processor, "retention_days": days, "until": _day(now) + timedelta(days=days + 1)}
    rows = [
        Exposure(conversation_id=conversation_id, **shared),
        *(Exposure(record_key=key, **shared) for key in records),
    ]
    unique = ["person", "conversation_id", "record_key", "processor", "retention_days"]
    Exposure.objects.add(person, rows, update_conflicts=True, unique_fields=unique, update_fields=["until"])


def logs_holding(
    person: Person, conversations: Collection[str], records: Collection[int], *, everything: bool
) -> list[Store]:
    seen = Q() if everything else Q(conversation_id__any=conversations) | Q(record_key__any=records)
    longest = Exposure.objects.of(person).filter(seen).values_list("processor").annotate(Max("retention_days"))
    return [Store(name=name, kind=Retention.name, retention_days=days) for name, days in sorted(longest)]


def drop_old_exposures(now: datetime) -> None:
    Exposure.objects.for_housekeeping().filter(until__lt=_day(now)).delete()


def _day(now: datetime) -> date:
    return now.astimezone(UTC).date()
