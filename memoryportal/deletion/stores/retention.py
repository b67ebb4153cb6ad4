"""Copies that age out by themselves, as the operator declared. Nothing is called, and nothing is checked."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any

from pydantic import Field

from memoryportal.core.limits import checked
from memoryportal.core.retained import Retained
from memoryportal.deletion.models import Basis, Stage, StageStatus, Store
from memoryportal.deletion.stores.kind import Kind, Loss, Removed

_Days = Annotated[int, Field(ge=0, le=36_500)]


def covers_backups(name: str) -> bool:
    return "backup" in name.lower()


class Retention(Kind):
    name, rank, flags = "retention", 3, ("retention-days",)

    def declare(self, flags: dict[str, Any]) -> dict[str, Any]:
        return {"retention_days": checked(_Days, flags["retention-days"], name="retention-days")}

    def left_behind(self, stores: Sequence[Store], loss: Loss) -> Retained | None:
        if not loss.has_text or any(covers_backups(store.name) for store in stores):
            return None
        return Retained.BACKUPS if loss.has_backups else None

    def ages_out_by(self, store: Store, loss: Loss) -> date | None:
        return loss.at.astimezone(UTC).date() + timedelta(days=store.retention_days or 0)

    def begin(self, stage: Stage, removed: Removed, now: datetime) -> None:
        stage.status, stage.basis = StageStatus.AGED_OUT_BY, Basis.DECLARED
