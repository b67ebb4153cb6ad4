"""Hands what a learning keeps to the one write path, and counts what becomes of it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from memoryportal.accounts.principal import Principal
from memoryportal.conversations.models import Turn
from memoryportal.core.drafts import Draft
from memoryportal.core.errors import Conflict, Invalid, NotFound
from memoryportal.core.ids import new_id
from memoryportal.core.limits import checked
from memoryportal.learning.bearing_out import shares_a_word
from memoryportal.learning.gate import Rejection
from memoryportal.learning.models import Learning
from memoryportal.memories.write import Written, write_memory


def keep(principal: Principal, learning: Learning, fields: dict[str, Any], *, open_turns: Mapping[int, Turn]) -> None:
    """The caller holds the person's lock, and saves the learning.

    Unlike an application, it has no source but the turn, so it keeps nothing of one that has gone since it was read.
    """
    if (turn := open_turns.get(fields["evidence"]["turn"])) is None:
        return reject(learning, Rejection.SUPPRESSED)
    fields = fields | {"event_time": turn.at and turn.said_at}
    principal = replace(principal, request_id=new_id("req"))
    try:
        written = _write(principal, {**learning.options, "namespace": learning.namespace, **fields})
    except (Conflict, Invalid) as refusal:
        return reject(learning, Rejection(refusal.code) if refusal.code in list(Rejection) else Rejection.MALFORMED)
    learning.written.append({"record_id": written.record.record_id, "outcome": written.outcome})


def reject(learning: Learning, reason: Rejection) -> None:
    learning.rejected[reason] = learning.rejected.get(reason, 0) + 1


def _write(principal: Principal, fields: dict[str, Any]) -> Written:
    """If what it replaces has changed or gone meanwhile, or is pinned and about something else, it replaces nothing."""
    try:
        return write_memory(
            principal,
            checked(Draft, fields),
            evidence_limit=0,
            merges_metadata=True,
            are_related=shares_a_word,  # A model's slip must not displace what the person has checked.
        )
    except (Conflict, NotFound) as refusal:
        if not fields.get("supersedes") or refusal.code not in ("not_current", "not_found", "unrelated"):
            raise
        return _write(principal, fields | {"supersedes": None})
