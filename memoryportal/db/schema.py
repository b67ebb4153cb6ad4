"""Whether the database's tables and routines are the ones that this code was written for."""

from pathlib import Path

from django.apps import apps
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from memoryportal.core.errors import Conflict
from memoryportal.db.routines import routines_are_current


def pending_changes() -> list[str]:
    """What `migrate` would do."""
    return pending_migrations() + ([] if routines_are_current() else ["routines"])


def pending_migrations() -> list[str]:
    """Refuses a database that a later release has migrated. It goes by file names, since loading them is slow."""
    known = {
        (app.label, file.stem)
        for app in apps.get_app_configs()
        for file in Path(app.path, "migrations").glob("[0-9]*.py")
    }
    applied = MigrationRecorder(connection).applied_migrations().keys()
    if applied - known:
        raise Conflict(
            "The database was migrated by a newer Memory Portal; upgrade this one, or restore a backup from before."
        )
    return [f"{app}.{name}" for app, name in sorted(known - applied)]
