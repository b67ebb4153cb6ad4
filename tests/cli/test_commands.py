import os
import pty
import subprocess

import pytest
from django.core.management import call_command

from tests.installation import PROGRAM, Installation


@pytest.fixture(scope="module")
def shop(tmp_path_factory, migrated_home):
    home = tmp_path_factory.mktemp("shop") / "home"
    with Installation(home, preloaded=True).copy_from(migrated_home) as installation:
        installation.enter_context(installation.cluster.in_use())
        installation.run("org", "create", "shop")
        yield installation


def test_an_operator_sets_up_an_organisation(shop):
    org = ("--org", "shop")

    assert shop.run("org", "set", "shop", "sharing=off", "provenance_since=2026-03")["provenance_since"] == "2026-03-01"
    assert shop.run("key", "create", *org, "--name", "bot")["key"].startswith("mp_app_")
    shop.run("key", "revoke", *org, "--name", "bot")
    assert [bool(key["revoked_at"]) for key in shop.run("key", "list", *org)["keys"]] == [True]
    assert shop.run("person", "add", *org, "ansel", "--role", "admin")["person"].startswith("usr_")
    assert shop.run("person", "link", *org, "ansel", MEMORYPORTAL_URL="https://m.example/")["url"].startswith(
        "https://m.example/sign-in/"
    )
    shop.run("store", "add", *org, "backups", "--retention-days", 90)
    assert [store["name"] for store in shop.run("store", "list", *org)["stores"]] == ["backups"]
    assert shop.run("migrate", "--check") == {"applied": []}
    assert "[X] 0001_initial" in shop.attempt("manage", "showmigrations", "memories").stdout


@pytest.mark.parametrize(
    ("arguments", "environment", "cause"),
    [
        ("org create shop", {}, "exists"),
        ("org set shop sharing=maybe", {}, "'on' or 'off'"),
        ("org set shop sign_in_url=javascript:alert(1)", {}, "http or https"),
        ("person token --org nowhere x", {}, "org create"),
        ("import missing.csv --org shop", {}, "missing.csv"),
        ("key create --org shop", {}, "--name"),
        ("key list --org shop", {"MEMORYPORTAL_SECRET_KEY": "another"}, "another secret key"),
        ("migrate", {"DATABASE_URL": "postgres://x@%2Fnowhere/x"}, "DATABASE_URL"),
        ("migrate", {"DATABASE_URL": "sqlite:///x"}, "PostgreSQL"),
    ],
)
def test_a_failure_is_one_sentence_that_names_the_cause(shop, arguments, environment, cause):
    assert cause in shop.failure(*arguments.split(), **environment)


def test_import_lists_bad_rows_and_shows_progress_on_a_terminal(shop, tmp_path):
    path = tmp_path / "[my] memories.csv"
    path.write_text("person,text\nodile,Likes tea.\nodile,\n")
    refused = shop.attempt("import", path, "--org", "shop", "--json")
    assert (refused.returncode, '"line": 3' in refused.stdout) == (1, True)

    screen, terminal = pty.openpty()
    command = [*PROGRAM, "import", path, "--org", "shop", "--skip-invalid"]
    result = subprocess.run(command, env=shop.environment | {"TERM": "xterm"}, stdout=subprocess.PIPE, stderr=terminal)

    assert b"Imported 1 memory and 0 conversations for 1 person." in result.stdout
    assert b"Reading [my] memories.csv" in os.read(screen, 65_536)


def test_database_url_takes_the_private_databases_place(shop, tmp_path):
    socket = str(shop.cluster.socket_folder).replace("/", "%2F")
    own = Installation(
        tmp_path / "other",
        DATABASE_URL=f"postgres://memoryportal@{socket}/memoryportal",
        MEMORYPORTAL_SECRET_KEY=(shop.home / "secret_key").read_text(),
    )

    assert own.run("org", "set", "shop")["slug"] == "shop"
    assert not own.cluster.folder.exists()


def test_the_models_have_their_migrations(db):
    call_command("makemigrations", check=True, dry_run=True)
