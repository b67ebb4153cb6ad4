"""Files that the ledger folder once held and now lacks."""

import logging
from collections.abc import Set

from memoryportal.core.errors import Conflict
from memoryportal.ledger import folder
from memoryportal.ledger.models import Entry, Segment
from memoryportal.ledger.witnesses import leave_witnesses, witnessed

logger = logging.getLogger(__name__)


def fill_from_database() -> None:
    """Afterwards the folder has every entry of this database. A lost file keeps its name, by which backups know it."""
    known = set(Segment.objects.values_list("name", flat=True))  # First, since a file is written before it is known.
    folder.copy_out()
    if lost := known - folder.segment_names():
        # An entry that was copied twice is listed under one file only, so the other may come back empty.
        entries_of: dict[str | None, list[Entry]] = {name: [] for name in lost}
        for entry in Entry.objects.filter(segment__any=lost).order_by("at"):
            entries_of[entry.segment].append(entry)
        for name in lost:
            folder.write_segment(name, entries_of[name])
        logger.warning("The ledger folder lacked %d files, now written again; check MEMORYPORTAL_LEDGER.", len(lost))


def witness_every_file() -> None:
    """For files from a release that left no witnesses, and from a host that crashed between the two."""
    leave_witnesses(folder.segment_names() - witnessed())


def gaps() -> set[str]:
    return witnessed() - folder.segment_names()  # In this order, since a file is written before its witness.


def refuse_gaps(missing: Set[str], *, to_accept: str) -> None:
    if missing:
        names = min(missing) + (f" and {len(missing) - 1:,} more" if len(missing) > 1 else "")
        raise Conflict(
            f"{folder.folder()} has lost {names}, which the database cannot supply, so what was deleted or revoked "
            f"would come back; put back what is lost from a copy of the ledger, or accept that {to_accept}."
        )
