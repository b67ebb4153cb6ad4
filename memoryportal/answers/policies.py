from typing import Literal

from django.conf import settings
from pydantic import ConfigDict

from memoryportal.answers.base import Answer


class DeletionPolicy(Answer):
    private_memory_removed: bool
    operational_history_retained: bool = True


class DataPolicy(Answer):
    """What happened to the data of this one operation."""

    model_config = ConfigDict(frozen=True)  # So that pydantic need not copy it into every answer.

    version: Literal["1"] = "1"
    input: Literal["submitted_text", "recall_cue", "none"]
    private_memory: Literal["retained", "read", "deleted", "blocked_consent", "blocked_storage"]
    derived_representation: Literal["not_created", "created", "deleted"] = "not_created"
    operational_record: Literal["retained_redacted", "not_recorded"] = "retained_redacted"
    aggregate_learning: Literal["not_staged"] = "not_staged"
    external_processors: tuple[str, ...] = ()
    deletion: DeletionPolicy | None = None


WRITE_POLICY = DataPolicy(input="submitted_text", private_memory="retained")
_EMBEDDED_POLICY = WRITE_POLICY.model_copy(update={"derived_representation": "created"})
RECALL_POLICY = DataPolicy(input="recall_cue", private_memory="read")
USE_POLICY = DataPolicy(input="none", private_memory="read")


def new_version_policy() -> DataPolicy:
    """For a write that made a current version, which is when a vector is made."""
    return _EMBEDDED_POLICY if settings.SEMANTIC_MODEL else WRITE_POLICY
