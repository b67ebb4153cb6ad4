"""Every kind of store, and what they make of one deletion."""

from datetime import date
from typing import NamedTuple

from memoryportal.core.retained import Retained
from memoryportal.deletion.models import Store
from memoryportal.deletion.stores.database_files import DatabaseFiles
from memoryportal.deletion.stores.indexes import SearchIndex, VectorIndex
from memoryportal.deletion.stores.kind import Kind, Loss, RemoteKind
from memoryportal.deletion.stores.redis_keys import RedisKeys
from memoryportal.deletion.stores.retention import Retention
from memoryportal.deletion.stores.table_rows import TableRows
from memoryportal.deletion.stores.webhook import Webhook

KINDS: dict[str, Kind] = {
    kind.name: kind
    for kind in (SearchIndex(), VectorIndex(), DatabaseFiles(), Retention(), Webhook(), RedisKeys(), TableRows())
}
REMOTE_KINDS = {name: kind for name, kind in KINDS.items() if isinstance(kind, RemoteKind)}
_OUR_OWN = [Store(name=name, kind=name) for name, kind in KINDS.items() if not kind.flags]


class PlannedStage(NamedTuple):
    store: str
    kind: str
    aged_out_by: date | None = None

    @property
    def is_remote(self) -> bool:
        return self.kind in REMOTE_KINDS


def reach_of(declared: list[Store], loss: Loss) -> tuple[list[PlannedStage], list[Retained]]:
    """The stages of a deletion, and what they cannot reach."""
    stores = [*_OUR_OWN, *declared]
    stores.sort(key=lambda store: (KINDS[store.kind].rank, store.retention_days or 0, store.pk or 0))
    reached = [store for store in stores if KINDS[store.kind].is_reached(store, loss)]
    left = (kind.left_behind([store for store in stores if store.kind == name], loss) for name, kind in KINDS.items())
    stages = [PlannedStage(store.name, store.kind, KINDS[store.kind].ages_out_by(store, loss)) for store in reached]
    return stages, list(filter(None, left))
