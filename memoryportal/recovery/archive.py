"""The backup file: a zip with a manifest, and each table as PostgreSQL's COPY text.

Unlike a pg_dump, it needs no program that matches the server's version, and restores into any PostgreSQL 15+.
"""

from datetime import datetime

from django.apps import apps
from django.db.models import Model
from psycopg import sql
from pydantic import BaseModel

FORMAT = "memoryportal-backup"
FORMAT_VERSION = 1
MANIFEST = "manifest.json"


class Manifest(BaseModel):
    format: str
    version: int
    made_at: datetime
    installation: str
    key_check: str
    migrations: list[tuple[str, str]]
    ledger_segments: list[str]
    tables: dict[str, list[str]]  # Each with its columns.
    counts: dict[str, int] = {}  # Release 0.1.0 gave none.


def our_apps() -> list[str]:
    """The job queue is left out: a restore fills it again from the stages that are queued."""
    return [app.label for app in apps.get_app_configs() if app.name.startswith("memoryportal.")]


def our_models() -> list[type[Model]]:
    return [model for label in our_apps() for model in apps.get_app_config(label).get_models()]


def copy_statement(table: str, columns: list[str], direction: sql.SQL) -> sql.Composed:
    return sql.SQL("COPY {} ({}) {}").format(
        sql.Identifier(table), sql.SQL(", ").join(map(sql.Identifier, columns)), direction
    )
