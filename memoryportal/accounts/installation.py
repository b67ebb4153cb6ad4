"""Whether this code and this secret key belong with this database."""

from pathlib import Path

from django.apps import apps
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from memoryportal.accounts.models import Installation
from memoryportal.errors import Conflict
from memoryportal.fingerprints import fingerprint
from memoryportal.ids import new_id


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


def is_empty() -> bool:
    return Installation._meta.db_table not in connection.introspection.table_names()


def installation_id() -> str:
    return Installation.objects.get().public_id


def key_check() -> bytes:
    return fingerprint("key check")


def require_same_secret_key() -> None:
    """With another key, search would find nothing and deleted memories could be learned again."""
    first_time = {"key_check": key_check(), "public_id": new_id("ins")}
    installation, _ = Installation.objects.get_or_create(pk=1, defaults=first_time)
    if bytes(installation.key_check) != key_check():
        raise Conflict(
            "This database was set up with another secret key; set MEMORYPORTAL_SECRET_KEY to that key, "
            "which is in the file secret_key in the home that first used the database."
        )
