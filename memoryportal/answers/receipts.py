from datetime import date
from typing import Annotated, Literal

from django.http import HttpResponse
from pydantic import Field, computed_field, field_validator

from memoryportal.answers.base import Answer, Time, when_known
from memoryportal.answers.policies import DataPolicy, DeletionPolicy
from memoryportal.core.assertions import TurnPlace
from memoryportal.core.retained import removed_private_memory
from memoryportal.deletion.receipts import ReceiptView


class Stage(Answer):
    store: str
    status: Literal["queued", "purged", "aged_out_by", "failed"]
    basis: Literal["verified", "acknowledged", "rewritten", "declared"] | None = when_known()
    date: Annotated[date | None, when_known()]
    job_id: str | None = when_known()
    removed: int | None = when_known()
    failing_since: Time | None = when_known()


class TurnRef(Answer):
    conversation_id: str
    turn: int


class StillHeld(Answer):
    """Of the places where the words stood when they were deleted, those that are held here now."""

    searched: bool = Field(description="Whether the person's turns and records were searched for its rare words.")
    cited_conversations: list[str] = Field(validation_alias="cited_here")
    turns: list[TurnRef]
    titles: list[str] = Field(description="The ids of conversations whose titles hold its rare words.")
    records: list[str] = Field(validation_alias="version_ids")

    @field_validator("turns", mode="before")
    @classmethod
    def _named(cls, places: list[TurnPlace]) -> list[TurnRef]:
        return [TurnRef(conversation_id=name, turn=number) for name, number in places]


class Receipt(Answer):
    receipt_id: str
    requested_at: Time
    requested_by: str | None
    via: str | None = Field(description="The name of the key that asked, or portal, personal_token or operator.")
    primary_deleted: int
    versions_deleted: int
    turns_deleted: int
    memories_kept: int | None = when_known()
    status: Literal["needs_attention", "in_progress", "ageing_out", "complete"]
    gone_everywhere_by: date | None
    derived: list[Stage]
    retained: list[str]
    still_held: StillHeld | None = when_known()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def data_policy(self) -> DataPolicy:
        removed = removed_private_memory(
            records=self.primary_deleted, versions=self.versions_deleted, turns=self.turns_deleted
        )
        had_vectors = any(stage.store == "vector_index" and stage.basis == "verified" for stage in self.derived)
        return DataPolicy(
            input="none",
            private_memory="deleted",
            derived_representation="deleted" if had_vectors else "not_created",
            deletion=DeletionPolicy(private_memory_removed=removed),
        )


def receipt_response(view: ReceiptView) -> HttpResponse:
    return Receipt.model_validate(view).response()
