"""Our own database's files, which keep deleted text until scrub.py rewrites them."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from django.conf import settings
from django.utils.translation import gettext_lazy as _

from memoryportal.core.ids import new_id
from memoryportal.core.retained import Retained
from memoryportal.deletion.models import Stage, StageStatus, Store
from memoryportal.deletion.stores.kind import Kind, Loss, Removed


class DatabaseFiles(Kind):
    name, rank = "database_files", 2
    title = _("Database files")
    when_purged = _("We rewrote the files without it.")

    def is_reached(self, store: Store, loss: Loss) -> bool:
        return loss.has_text and settings.SCRUB_AT is not None

    def left_behind(self, stores: Sequence[Store], loss: Loss) -> Retained | None:
        return Retained.DATABASE_FILES if loss.has_text and settings.SCRUB_AT is None else None

    def begin(self, stage: Stage, removed: Removed, now: datetime) -> None:
        stage.status, stage.job_id, stage.due_at = StageStatus.QUEUED, new_id("job"), next_scrub(now)


def next_scrub(after: datetime) -> datetime | None:
    if settings.SCRUB_AT is None:
        return None
    today = datetime.combine(after.astimezone(UTC).date(), settings.SCRUB_AT, UTC)
    return today if today > after else today + timedelta(days=1)
