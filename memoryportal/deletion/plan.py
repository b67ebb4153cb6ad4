"""Which stages a deletion needs, and what its receipt must admit will remain."""

from collections.abc import Collection
from datetime import date, datetime, timedelta

from pydantic import BaseModel

from memoryportal.accounts.models import Installation, Organisation
from memoryportal.deletion.models import Retained, Store, StoreKind
from memoryportal.deletion.scrub import next_scrub
from memoryportal.deletion.stores import list_stores
from memoryportal.memories.models import Channel, Version


class PlannedStage(BaseModel):
    store: str
    kind: StoreKind
    aged_out_by: date | None = None


def plan_stages(
    organisation: Organisation, versions: Collection[Version], *, other_text: bool, now: datetime
) -> tuple[list[PlannedStage], list[Retained]]:
    stages = [PlannedStage(store=StoreKind.SEARCH_INDEX.value, kind=StoreKind.SEARCH_INDEX)]
    if not (versions or other_text):
        return stages, []
    stores, retained = list(list_stores(organisation)), []
    stages += [PlannedStage(store=s.name, kind=StoreKind(s.kind)) for s in stores if _can_be_asked(s, versions)]
    if any(map(_matches_external_ids, stores)) and any(map(_lacks_external_id, versions)):
        retained.append(Retained.ROWS_WITHOUT_ID)

    if next_scrub(now):
        stages.append(PlannedStage(store=StoreKind.DATABASE_FILES.value, kind=StoreKind.DATABASE_FILES))
    else:
        retained.append(Retained.DATABASE_FILES)

    declared = sorted((s.retention_days, s.name) for s in stores if s.retention_days is not None)
    for days, name in declared:
        stages.append(PlannedStage(store=name, kind=StoreKind.RETENTION, aged_out_by=now.date() + timedelta(days)))
    backups_declared = any("backup" in name.lower() for _, name in declared)
    if not backups_declared and Installation.objects.filter(backed_up=True).exists():
        retained.append(Retained.BACKUPS)
    return stages, retained


def _can_be_asked(store: Store, versions: Collection[Version]) -> bool:
    if _matches_external_ids(store):
        return any(version.external_ids for version in versions)
    # A cached answer can quote a turn, so a cache is emptied even when no record goes.
    return store.kind == StoreKind.REDIS or (store.kind != StoreKind.RETENTION and bool(versions))


def _matches_external_ids(store: Store) -> bool:
    return bool(store.options.get("match") == "external_id")


def _lacks_external_id(version: Version) -> bool:
    return not version.external_ids and version.channel != Channel.PORTAL
