"""Gets a command its database: running, migrated and with the right secret key."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import django
import psycopg
from django.conf import settings
from django.core.management import call_command
from django.db import connection

from memoryportal.core.errors import Conflict
from memoryportal.host.home import home_folder
from memoryportal.localdb.cluster import Cluster

MIGRATION_LOCK = 0x6D656D6F  # Any number that no other user of the database takes.


@contextmanager
def connected() -> Iterator[None]:
    """Django, with a database that answers. The private one stops afterwards unless another command uses it."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "memoryportal.settings"
    django.setup()
    with settings.PRIVATE_CLUSTER.in_use() if settings.PRIVATE_CLUSTER else nullcontext():
        connection.ensure_connection()
        try:
            yield
        finally:
            connection.close()


@contextmanager
def ready(*, migrate: bool | None = None) -> Iterator[None]:
    """Unless told, it migrates only a database that is private or empty: when to change their own is the operator's."""
    with connected(), up_to_date(migrate=migrate):
        yield


@contextmanager
def up_to_date(*, migrate: bool | None = None) -> Iterator[None]:
    from memoryportal.accounts.installation import is_empty, require_same_secret_key
    from memoryportal.db.schema import pending_changes
    from memoryportal.ledger.folder import copy_out
    from memoryportal.memories.vectors import prepare_vectors
    from memoryportal.recovery.ledger_sync import sync_with_ledger

    if pending_changes():
        if not (migrate or (migrate is None and (settings.PRIVATE_CLUSTER or is_empty()))):
            raise Conflict("The database is older than this program; run `memoryportal migrate` first.")
        apply_migrations()
    require_same_secret_key()
    prepare_vectors()
    if replayed := sync_with_ledger():
        print(f"The database was behind the ledger. Entries replayed: {replayed:,}.", file=sys.stderr)
    yield
    copy_out()  # No worker may be running, and what this command revoked must outlive the database.


@contextmanager
def existing() -> Iterator[None]:
    """For a command that would do harm if a wrong home or a lost DATABASE_URL gave it a new, empty database."""
    has_own = bool(os.environ.get("DATABASE_URL"))
    where = "The database in DATABASE_URL" if has_own else f"DATABASE_URL is not set, and {home_folder()}"
    nothing_there = Conflict(f"{where} holds no organisation; check the settings, or give them with --env-file.")
    if not (has_own or Cluster(home_folder()).data.exists()):
        raise nothing_there
    with connected():
        from memoryportal.accounts.installation import has_organisations

        if not has_organisations():
            raise nothing_there
        yield


def apply_migrations() -> None:
    with migration_lock():
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


@contextmanager
def migration_lock() -> Iterator[None]:
    # A transaction's lock on a second connection, because a session's lock does not survive PgBouncer.
    with _plain_connection() as holder:
        holder.execute("SELECT pg_advisory_xact_lock(%s)", [MIGRATION_LOCK])
        yield


def _plain_connection() -> psycopg.Connection:
    parameters = connection.get_connection_params()
    return psycopg.connect(**{name: value for name, value in parameters.items() if name != "cursor_factory"})
