"""Rewrites the database's files, so that deleted text leaves the disk.

DELETE and VACUUM leave it in the table's file and in the write-ahead log. CLUSTER writes a new file without it,
unless an older snapshot can still see it; a checkpoint then drops the log segments that held it.
"""

import time
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import DatabaseError, OperationalError, ProgrammingError, transaction
from django.db.models import F, Func, Value
from django.utils import timezone

from memoryportal.core.errors import Conflict
from memoryportal.core.retained import Retained
from memoryportal.db.calls import run_sql
from memoryportal.deletion.erased_subjects import forget_erased_subjects, still_named
from memoryportal.deletion.models import Basis, DeletionKind, Receipt, Stage, StageStatus
from memoryportal.deletion.stores.database_files import DatabaseFiles

# Every table from which a deletion removes something that a person or an application wrote.
TABLES = [
    "memories_version",
    "memories_assertion",
    "memories_evidence",
    "memories_posting",
    "memories_unfiledpostings",
    "memories_vector",
    "memories_vectorsum",
    "memories_guard",
    "conversations_turn",
    "conversations_conversation",
    "memories_retrieval",
    "learning_learning",
]
TABLES_OF_AN_ERASURE = [
    "accounts_person",
    "accounts_credential",
    "accounts_reason",
    "deletion_receipt",
    "operations_event",
]
SNAPSHOT_WAIT_SECONDS = 10
LOCK_ATTEMPTS = 5
RETRY_AFTER = timedelta(minutes=15)

# Transactions in other databases count too: they hold back the snapshot that the rewrite itself takes.
_SOMETHING_OLDER = """
WITH marker AS (
    SELECT age(%(marker)s::xid8::xid) - coalesce(current_setting('vacuum_defer_cleanup_age', true), '0')::int AS age
)
SELECT pg_snapshot_xmin(pg_current_snapshot()) <= %(marker)s::xid8
    OR EXISTS (SELECT FROM pg_stat_activity, marker
               WHERE coalesce(datname, current_database()) = current_database() AND age(backend_xmin) >= marker.age)
    OR EXISTS (SELECT FROM pg_replication_slots, marker WHERE age(pg_replication_slots.xmin) >= marker.age)
"""


@dataclass(frozen=True)
class Scrubbed:
    receipts: int
    log_cleared: bool


def scrub_if_due() -> None:
    """Putting the time off first keeps a second worker from starting too, and is the retry if this one fails."""
    now = timezone.now()
    waiting = Stage.objects.filter(kind=DatabaseFiles.name, status=StageStatus.QUEUED)
    if settings.SCRUB_AT is not None and waiting.filter(due_at__lte=now).update(due_at=now + RETRY_AFTER):
        try:
            scrub()
        except Conflict as obstacle:
            waiting.update(error=obstacle.detail)


def scrub() -> Scrubbed:
    # Listed first: a deletion that commits while the tables are being rewritten must wait for the next scrub.
    waiting = Stage.objects.filter(kind=DatabaseFiles.name, status=StageStatus.QUEUED)
    forget_erased_subjects()
    receipts = Receipt.objects.for_housekeeping()
    clearable = receipts.exclude(kind=DeletionKind.ERASURE, person__in=still_named())
    staged = list(waiting.filter(receipt__in=clearable).values_list("receipt", flat=True))
    unstaged = list(clearable.filter(retained__contains=[Retained.DATABASE_FILES]).values_list("pk", flat=True))
    has_erasure = receipts.filter(pk__any=staged + unstaged, kind=DeletionKind.ERASURE).exists()
    _wait_for_older_snapshots()
    for table in TABLES + (TABLES_OF_AN_ERASURE if has_erasure else []):
        _rewrite(table)
    log_cleared = _clear_log()
    if settings.PRIVATE_CLUSTER and not log_cleared:
        raise Conflict("The write-ahead log still holds older segments; end any replication slot, and scrub again.")

    with transaction.atomic():
        done = {"status": StageStatus.PURGED, "basis": Basis.REWRITTEN, "finished_at": timezone.now(), "error": None}
        waiting.filter(receipt__any=staged).update(**done)
        newly_staged = _stop_listing(Retained.DATABASE_FILES, unstaged)
        files = DatabaseFiles.name
        Stage.objects.bulk_create(
            [Stage(receipt_id=key, store=files, kind=files, **done) for key in newly_staged], batch_size=1_000
        )
        if not log_cleared:
            unaware = receipts.filter(pk__any=staged + unstaged).exclude(retained__contains=[Retained.WRITE_AHEAD_LOG])
            unaware.update(retained=Func(F("retained"), Value(Retained.WRITE_AHEAD_LOG.value), function="array_append"))
    return Scrubbed(len(staged) + len(unstaged), log_cleared)


def _stop_listing(remnant: Retained, receipt_keys: list[int]) -> list[int]:
    statement = """UPDATE deletion_receipt SET retained = array_remove(retained, %(remnant)s::text)
                   WHERE id = ANY(%(keys)s::bigint[]) AND %(remnant)s::text = ANY(retained) RETURNING id"""
    return [key for (key,) in run_sql(statement, {"remnant": remnant.value, "keys": receipt_keys})]


def _wait_for_older_snapshots() -> None:
    """Once nothing is older than the marker, nothing can become so."""
    ((marker,),) = run_sql("SELECT pg_current_xact_id()::text")
    deadline = time.monotonic() + SNAPSHOT_WAIT_SECONDS
    while run_sql(_SOMETHING_OLDER, {"marker": marker})[0][0]:
        if time.monotonic() > deadline:
            raise Conflict(
                "An older transaction, backup or standby can still see the deleted rows, so a rewrite would keep them; "
                "let it end, and scrub again."
            )
        time.sleep(0.1)


def _rewrite(table: str) -> None:
    """Requests queue behind a waiting lock, so it waits only briefly, and tries again."""
    for _ in range(LOCK_ATTEMPTS):
        try:
            # CLUSTER rewrites as VACUUM FULL does, but can share a transaction with the timeout, as PgBouncer requires.
            with transaction.atomic():
                run_sql("SET LOCAL lock_timeout = '1s'")
                run_sql(f"CLUSTER {table} USING {table}_pkey")
            return
        except OperationalError:
            time.sleep(1)
        except ProgrammingError:
            raise Conflict(f"This database user may not rewrite {table}; run the scrub as the table's owner.") from None
    raise Conflict(f"{table} could not be rewritten, because it stayed in use or the disk is full; scrub again later.")


def _clear_log() -> bool:
    """Whether every log segment from before the rewrite is gone. A recycled one keeps its content under a new name."""
    try:
        ((last_segment, recycles),) = run_sql("SELECT pg_walfile_name(pg_switch_wal()), current_setting('wal_recycle')")
        run_sql("CHECKPOINT")
        older = "SELECT FROM pg_ls_waldir() WHERE name ~ '^[0-9A-F]{24}$' AND name <= %(last)s"
        if run_sql(older, {"last": last_segment}):
            run_sql("CHECKPOINT")  # One that was already under way may have begun before the switch.
        return recycles == "off" and not run_sql(older, {"last": last_segment})
    except DatabaseError:  # These need rights that hosted databases rarely give.
        return False
