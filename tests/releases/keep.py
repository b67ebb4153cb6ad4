"""Keeps what this version stores and offers, for later versions to be tested against. Run it once for each release:

.venv/bin/python -m tests.releases.keep
"""

import inspect
import json
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import typer
from psycopg.conninfo import make_conninfo

from memoryportal import client
from memoryportal.cli.main import app
from memoryportal.client.langgraph import MemoryPortalStore
from memoryportal.localdb.programs import postgres_programs
from tests.installation import Installation

SECRET_KEY = "a key for fictional data, which protects nothing"
DELETED = "Once kept a heron called Quillon."


def names_offered():
    """Each command with its flags, and each of the client's names with its methods' parameters."""

    def commands(command, path):
        yield from (f"{path} {flag}" for parameter in command.params for flag in parameter.opts)
        for name, inner in getattr(command, "commands", {}).items():
            yield from commands(inner, f"{path} {name}")

    names = {*commands(typer.main.get_command(app), "memoryportal"), *(f"client.{name}" for name in client.__all__)}
    store = f"client.langgraph.{MemoryPortalStore.__name__}"
    names |= {store, *(f"{store}({each})" for each in inspect.signature(MemoryPortalStore).parameters)}
    for kind in (client.Client, client.AsyncClient):
        for name, method in inspect.getmembers(kind, inspect.isfunction):
            if not name.startswith("_"):
                names |= {f"{kind.__name__}.{name}({each})" for each in ["", *inspect.signature(method).parameters]}
    return names


def keep(folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as home, Installation(Path(home), MEMORYPORTAL_SECRET_KEY=SECRET_KEY) as outer:
        demo = outer.start("demo")
        operator = Installation(Path(home, "demo"), MEMORYPORTAL_SECRET_KEY=SECRET_KEY)
        odile = demo.acting_for("odile", demo.announced["key"])
        doomed = odile.post("/v1/memory", json={"text": DELETED, "derivation": "inferred"}).json()["record"]
        odile.post("/v1/recall", json={"cue": "ferries"}).raise_for_status()
        operator.run("backup", folder / "backup.zip")
        odile.post(f"/v1/memory/{doomed['id']}/delete").raise_for_status()  # Which only the ledger tells the backup.
        operator.run("audit", "seal")
        (folder / "export.json").write_bytes(odile.get("/v1/export").content)
        (folder / "openapi.json").write_text(json.dumps(odile.get("/v1/openapi.json").json(), indent=1) + "\n")
        with operator.cluster.in_use():
            demo.stop()
            dump = ["--no-owner", "--format=custom", "--file", folder / "database.dump"]
            subprocess.run(
                [postgres_programs() / "pg_dump", *dump, make_conninfo(**operator.cluster.address)], check=True
            )
        shutil.copytree(operator.home / "ledger", folder / "ledger")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], check=True)
    (folder / "names.txt").write_text("\n".join(sorted(names_offered())) + "\n")


if __name__ == "__main__":
    keep(Path(__file__).with_name(version("memoryportal")))
