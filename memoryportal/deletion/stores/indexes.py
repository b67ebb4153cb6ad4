"""Our own search index and vectors. They go with the versions, and are then checked."""

from collections.abc import Sequence
from datetime import datetime

from django.conf import settings
from django.utils.translation import gettext_lazy as _

from memoryportal.db.calls import call_sql
from memoryportal.deletion.models import Basis, Stage, StageStatus, Store
from memoryportal.deletion.stores.kind import Kind, Loss


class SearchIndex(Kind):
    name, rank = "search_index", 0
    title = _("Search index")
    when_purged = _("Its search entries are gone. We checked and found none.")
    when_no_memory_went = _("If a memory was found by the words of a deleted message, those were taken out.")

    def is_reached(self, store: Store, loss: Loss) -> bool:
        return True

    def begin(self, stage: Stage, version_keys: Sequence[int], now: datetime) -> None:
        if getattr(call_sql("memories_is_indexed", list(version_keys))[0], self.name):
            stage.status = StageStatus.FAILED
        else:
            stage.status, stage.basis, stage.finished_at = StageStatus.PURGED, Basis.VERIFIED, now


class VectorIndex(SearchIndex):
    name = "vector_index"
    title = _("Index of meanings")

    def is_reached(self, store: Store, loss: Loss) -> bool:
        return loss.has_vectors or (loss.has_versions and bool(settings.SEMANTIC_MODEL))
