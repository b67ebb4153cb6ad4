"""Our own search index and vectors. Entries go with their versions and turns, and are then looked for."""

from datetime import datetime

from django.conf import settings
from django.utils.translation import gettext_lazy as _

from memoryportal.db.calls import call_sql
from memoryportal.deletion.models import Basis, Stage, StageStatus, Store
from memoryportal.deletion.stores.kind import Kind, Loss, Removed
from memoryportal.memories.search_index import has_stale_postings


class SearchIndex(Kind):
    name, rank = "search_index", 0
    title = _("Search index")
    when_purged = _("Its search entries are gone. We checked and found none.")
    when_no_memory_went = _("If a memory was found by the words of a deleted message, those were taken out.")

    def is_reached(self, store: Store, loss: Loss) -> bool:
        return True

    def begin(self, stage: Stage, removed: Removed, now: datetime) -> None:
        if self._still_holds(removed):
            stage.status = StageStatus.FAILED
        else:
            stage.status, stage.basis, stage.finished_at = StageStatus.PURGED, Basis.VERIFIED, now

    def _still_holds(self, removed: Removed) -> bool:
        (found,) = call_sql("memories_is_indexed", list(removed.versions))
        return found.search_index or has_stale_postings(removed.owner, removed.drawing_on_turns)


class VectorIndex(SearchIndex):
    name = "vector_index"
    title = _("Index of meanings")

    def is_reached(self, store: Store, loss: Loss) -> bool:
        return loss.has_vectors or (loss.has_versions and bool(settings.SEMANTIC_MODEL))

    def _still_holds(self, removed: Removed) -> bool:
        """A vector is made from its version's text alone."""
        return bool(call_sql("memories_is_indexed", list(removed.versions))[0].vector_index)
