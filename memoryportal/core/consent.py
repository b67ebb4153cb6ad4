"""Whether anything may be stored or recalled for a person. It comes before every rule of a write."""

from collections.abc import Callable
from enum import Enum, auto

from memoryportal.core.errors import Forbidden


class Deed(Enum):
    WRITE = auto()  # Also by an import or an extractor.
    CORRECT = auto()
    RESTORE = auto()
    AMEND = auto()
    CONFIRM = auto()
    STORE_TURNS = auto()
    RECALL = auto()


_ALLOWED_WITH_MEMORY_OFF = {Deed.CONFIRM}  # It stores no text. Listing, export and deletion never ask.


def why_memory_is_off(deed: Deed, consent: str, storage: str, *, portal_url: Callable[[], str]) -> Forbidden | None:
    if deed in _ALLOWED_WITH_MEMORY_OFF:
        return None
    if consent == "granted":
        return why_storage_is_off(storage)
    detail = f"Memory is off for this person; they can turn it on at {portal_url()}/settings."
    return Forbidden(detail, code="consent_required")


def why_storage_is_off(storage: str) -> Forbidden | None:
    if storage == "active":
        return None
    detail = "This organisation has switched memory storage off; its operator can switch it on."
    return Forbidden(detail, code="storage_inactive")
