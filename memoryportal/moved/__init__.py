"""Keeps the module names of earlier releases working. Released migrations import two of them."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Each old module, with those in which its names are now looked up.
MOVED = {
    "accounts.metering": ["metering.attempts"],
    "accounts.usage": ["metering.usage"],
    "api.answers": ["answers.base", "answers.policies", "answers.records", "answers.receipts", "answers.events"],
    "capabilities": ["operations.capabilities"],
    "conversations.held_elsewhere": ["conversations.evidence_elsewhere"],
    "conversations.remove": ["conversations.tombstones"],
    "conversations.write": ["conversations.storing", "core.turns", "memories.turns"],
    "deletion.delete": ["moved.deleting"],
    "departures.directory": ["directory.provisioning"],
    "errors": ["core.errors"],
    "fingerprints": ["signing.fingerprints"],
    "home": ["host.home"],
    "ids": ["core.ids"],
    "limits": ["core.limits"],
    "logs": ["host.logs"],
    "memories.drafts": ["core.drafts"],
    "memories.drawn": ["memories.annotated_transcripts"],
    "memories.meaning": ["memories.embeddings"],
    "memories.orphans": ["memories.authorless"],
    "memories.revise": ["memories.write"],
    "paging": ["db.paging"],
    "recovery.catching_up": ["recovery.ledger_sync"],
    "redaction": ["core.redaction"],
    "routines": ["db.released_routines"],
    "spreadsheets": ["transfer.spreadsheets"],
    "sql": ["db.calls", "db.bulk", "db.lookups"],
    "staff.whole_log": ["staff.organisation_log"],
    "webhooks": ["signing.webhooks"],
    "wording": ["core.wording"],
}
RENAMED = {"catch_up": "sync_with_ledger", "whole_log": "every_entry"}
_PREFIX = "memoryportal."


class MovedModules(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name.startswith(_PREFIX) and name.removeprefix(_PREFIX) in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        homes = [import_module(_PREFIX + name) for name in MOVED[module.__name__.removeprefix(_PREFIX)]]

        def look_up(name: str) -> Any:
            for home in homes:
                if hasattr(home, RENAMED.get(name, name)):
                    return getattr(home, RENAMED.get(name, name))
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        vars(module)["__getattr__"] = look_up


sys.meta_path.append(MovedModules())
