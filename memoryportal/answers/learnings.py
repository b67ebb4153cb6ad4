from typing import Literal

from memoryportal.answers.base import Answer, when_known
from memoryportal.answers.policies import WRITE_POLICY, DataPolicy, new_version_policy
from memoryportal.learning import models

_AGAIN = "ask to learn again, and the same turns are read"
_CAUSES = {
    "timed_out": "The model did not answer in time",
    "unreachable": "The model's server could not be reached",
    "unavailable": "The model's server failed",
    "rate_limited": "The model's server asked for a wait",
    "key_refused": "The model's server refused the key that `org model` gave it",
    "request_refused": "The model's server refused the request, so check the address and name given to `org model`",
    "model_refused": "The model declined to answer",
    "unreadable_answer": "The model's answer was not the JSON that was asked for",
    "answer_cut_off": "The model's answer was cut off, even for the shortest piece",
    "context_too_short": "The model's context is too short, even for the shortest piece",
    "consent_required": "Memory was turned off for this person",
    "processor_consent_required": "The person's consent does not name the model's processor",
    "storage_inactive": "The organisation switched memory off",
    "deactivated": "The person was deactivated",
}


class Failure(Answer):
    code: str
    detail: str


class Kept(Answer):
    record_id: str
    outcome: str


class Learning(Answer):
    learning_id: str
    status: Literal["queued", "done", "failed"]
    written: list[Kept]
    rejected: dict[str, int]
    error: Failure | None = when_known()
    data_policy: DataPolicy


def learning_answer(learning: models.Learning) -> Learning:
    """While it is queued, `error` says why it is waiting, and the policy names whom it will be sent to."""
    is_queued = learning.status == models.Progress.QUEUED
    policy = new_version_policy() if any(each["outcome"] != "duplicate" for each in learning.written) else WRITE_POLICY
    if learning.processor and (is_queued or learning.was_sent):
        policy = policy.model_copy(update={"external_processors": (learning.processor,)})
    cause = _CAUSES.get(learning.error or "", "The server failed, and its log says where")
    failure = {"code": learning.error, "detail": f"{cause}; {'it will be tried again' if is_queued else _AGAIN}."}
    shown = {name: getattr(learning, name) for name in ("status", "written", "rejected")}
    return Learning.model_validate(
        {"learning_id": learning.pk, **shown, "error": learning.error and failure, "data_policy": policy}
    )
