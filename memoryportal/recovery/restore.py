"""Replaces the database with a backup and replays the ledger, in one transaction.

So nothing is ever served from the backup alone, and a restore that fails has changed nothing.
"""

import shutil
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from django.core.management.color import no_style
from django.db import ProgrammingError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from psycopg import sql
from pydantic import ValidationError

from memoryportal.accounts.installation import key_check
from memoryportal.accounts.models import Installation
from memoryportal.accounts.sign_in import end_all_sign_ins
from memoryportal.core.errors import Conflict, Invalid
from memoryportal.db.calls import run_sql
from memoryportal.db.routines import drop_routines, install_routines
from memoryportal.deletion.models import Stage, StageStatus
from memoryportal.deletion.stages import enqueue
from memoryportal.deletion.stores.database_files import DatabaseFiles, next_scrub
from memoryportal.deletion.stores.registry import REMOTE_KINDS
from memoryportal.ledger import folder
from memoryportal.recovery.archive import (
    FORMAT,
    FORMAT_VERSION,
    MANIFEST,
    Manifest,
    copy_statement,
    our_apps,
    our_models,
)
from memoryportal.recovery.exclusive import shut_out_requests
from memoryportal.recovery.ledger_sync import sync_with_ledger


@dataclass(frozen=True)
class Restored:
    backup_made_at: datetime
    replayed: int


def restore(path: Path, *, without_ledger: bool = False) -> Restored:
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            _require_usable(manifest, without_ledger=without_ledger)
            if archive.testzip():
                raise zipfile.BadZipFile
            _migrate_job_queue()
            _owe_a_scrub(since=manifest.made_at)
            with transaction.atomic():
                _empty_database()
                _migrate(manifest.migrations)
                _load(archive, manifest)
                _migrate(None)
                install_routines()
                return Restored(manifest.made_at, _resume())
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValidationError):
        raise Invalid(
            f"{path} is not a whole Memory Portal backup, so nothing was changed; use another copy."
        ) from None


def _require_usable(manifest: Manifest, *, without_ledger: bool) -> None:
    known = MigrationExecutor(connection).loader.disk_migrations
    if manifest.format != FORMAT or manifest.version > FORMAT_VERSION or not set(manifest.migrations) <= set(known):
        raise Conflict("This backup was made by a newer Memory Portal; upgrade this one first.")
    if manifest.key_check != key_check().hex():
        raise Conflict(
            "This backup was made with another secret key; set MEMORYPORTAL_SECRET_KEY to that key, "
            "which is in the file secret_key in the old home."
        )
    has_ledger = folder.has_mark(manifest.installation) and set(manifest.ledger_segments) <= folder.segment_names()
    if not (has_ledger or without_ledger):
        raise Conflict(
            f"{folder.folder()} does not hold this backup's ledger, so what was deleted since would come back; "
            "copy the ledger there, set MEMORYPORTAL_LEDGER, or accept that with --without-ledger."
        )


def _migrate_job_queue() -> None:
    """Beforehand, because its migrations add values to an enum and use them, which one transaction cannot do."""
    executor = MigrationExecutor(connection)
    executor.migrate([leaf for leaf in executor.loader.graph.leaf_nodes() if leaf[0] not in our_apps()])


def _owe_a_scrub(*, since: datetime) -> None:
    """Loading the backup puts what was deleted since on the disk again, even if the restore then fails."""
    scrubbed = Stage.objects.filter(kind=DatabaseFiles.name, receipt__requested_at__gte=since)
    with suppress(ProgrammingError):  # An empty database has no receipts.
        scrubbed.update(status=StageStatus.QUEUED, basis=None, finished_at=None, due_at=next_scrub(timezone.now()))


def _empty_database() -> None:
    present = set(connection.introspection.table_names())
    if tables := ", ".join(model._meta.db_table for model in our_models() if model._meta.db_table in present):
        shut_out_requests(tables)
        # With every writer now shut out, save what no worker has copied yet. A half-made database has nothing to save.
        with suppress(ProgrammingError), transaction.atomic():
            if Installation.objects.filter(key_check=key_check()).exists():
                folder.copy_out()
        run_sql(f"DROP TABLE {tables} CASCADE")
    drop_routines()  # The oldest migrations make routines of the same names.
    if MigrationRecorder(connection).has_table():
        MigrationRecorder(connection).migration_qs.filter(app__in=our_apps()).delete()


def _migrate(targets: list[tuple[str, str]] | None) -> None:
    """To the given migrations, or to the newest. A backup is loaded into the schema that it was taken from."""
    executor = MigrationExecutor(connection)
    newest_of_app = dict(sorted(targets or []))
    executor.migrate(list(newest_of_app.items()) or executor.loader.graph.leaf_nodes())


def _load(archive: zipfile.ZipFile, manifest: Manifest) -> None:
    with connection.cursor() as cursor:
        for table, columns in manifest.tables.items():
            with (
                archive.open(table) as member,
                cursor.copy(copy_statement(table, columns, sql.SQL("FROM STDIN"))) as rows,
            ):
                shutil.copyfileobj(member, rows)
            cursor.execute(sql.SQL("ANALYZE {}").format(sql.Identifier(table)).as_string())
        connection.check_constraints()  # Now, because a table with checks pending cannot be migrated.
        loaded = [model for model in our_models() if model._meta.db_table in manifest.tables]
        for statement in connection.ops.sequence_reset_sql(no_style(), loaded):
            cursor.execute(statement)


def _resume() -> int:
    run_sql("DELETE FROM procrastinate_jobs WHERE status = 'todo' AND task_name = 'run_stage'")
    for stage in Stage.objects.filter(status=StageStatus.QUEUED, kind__in=REMOTE_KINDS):
        # Its `complete` may have come and gone since the backup, so the store is asked again.
        Stage.objects.filter(pk=stage.pk).update(calls_accepted=[])
        enqueue(stage)
    end_all_sign_ins()
    return sync_with_ledger(restored=True)
