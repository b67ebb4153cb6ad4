"""Hands what a learning keeps to the one write path, and counts what becomes of it."""

from dataclasses import replace
from typing import Any

from memoryportal.accounts.principal import Principal
from memoryportal.core.drafts import Amendment, Draft
from memoryportal.core.errors import Conflict, Invalid, NotFound
from memoryportal.core.ids import new_id
from memoryportal.core.limits import checked
from memoryportal.learning.bearing_out import shares_a_word
from memoryportal.learning.gate import Rejection
from memoryportal.learning.models import Learning
from memoryportal.memories.models import Version
from memoryportal.memories.write import Outcome, Written, amend_record, write_memory

_LONGEST_LIST = 50


def keep(principal: Principal, learning: Learning, fields: dict[str, Any]) -> None:
    """The caller holds the person's lock, and saves the learning."""
    principal = replace(principal, request_id=new_id("req"))
    try:
        written = _write(principal, {**learning.options, "namespace": learning.namespace, **fields})
    except (Conflict, Invalid) as refusal:
        return reject(learning, Rejection(refusal.code) if refusal.code in list(Rejection) else Rejection.MALFORMED)
    record = written.record
    if written.outcome == Outcome.DUPLICATE and (given := learning.options.get("metadata")):
        amend_record(principal, record.id, checked(Amendment, {"metadata": merged(record.metadata, given)}))
    learning.written.append({"record_id": record.record_id, "outcome": written.outcome})


def reject(learning: Learning, reason: Rejection) -> None:
    learning.rejected[reason] = learning.rejected.get(reason, 0) + 1


def merged(old: Any, new: Any) -> Any:
    """A fact that is learned again under another run or agent belongs to both."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {name: merged(old.get(name), value) for name, value in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        return [*(each for each in old if each not in new), *new][-max(_LONGEST_LIST, len(new)) :]
    return new


def _write(principal: Principal, fields: dict[str, Any]) -> Written:
    """If what it replaces has changed or gone meanwhile, it replaces nothing."""
    if fields.get("supersedes") and fields["derivation"] == "stated":
        pinned = Version.objects.owned_by(principal).filter(public_id=fields["supersedes"], pinned=True)
        if not all(shares_a_word(fields["text"], old) for old in pinned.values_list("text", flat=True)):
            fields = fields | {"supersedes": None}  # A model's slip must not displace what the person has checked.
    try:
        return write_memory(principal, checked(Draft, fields), evidence_limit=0)
    except (Conflict, NotFound) as refusal:
        if not fields.get("supersedes") or refusal.code not in ("not_current", "not_found"):
            raise
        return _write(principal, fields | {"supersedes": None})
