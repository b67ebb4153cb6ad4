"""Each operation at 1.2 million records against 12,000, and what importing them takes."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connections
from psycopg.conninfo import make_conninfo

from benchmarks import data
from benchmarks.against_peers import contender
from benchmarks.site import PROGRAM, Ours, say
from benchmarks.timing import WARM_UP, Action, Contender, interleaved, ratio
from memoryportal.db.calls import run_sql
from memoryportal.review.overview import forget_reviews

PEOPLE = {"small": 120, "medium": 1_200, "large": 12_000}


def compare(folder: Path, *, rounds: int) -> dict[str, Any]:
    imports = {size: _import(folder, size) for size in PEOPLE}
    contenders: dict[str, dict[str, Contender]] = {}
    for size in ("small", "large"):
        database = connections["default"].copy()
        database.settings_dict["NAME"] = size
        connections["default"] = database
        ours, subjects = Ours("bench"), data.subjects(PEOPLE[size])
        ours.as_if_written(subjects[: 7 * (WARM_UP + rounds)])  # No later one is timed.
        run_sql("VACUUM ANALYZE")
        prepared = {name: contender(ours, name, subjects) for name in ("recall", "list", "write", "delete")}
        prepared = {"statement": partial(_first_visit, ours, subjects), **prepared}
        for name, prepare in prepared.items():
            contenders.setdefault(name, {})[size] = partial(_on, database, prepare)
    run_sql("CHECKPOINT")
    megabytes = run_sql("SELECT pg_database_size('large') / 1000000")[0][0]
    timings = {name: interleaved(sides, rounds) for name, sides in contenders.items()}
    ratios = {f"{name}_at_1200000": ratio(each, "large", "small") for name, each in timings.items()}
    ratios["import_time_a_record"] = round(imports["large"]["seconds"] / imports["medium"]["seconds"] / 10, 2)
    return {"timings": timings, "imports": imports, "database_mb": megabytes, "ratios": ratios}


def _first_visit(ours: Ours, subjects: list[str], number: int) -> Action:
    """The few people of the small database come round again, and would find the check-up's counts kept."""
    subject = subjects[number % len(subjects)]
    forget_reviews(ours.principal(subject).person)
    return ours.request(subject, "/")


def _on(database: Any, prepare: Contender, number: int) -> Action:
    """A contender's calls are prepared and then run in a row, so its connection is still the default one by then."""
    connections["default"] = database
    return prepare(number)


def _import(folder: Path, size: str) -> dict[str, int]:
    assert settings.PRIVATE_CLUSTER
    say(f"Importing {PEOPLE[size] * data.RECORDS_A_PERSON:,} records…")
    run_sql(f"CREATE DATABASE {size}")
    address = make_conninfo(**{**settings.PRIVATE_CLUSTER.address, "dbname": size})
    environment = {**os.environ, "DATABASE_URL": address, "MEMORYPORTAL_LEDGER": str(folder / size)}
    lines = (line for subject in data.subjects(PEOPLE[size]) for line in data.lines_of(subject))
    file = data.write_lines(folder / "data.jsonl", lines)
    subprocess.run([*PROGRAM, "org", "create", "bench"], env=environment, check=True, stdout=sys.stderr)
    started = time.monotonic()
    importing = subprocess.Popen([*PROGRAM, "import", file, "--org", "bench"], env=environment, stdout=sys.stderr)
    _, status, usage = os.wait4(importing.pid, 0)
    if status:
        raise RuntimeError("The import failed.")
    peak = usage.ru_maxrss // (1024**2 if sys.platform == "darwin" else 1024)
    return {"seconds": round(time.monotonic() - started), "peak_mb": peak}
