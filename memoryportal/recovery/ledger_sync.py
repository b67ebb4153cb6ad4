"""Compares the database with the ledger folder, which every command does before anything else."""

from memoryportal.accounts.installation import installation_id
from memoryportal.accounts.sign_in import end_all_sign_ins
from memoryportal.audit.sealing import account_for_rollback
from memoryportal.ledger import folder
from memoryportal.ledger.gaps import fill_from_database, gaps, refuse_gaps, witness_every_file
from memoryportal.ledger.models import Entry, Segment
from memoryportal.ledger.witnesses import witness_folder


def sync_with_ledger(*, restored: bool = False) -> int:
    """Brings the database and the ledger folder level with each other. Returns the number of entries replayed."""
    witness_every_file()
    known = set(Segment.objects.values_list("name", flat=True))  # First, since a file is written before it is known.
    unknown = sorted(folder.segment_names() - known)
    forgotten = sorted(_forgotten_in(unknown), key=lambda entry: entry.at)
    account_for_rollback(installation_id(), restored=restored)  # It writes a file, so a damaged ledger stops us first.
    replayed = 0
    if forgotten:
        from memoryportal.recovery.replay import replay  # It imports most of the product, and is seldom needed.

        end_all_sign_ins()  # Before the first entry, so that a crash cannot skip it.
        replayed = sum(map(replay, forgotten))
    Segment.objects.bulk_create([Segment(name=name) for name in unknown], ignore_conflicts=True)

    folder.leave_mark(installation_id())
    fill_from_database()
    if not restored:  # A restore has settled its gaps beforehand.
        refuse_gaps(gaps(), to_accept=f"by removing the file of that name from {witness_folder()}")
    return replayed


def _forgotten_in(segments: list[str]) -> list[Entry]:
    entries = {entry.public_id: entry for name in segments for entry in folder.read_segment(name)}
    for entry_id in Entry.objects.filter(public_id__any=entries).values_list("public_id", flat=True):
        del entries[entry_id]
    return list(entries.values())
