"""Every command, with the rows that it leaves in the access log. One that is missing from the table fails the test."""

import shlex

import psycopg
import typer.main

from memoryportal.cli.main import app

ORG = "--org shop"
COMMANDS = {
    "org create": ("shop", "setting"),
    "org set": ("shop refuse=secret", "setting"),
    "org sso": (f"{ORG} --issuer https://login.example --client-id portal", "setting"),
    "org model": (f"{ORG} --url https://token@model.example/v1 --model small", "setting"),
    "key create": (f"{ORG} --name bot", "credential"),
    "key list": (ORG, ""),
    "key revoke": (f"{ORG} --name bot", "credential"),
    "store add": (f"{ORG} backups --retention-days 30", "store"),
    "store list": (ORG, ""),
    "store retry": (f"{ORG} backups", "retry"),
    "store remove": (f"{ORG} backups", "store"),
    "person add": (f"{ORG} odile --role auditor --name Quillon", "person role"),
    "person list": (ORG, "people"),
    "person token": (f"{ORG} odile", "credential"),
    "person link": (f"{ORG} odile", "credential"),
    "person unbind": (f"{ORG} odile", ""),  # She is not bound; the tests of signing in have the other case.
    "import": (f"{ORG} {{folder}}/data.jsonl", "consent import"),
    "person export": (f"{ORG} odile --ticket T-1", "access_request export"),
    "prune-legacy": (f"{ORG} --unused-days 0", "delete"),
    "undo-import": (f"{ORG} {{import_id}}", "delete"),
    "person hold": (f"{ORG} odile --reason Quillon", "hold"),
    "person release": (f"{ORG} odile", "hold_released"),
    "person erase": (f"{ORG} odile --shared delete --reason Quillon --ticket T-2 --yes", "departure delete_all"),
    "receipt list": (f"{ORG} --person odile", "receipts"),
    "receipt sign": (f"{ORG} {{receipt_id}}", "receipt_signed"),
    "receipt key": ("", ""),
    "backup": ("{folder}/backup", "backup"),
    "restore": ("{folder}/backup --yes", "restore"),
    "scrub": ("", "maintenance"),
    "manage": ("showmigrations audit", "maintenance"),
    "migrate": ("", ""),
    "audit seal": ("", ""),
    "audit verify": ("", ""),
}
# These serve or call the routes, which have a table of their own, or touch no installation.
ELSEWHERE = {"demo", "serve", "worker", "mcp", "receipt verify"}


def test_the_table_holds_every_command():
    commands = typer.main.get_command(app).commands
    names = {
        f"{name} {inner}".strip()
        for name, each in commands.items()
        for inner in getattr(each, "commands", None) or [""]
    }

    assert {name for name in names if not name.startswith("memory ")} == COMMANDS.keys() | ELSEWHERE


def test_every_command_leaves_its_rows(installation, tmp_path):
    (tmp_path / "data.jsonl").write_text(
        '{"person": "odile", "text": "Quillon."}\n{"person": "odile", "text": "Kept.", "derivation": "stated"}'
    )
    installation.preloaded = False  # So that a command which lacks an import fails.
    known, last, found = {"folder": tmp_path}, 0, {}
    with installation.cluster.in_use():
        for command, (arguments, _) in COMMANDS.items():
            words = [*command.split(), *shlex.split(arguments.format_map(known))]
            if command in ("manage", "org sso"):
                assert installation.attempt(*words, stdin="a secret").returncode == 0
            else:
                known |= installation.run(*words, USER="imke", SUDO_USER="")
            with psycopg.connect(**installation.cluster.address) as database:  # A restore ends other sessions.
                rows = database.execute(
                    "SELECT action, at, e::text FROM audit_accessentry e WHERE extract(epoch FROM at) > %s ORDER BY id",
                    [last],
                ).fetchall()
            found[command], last = " ".join(row[0] for row in rows), rows[-1][1].timestamp() + 1e-4 if rows else last
            assert not any(word in row[2] for row in rows for word in ("Quillon", "a secret", "token@")), command
            assert command in ("manage", "org sso") or all("imke" in row[2] for row in rows)

    assert found == {command: actions for command, (_, actions) in COMMANDS.items()}
