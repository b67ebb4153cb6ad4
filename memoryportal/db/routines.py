"""Installs the SQL routines from each package's `sql` folder. Edit those files in place; `migrate` does the rest.

A routine's plans are cached, even behind PgBouncer, and planning would otherwise double the time of a request.
"""

from functools import cache
from hashlib import sha256
from pathlib import Path

from django.apps import apps
from django.db import transaction

from memoryportal.db.calls import run_sql

# A generic plan is made once for each connection, perhaps while the tables are empty, so it is held to index scans.
_TUNED = """LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET jit = off
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off"""

# Each routine and type of ours carries a comment: this mark, the hash of all the files, and the hash of its own body.
_MARK = "memoryportal routine"
_OBJECTS = """
SELECT 'FUNCTION' AS kind, oid::regprocedure::text AS name, obj_description(oid, 'pg_proc') AS note,
       encode(sha256(convert_to(prosrc, 'UTF8')), 'hex') AS body
FROM pg_proc WHERE pronamespace = current_schema()::regnamespace
UNION ALL
SELECT 'TYPE', type.oid::regtype::text, obj_description(type.oid, 'pg_type'), ''
FROM pg_type type JOIN pg_class ON pg_class.oid = typrelid
WHERE typnamespace = current_schema()::regnamespace AND relkind = 'c'
"""


def routines_are_current() -> bool:
    """False also if one has been dropped or replaced by hand."""
    installed = _installed()
    expected = sum(source.count("\nCREATE FUNCTION ") + source.count("\nCREATE TYPE ") for source in _sources())
    return len(installed) == expected and all(note == _note(body) for _, _, note, body in installed)


@transaction.atomic
def install_routines() -> None:
    """All are made anew, so a routine may change its arguments or result. No request sees the gap."""
    drop_routines()
    others = set(run_sql(_OBJECTS))
    for source in _sources():
        run_sql(source)
    made = set(run_sql(_OBJECTS)) - others
    run_sql(";".join(f"COMMENT ON {kind} {name} IS '{_note(body)}'" for kind, name, _, body in made))


def drop_routines() -> None:
    for kind, name, *_ in _installed():
        run_sql(f"DROP {kind} IF EXISTS {name} CASCADE")


def tuned(source: str) -> str:
    """`LANGUAGE tuned_plpgsql` stands for the settings above."""
    return source.replace("LANGUAGE tuned_plpgsql", _TUNED)


def _installed() -> list[tuple[str, ...]]:
    """Functions before types, since dropping a type takes the functions that name it."""
    return sorted(row for row in run_sql(_OBJECTS) if (row[2] or "").startswith(_MARK))


def _note(body_hash: str) -> str:
    return f"{_MARK} {sha256(''.join(_sources()).encode()).hexdigest()} {body_hash}"


@cache
def _sources() -> list[str]:
    """In the order of the installed apps, and then by name."""
    ours = [Path(app.path, "sql") for app in apps.get_app_configs() if app.name.startswith("memoryportal.")]
    return [f"\n{tuned(path.read_text(encoding='utf-8'))}" for folder in ours for path in sorted(folder.glob("*.sql"))]
