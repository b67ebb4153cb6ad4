"""The migrations of 0.1.0 made routines, and import this to do so. A later migration drops what they made."""

from pathlib import Path

from django.db import migrations

from memoryportal.db.routines import tuned


def routines_beside(migration_file: str) -> migrations.RunSQL:
    """From the .sql files whose names begin as its does."""
    migration = Path(migration_file)
    sources = [tuned(path.read_text()) for path in sorted(migration.parent.glob(f"{migration.stem}*.sql"))]
    return migrations.RunSQL(tuple(sources), migrations.RunSQL.noop)
