"""Keeps names that have moved working where earlier releases had them. Released migrations import two of them."""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

# Each module that has gone or lost names, with those in which its names are now looked up.
MOVED = {
    "accounts.installation": ["db.schema"],
    "accounts.metering": ["metering.attempts"],
    "accounts.usage": ["metering.usage"],
    "api.answers": ["answers.base", "answers.policies", "answers.records", "answers.receipts", "answers.events"],
    "capabilities": ["operations.capabilities"],
    "cli.accounts": ["cli.people"],
    "cli.memory": ["cli.mcp"],
    "conversations.held_elsewhere": ["conversations.evidence_elsewhere"],
    "conversations.quotes": ["core.assertions"],
    "conversations.remove": ["conversations.tombstones"],
    "conversations.write": ["moved.storing_turns", "core.turns", "memories.turns"],
    "deletion.delete": ["moved.deleting", "deletion.of_records"],
    "deletion.preview": ["moved.previews"],
    "deletion.scrub": ["deletion.stores.database_files"],
    "departures.cases": ["departures.export_links"],
    "departures.directory": ["directory.provisioning"],
    "errors": ["core.errors"],
    "fingerprints": ["signing.fingerprints"],
    "home": ["host.home"],
    "ids": ["core.ids"],
    "limits": ["core.limits"],
    "logs": ["host.logs"],
    "memories.drafts": ["core.drafts"],
    "memories.drawn": ["memories.annotated_transcripts"],
    "memories.guard": ["moved.marks"],
    "memories.investigations": ["moved.lookups"],
    "memories.lookup": ["moved.lookups"],
    "memories.meaning": ["memories.embeddings"],
    "memories.orphans": ["memories.authorless"],
    "memories.read": ["memories.history"],
    "memories.revise": ["memories.write"],
    "memories.search_index": ["moved.marks"],
    "memories.terms": ["moved.marks"],
    "memories.visibility": ["moved.lookups"],
    "operations.models": ["moved.metering"],
    "paging": ["db.paging"],
    "recovery.catching_up": ["recovery.ledger_sync"],
    "redaction": ["core.redaction"],
    "routines": ["db.released_routines"],
    "spreadsheets": ["transfer.spreadsheets"],
    "sql": ["db.calls", "db.bulk", "db.lookups"],
    "staff.administration": ["staff.storage_connections"],
    "staff.whole_log": ["staff.organisation_log"],
    "transfer.undoing": ["moved.previews"],
    "web.console.administration": ["web.console.people"],
    "web.middleware": ["api.middleware"],
    "webhooks": ["signing.webhooks"],
    "wording": ["core.wording"],
}
RENAMED = {
    "Drawn": "Annotation",
    "catch_up": "sync_with_ledger",
    "receipt": "receipt_response",
    "whole_log": "every_entry",
}
_PREFIX = "memoryportal."


class MovedNames(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not (name.startswith(_PREFIX) and name.removeprefix(_PREFIX) in MOVED):
            return None
        spec = PathFinder.find_spec(name, path) or ModuleSpec(name, None)
        spec.loader, spec.loader_state = self, spec.loader
        return spec

    def exec_module(self, module: ModuleType) -> None:
        if module.__spec__ and (own_loader := module.__spec__.loader_state):
            own_loader.exec_module(module)
        vars(module)["__getattr__"] = partial(_look_up, module.__name__)


def _look_up(module: str, name: str) -> Any:
    for place in [] if name.startswith("__") else MOVED[module.removeprefix(_PREFIX)]:
        if hasattr(home := import_module(_PREFIX + place), RENAMED.get(name, name)):
            return getattr(home, RENAMED.get(name, name))
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


sys.meta_path.insert(0, MovedNames())
