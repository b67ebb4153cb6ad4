"""Replaces the database with a backup and replays the ledger, in one transaction.

So nothing is ever served from the backup alone, and a restore that fails has changed nothing.
"""

import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from django.db import ProgrammingError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from psycopg import sql
from pydantic import ValidationError

from memoryportal.accounts.installation import has_organisations, key_check
from memoryportal.accounts.models import Installation
from memoryportal.accounts.sign_in import end_all_sign_ins
from memoryportal.accounts.trails import log_everywhere
from memoryportal.audit.models import Action
from memoryportal.core.errors import Conflict, Invalid
from memoryportal.db.calls import run_sql
from memoryportal.db.routines import drop_routines, install_routines
from memoryportal.deletion.models import Stage, StageStatus
from memoryportal.deletion.stages import enqueue
from memoryportal.deletion.stores.database_files import DatabaseFiles, next_scrub
from memoryportal.deletion.stores.registry import REMOTE_KINDS
from memoryportal.learning.job import resume_learnings
from memoryportal.ledger import folder
from memoryportal.ledger.gaps import fill_from_database, gaps, refuse_gaps, witness_every_file
from memoryportal.ledger.witnesses import remove_witnesses, witnessed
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

# Django's own statement fails on a table whose keys are all negative, as an upgrade can leave the evidence.
_GO_ON_COUNTING = """
SELECT setval(pg_get_serial_sequence('{table}', '{key}'), greatest(max({key}), 1), (max({key}) > 0) IS TRUE)
FROM {table}
"""


@dataclass(frozen=True)
class Restored:
    backup_made_at: datetime
    replayed: int


def check_backup(path: Path, *, without_ledger: bool = False, replace_other: bool = False) -> Manifest:
    """All that a restore checks before it begins."""
    with _opened(path) as archive:
        manifest = Manifest.model_validate_json(archive.read(MANIFEST))
        _require_usable(manifest)
        if archive.testzip() or not manifest.tables.keys() <= set(archive.namelist()):
            raise zipfile.BadZipFile
    if not replace_other:
        _require_same_installation(manifest)
    if not without_ledger:
        _require_whole_ledger(manifest)
    return manifest


def restore(path: Path, *, without_ledger: bool = False, replace_other: bool = False) -> Restored:
    with _opened(path) as archive:
        manifest = check_backup(path, without_ledger=without_ledger, replace_other=replace_other)
        _migrate_job_queue()
        _owe_a_scrub(since=manifest.made_at)
        with transaction.atomic():
            _empty_database(manifest)
            _migrate(manifest.migrations)
            _load(archive, manifest)
            _migrate(None)
            install_routines()
            replayed = _resume()
            facts = {
                "file": path.name,
                "backup_made_at": f"{manifest.made_at:%Y-%m-%d %H:%M} UTC",
                "replayed": replayed,
            }
            log_everywhere(Action.RESTORE, **facts, without_ledger="yes" if without_ledger else None)
    if without_ledger:
        remove_witnesses(gaps())  # The loss is accepted, and must not stop every later command.
    return Restored(manifest.made_at, replayed)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValidationError):
        raise Invalid(
            f"{path} is not a whole Memory Portal backup, so nothing was changed; use another copy."
        ) from None


def _require_same_installation(manifest: Manifest) -> None:
    with suppress(ProgrammingError), transaction.atomic():  # A half-made database has nothing to lose.
        if has_organisations() and not Installation.objects.filter(public_id=manifest.installation).exists():
            raise Conflict(
                "This backup is of another installation than the one in the database, whose data it would replace; "
                "check the file and the settings, or accept that with --replace-other."
            )


def _require_usable(manifest: Manifest) -> None:
    known = MigrationExecutor(connection).loader.disk_migrations
    if manifest.format != FORMAT or manifest.version > FORMAT_VERSION or not set(manifest.migrations) <= set(known):
        raise Conflict("This backup was made by a newer Memory Portal; upgrade this one first.")
    if manifest.key_check != key_check().hex():
        raise Conflict(
            "This backup was made with another secret key; set MEMORYPORTAL_SECRET_KEY to that key, "
            "which is in the file secret_key in the old home."
        )


def _require_whole_ledger(manifest: Manifest) -> None:
    in_backup = set(manifest.ledger_segments)
    if is_marked := folder.has_mark(manifest.installation):
        witness_every_file()
        _save_live_entries(manifest)
    # A folder that never held a file which the backup knows is an older copy, and lacks what came later too.
    if not (is_marked and in_backup <= witnessed()):
        raise Conflict(
            f"{folder.folder()} does not hold this backup's ledger, so what was deleted since would come back; "
            "copy the ledger there, set MEMORYPORTAL_LEDGER, or accept that with --without-ledger."
        )
    refuse_gaps(gaps() - in_backup, to_accept="with --without-ledger")


def _save_live_entries(manifest: Manifest) -> None:
    """The database that is about to go may hold the only copy of an entry. One with another ledger has none of ours."""
    with suppress(ProgrammingError), transaction.atomic():  # A half-made database has nothing to save.
        live = Installation.objects.filter(key_check=key_check()).values_list("public_id", flat=True).first()
        if live and (live == manifest.installation or folder.has_mark(live)):
            fill_from_database()


def _migrate_job_queue() -> None:
    """Beforehand, because its migrations add values to an enum and use them, which one transaction cannot do."""
    executor = MigrationExecutor(connection)
    executor.migrate([leaf for leaf in executor.loader.graph.leaf_nodes() if leaf[0] not in our_apps()])


def _owe_a_scrub(*, since: datetime) -> None:
    """Loading the backup puts what was deleted since on the disk again, even if the restore then fails."""
    scrubbed = Stage.objects.filter(kind=DatabaseFiles.name, receipt__requested_at__gte=since)
    with suppress(ProgrammingError):  # An empty database has no receipts.
        scrubbed.update(status=StageStatus.QUEUED, basis=None, finished_at=None, due_at=next_scrub(timezone.now()))


def _empty_database(manifest: Manifest) -> None:
    present = set(connection.introspection.table_names())
    if tables := ", ".join(model._meta.db_table for model in our_models() if model._meta.db_table in present):
        shut_out_requests(tables)
        _save_live_entries(manifest)  # With every writer now shut out, no entry can come after these.
        run_sql(f"DROP TABLE {tables} CASCADE")
    drop_routines()  # The oldest migrations make routines of the same names.
    if MigrationRecorder(connection).has_table():
        MigrationRecorder(connection).migration_qs.filter(app__in=our_apps()).delete()


def _migrate(targets: list[tuple[str, str]] | None) -> None:
    """To the given migrations, or to the newest. A backup is loaded into the schema that it was taken from."""
    executor = MigrationExecutor(connection, progress_callback=_run_deferred_checks)
    newest_of_app = dict(sorted(targets or []))
    executor.migrate(list(newest_of_app.items()) or executor.loader.graph.leaf_nodes())


def _run_deferred_checks(action: str, *_details: object) -> None:
    """The migrations share a transaction here, and none can alter a table on which another left checks pending."""
    if action == "apply_success":
        connection.check_constraints()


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
        for model in our_models():
            if model._meta.db_table in manifest.tables and model._meta.auto_field:
                names = {"table": model._meta.db_table, "key": model._meta.auto_field.column}
                cursor.execute(_GO_ON_COUNTING.format(**names))


def _resume() -> int:
    run_sql("DELETE FROM procrastinate_jobs WHERE status = 'todo' AND task_name = 'run_stage'")
    for stage in Stage.objects.filter(status=StageStatus.QUEUED, kind__in=REMOTE_KINDS):
        # Its `complete` may have come and gone since the backup, so the store is asked again.
        Stage.objects.filter(pk=stage.pk).update(calls_accepted=[])
        enqueue(stage)
    resume_learnings()
    end_all_sign_ins()
    return sync_with_ledger(restored=True)
