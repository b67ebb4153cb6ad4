"""The ledger as files. Each is written once, whole, under a random name, so that any number of hosts can share them."""

import hmac
import json
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from memoryportal.core.errors import Conflict
from memoryportal.core.ids import new_id
from memoryportal.host.home import written_whole
from memoryportal.ledger.models import Entry, Segment
from memoryportal.ledger.witnesses import leave_witnesses
from memoryportal.signing.fingerprints import fingerprint

FORMAT_VERSION = 1
ENTRIES_A_FILE = 500


def folder() -> Path:
    return Path(settings.LEDGER)


def segment_names() -> set[str]:
    return {path.name for path in folder().glob("*.ledger")}


def copy_out() -> None:
    """A crash after a file is written copies its entries again, which a replay does not mind."""
    while True:
        with transaction.atomic():
            waiting = Entry.objects.filter(segment=None).order_by("at").select_for_update(skip_locked=True)
            entries = list(waiting[:ENTRIES_A_FILE])
            if not entries:
                return
            name = f"{timezone.now():%Y%m%dT%H%M%S}-{new_id('seg')}.ledger"
            write_segment(name, entries)
            Segment.objects.create(name=name)
            Entry.objects.filter(pk__any=[entry.pk for entry in entries]).update(segment=name)


def read_segment(name: str) -> list[Entry]:
    path = folder() / name
    signature, _, body = path.read_text(errors="replace").partition("\n")
    if not hmac.compare_digest(signature.encode(), _signature(body).encode()):
        raise Conflict(
            f"{path} is damaged, or was written with another secret key; put back a good copy of it, "
            "or remove it to have it written again from the database, if that still holds it."
        )
    content = json.loads(body)
    if content["version"] > FORMAT_VERSION:
        raise Conflict(f"{path} was written by a newer Memory Portal; upgrade this one.")
    return [
        Entry(
            public_id=each["id"],
            kind=each["kind"],
            at=datetime.fromisoformat(each["at"]),
            facts=each["facts"],
            segment=name,
        )
        for each in content["entries"]
    ]


def has_mark(installation_id: str) -> bool:
    """An empty folder with the mark is a ledger in which nothing has happened; one without is the wrong folder."""
    return (folder() / installation_id).exists()


def leave_mark(installation_id: str) -> None:
    if not has_mark(installation_id):
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with written_whole(folder() / installation_id) as file:
            file.write(b"This folder is a Memory Portal ledger. A restore needs all of it; never edit or prune it.\n")


def write_segment(name: str, entries: Iterable[Entry]) -> None:
    listed = [{"id": e.public_id, "kind": e.kind, "at": e.at.isoformat(), "facts": e.facts} for e in entries]
    body = json.dumps({"version": FORMAT_VERSION, "entries": listed})
    folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    with written_whole(folder() / name) as file:
        file.write(f"{_signature(body)}\n{body}".encode())
    leave_witnesses([name])


def _signature(body: str) -> str:
    return fingerprint("ledger", body, size=32).hex()
