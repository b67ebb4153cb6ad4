"""A row of the access log, as a sentence and its particulars."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from memoryportal.accounts.access_log import Visit
from memoryportal.audit.models import Action

ACTS = {
    Action.LIST: _("Saw a list of memories"),
    Action.VIEW: _("Opened a memory"),
    Action.CONVERSATION: _("Opened conversations"),
    Action.EXPORT: _("Downloaded a copy"),
    Action.ACCESS_REQUEST: _("Took up an access request"),
    Action.DELETE: _("Made a deletion"),
    Action.DELETE_ALL: _("Deleted everything"),
    Action.DELETION_REFUSED: _("Tried to delete, and a legal hold stopped it"),
    Action.HOLD: _("Placed a legal hold"),
    Action.HOLD_RELEASED: _("Released a legal hold"),
    Action.CONSENT: _("Turned memory on or off"),
    Action.CREDENTIAL: _("Gave or took away a way to get in"),
    Action.PASSWORD: _("Set a password"),
    Action.IMPERSONATION_START: _("Began a viewing"),
    Action.IMPERSONATION_END: _("Ended a viewing"),
    Action.INVESTIGATION: _("Put a memory under investigation"),
    Action.INVESTIGATION_END: _("Ended an investigation"),
    Action.PERSON: _("Changed the account’s details"),
    Action.ROLE: _("Changed the role"),
    Action.DEPARTURE: _("Ended access"),
    Action.DEPARTURE_DECISIONS: _("Decided on shared records"),
    Action.DEPARTURE_CANCELLED: _("Gave access back"),
    Action.IMPORT: _("Ran an import"),
    Action.SETTING: _("Changed a setting"),
    Action.STORE: _("Declared or removed a deletion store"),
    Action.RETRY: _("Tried failed deletion steps again"),
    Action.PEOPLE: _("Looked people up"),
    Action.RECEIPTS: _("Looked at receipts"),
    Action.RECEIPT_SIGNED: _("Downloaded a signed receipt"),
    Action.LOG: _("Read the log"),
    Action.BACKUP: _("Made a backup"),
    Action.RESTORE: _("Restored a backup"),
    Action.MAINTENANCE: _("Ran a maintenance command"),
    Action.CHECK_UP_BEGUN: _("Began a check-up"),
    Action.CHECK_UP_FINISHED: _("Finished a check-up"),
}
_MORE_EXACTLY = {
    (Action.DELETE_ALL, "erasure"): _("Erased the person"),
    (Action.DELETION_REFUSED, "erasure"): _("Tried to erase the person, and a legal hold stopped it"),
    (Action.DELETION_REFUSED, "import"): _("Tried to undo an import, and a legal hold stopped it"),
    (Action.DELETE, "expiry"): _("Deleted what had reached the end of its time"),
    (Action.DELETE, "unused"): _("Deleted memories that were unused for too long"),
    (Action.DELETE, "pruning"): _("Deleted unused memories of unrecorded origin"),
    (Action.DELETE, "import"): _("Undid an import"),
    (Action.DELETE, "colleagues_record"): _("Deleted a colleague’s shared record"),
    (Action.CONSENT, "granted"): _("Turned memory on"),
    (Action.CONSENT, "withdrawn"): _("Turned memory off"),
    (Action.CONSENT, "processors"): _("Changed which companies may be sent messages"),
    (Action.PERSON, "added"): _("Added the account"),
    (Action.STORE, "added"): _("Declared a deletion store"),
    (Action.STORE, "removed"): _("Removed a deletion store"),
}
_CREDENTIALS = {  # Made, and revoked.
    "link": (_("Made a sign-in link"), None),
    "user": (_("Got a token to act for the person"), None),
    "personal": (_("Made a personal token"), _("Revoked a personal token")),
    "export": (_("Made a link to download a copy"), _("Revoked a link to download a copy")),
    "key": (_("Made a key"), _("Revoked a key")),
}


def act_of(visit: Visit) -> str:
    details, number = visit.details or {}, visit.records_returned
    if visit.action == Action.LIST:
        return ngettext("Saw one memory in a list", "Saw %(number)s memories in a list", number) % {"number": number}
    if visit.action == Action.VIEW and not number:
        return str(_("Opened a page that shows no memory"))
    if visit.action == Action.CREDENTIAL and details:
        return str(_CREDENTIALS.get(details["kind"], _CREDENTIALS["key"])["revoked" in details])
    return str(_MORE_EXACTLY.get((Action(visit.action), details.get("what", "")), ACTS[Action(visit.action)]))


def details_of(visit: Visit) -> Iterator[str]:
    """Under the names that the commands and the API use."""
    details = dict(visit.details or {})
    for name, (old, new) in details.pop("changes", {}).items():
        yield f"{name}: {_shown(old)} → {_shown(new)}"
    for name, value in details.items():
        if name not in ("what", "hold", "ticket"):
            yield f"{name}: {_shown(value)}"


def _shown(value: Any) -> str:
    return "–" if value is None else ", ".join(value) if isinstance(value, list) else str(value)
