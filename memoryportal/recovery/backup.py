import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from psycopg import sql
from pydantic import ValidationError

from memoryportal.accounts.installation import installation_id, key_check
from memoryportal.accounts.models import Installation, Organisation, Person, Status
from memoryportal.accounts.trails import log_everywhere
from memoryportal.audit.models import Action
from memoryportal.conversations.models import Turn, TurnState
from memoryportal.core.errors import Conflict, Invalid
from memoryportal.db.calls import run_sql
from memoryportal.deletion.models import Receipt
from memoryportal.host.home import written_whole
from memoryportal.ledger.models import Segment
from memoryportal.memories.models import Vector, VectorSum, VectorSweep, Version
from memoryportal.recovery.archive import (
    FORMAT,
    FORMAT_VERSION,
    MANIFEST,
    Manifest,
    copy_statement,
    our_apps,
    our_models,
)


def back_up(path: Path) -> Manifest:
    """One consistent moment, taken while the server runs. An older file of that name stays until this one is whole."""
    if path.is_dir() or not path.parent.is_dir():
        raise Invalid(f"{path} cannot be written; name a file in a folder that exists.")
    if path.exists() and path.stat().st_size and (whose := _installation_in(path)) != installation_id():
        what = "another installation's backup" if whose else "no backup"
        raise Conflict(
            f"{path} exists and is {what}, so it was left alone; check the settings, or choose another name."
        )
    Installation.objects.update(backed_up=True)
    with written_whole(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with transaction.atomic(), connection.cursor() as cursor:
            run_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            manifest = _manifest()
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
            for table, columns in manifest.tables.items():
                statement = copy_statement(table, columns, sql.SQL("TO STDOUT"))
                with archive.open(table, "w", force_zip64=True) as member, cursor.copy(statement) as rows:
                    member.writelines(rows)
        log_everywhere(Action.BACKUP, file=path.name)
    Installation.objects.update(last_backup_at=manifest.made_at)
    return manifest


def _installation_in(path: Path) -> str | None:
    with suppress(zipfile.BadZipFile, zlib.error, KeyError, ValidationError), zipfile.ZipFile(path) as archive:
        return Manifest.model_validate_json(archive.read(MANIFEST)).installation
    return None


def _manifest() -> Manifest:
    return Manifest(
        format=FORMAT,
        version=FORMAT_VERSION,
        made_at=timezone.now(),
        installation=Installation.objects.get().public_id,
        key_check=key_check().hex(),
        migrations=[key for key in MigrationRecorder(connection).applied_migrations() if key[0] in our_apps()],
        ledger_segments=list(Segment.objects.values_list("name", flat=True)),
        tables={
            model._meta.db_table: [str(field.column) for field in model._meta.concrete_fields if not field.generated]
            for model in our_models()
            if model not in (Vector, VectorSum, VectorSweep)  # Made again, so a restore needs no pgvector.
        },
        counts={
            "organisations": Organisation.objects.count(),
            "people": Person.objects.exclude(status=Status.ERASED).count(),
            "records": Version.objects.for_housekeeping().filter(is_current=True).count(),
            "turns": Turn.objects.for_housekeeping().filter(state=TurnState.AVAILABLE).count(),
            "receipts": Receipt.objects.for_housekeeping().count(),
        },
    )
