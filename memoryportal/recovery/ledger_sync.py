"""Compares the database with the ledger folder, which every command does before anything else."""

import logging

from django.db import transaction

from memoryportal.accounts.installation import installation_id
from memoryportal.accounts.sign_in import end_all_sign_ins
from memoryportal.audit.sealing import account_for_rollback
from memoryportal.ledger import folder
from memoryportal.ledger.models import Entry, Segment

logger = logging.getLogger(__name__)


def sync_with_ledger(*, restored: bool = False) -> int:
    """Brings the database and the ledger folder level with each other. Returns the number of entries replayed."""
    account_for_rollback(installation_id(), restored=restored)
    known = set(Segment.objects.values_list("name", flat=True))  # First, since a file is written before it is known.
    on_disk = folder.segment_names()
    unknown = sorted(on_disk - known)
    forgotten = sorted(_forgotten_in(unknown), key=lambda entry: entry.at)
    replayed = 0
    if forgotten:
        from memoryportal.recovery.replay import replay  # It imports most of the product, and is seldom needed.

        end_all_sign_ins()  # Before the first entry, so that a crash cannot skip it.
        replayed = sum(map(replay, forgotten))
    Segment.objects.bulk_create([Segment(name=name) for name in unknown], ignore_conflicts=True)

    if lost := known - on_disk:
        logger.warning("The ledger folder lacked %d files, now written again; check MEMORYPORTAL_LEDGER.", len(lost))
        with transaction.atomic():
            Entry.objects.filter(segment__any=lost).update(segment=None)
            Segment.objects.filter(name__any=lost).delete()
    folder.leave_mark(installation_id())
    folder.copy_out()
    return replayed


def _forgotten_in(segments: list[str]) -> list[Entry]:
    entries = {entry.public_id: entry for name in segments for entry in folder.read_segment(name)}
    for entry_id in Entry.objects.filter(public_id__any=entries).values_list("public_id", flat=True):
        del entries[entry_id]
    return list(entries.values())
