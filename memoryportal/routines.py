"""Installs SQL routines from a migration. The hot paths are such routines: one round trip each, with cached plans.

A restore runs old migrations over today's routines, so one whose arguments' names or result change needs a new name.
"""

from pathlib import Path

from django.db import migrations

# A generic plan is made once for each connection, perhaps while the tables are empty, so it is held to index scans.
_TUNED = """LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET jit = off
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off"""


def routines_beside(migration_file: str) -> migrations.RunSQL:
    """From the .sql files whose names begin as its does. `LANGUAGE tuned_plpgsql` stands for the settings above."""
    migration = Path(migration_file)
    sources = [path.read_text() for path in sorted(migration.parent.glob(f"{migration.stem}*.sql"))]
    return migrations.RunSQL(
        [each.replace("LANGUAGE tuned_plpgsql", _TUNED) for each in sources], migrations.RunSQL.noop
    )
