"""Puts back, from what the ledger knows, the access log's row for an act that a restore has done again."""

from dataclasses import replace
from typing import Any

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import log_entry
from memoryportal.audit.models import Action
from memoryportal.db.calls import call_sql
from memoryportal.deletion.carrying_out import as_logged
from memoryportal.deletion.models import DeletionKind, Receipt
from memoryportal.ledger.models import Entry, EntryKind

_ACTIONS = {
    EntryKind.PROCESSORS_WITHDRAWN: Action.CONSENT,
    EntryKind.DEMOTION: Action.ROLE,
    EntryKind.WITHDRAWAL: Action.CONSENT,
    EntryKind.DEACTIVATION: Action.DEPARTURE,
    EntryKind.REACTIVATION: Action.DEPARTURE_CANCELLED,
    EntryKind.HOLD: Action.HOLD,
    EntryKind.HOLD_RELEASED: Action.HOLD_RELEASED,
}


def log_replayed(person: Person, entry: Entry) -> None:
    action, facts = _ACTIONS.get(EntryKind(entry.kind)), entry.facts
    actor, via, records = facts.get("actor") or facts.get("opened_by"), facts.get("via"), 0
    details: dict[str, Any] = {"hold": facts.get("hold_id"), "role": facts.get("role")}
    about: Person | None = person
    receipt_id = entry.public_id if entry.kind == EntryKind.DELETION else facts.get("receipt_id")
    if receipt_id and (receipt := Receipt.objects.of(person).filter(public_id=receipt_id).first()):
        if entry.kind == EntryKind.DELETION and receipt.kind == DeletionKind.ERASURE:
            return  # The erasure's own entry follows.
        actor, via, records = receipt.requested_by, receipt.via, receipt.primary_deleted
        action, details = as_logged(receipt)
        details["ticket"], about = facts.get("ticket") or None, None if receipt.is_moderation else person
    if action:
        server = replace(Principal.server(person), subject=about)
        row = log_entry(server, action, from_ledger="yes", **details)
        call_sql("audit_log", row | {"at": entry.at, "actor": actor, "via": via or server.via}, records)
