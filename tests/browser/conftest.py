"""A real Chromium against a real `demo`."""

import os
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
from playwright.sync_api import sync_playwright

from tests.browser.system_chromium import install_debians, system_chromium
from tests.installation import Installation, eventually

PHONE = {"width": 360, "height": 740}


def chromium_program(playwright):
    """The system's if there is one. Else root on Debian installs its package, and anyone else gets Playwright's."""
    install_debians()
    if not system_chromium() and not Path(playwright.chromium.executable_path).exists():
        with_libraries = ["--with-deps"] if os.geteuid() == 0 else []
        subprocess.run([sys.executable, "-m", "playwright", "install", *with_libraries, "chromium"], check=True)
    return system_chromium() or playwright.chromium.executable_path


# For one package only: while Playwright's event loop runs, Django refuses queries from this thread.
@pytest.fixture(scope="package")
def chromium():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        flags.append("--js-flags=--no-turbofan --no-maglev")  # No page lives long enough to gain by being optimised.
        browser = playwright.chromium.launch(executable_path=chromium_program(playwright), args=flags)
        yield browser
        browser.close()


@pytest.fixture(scope="package")
def running_demo(tmp_path_factory, migrated_home):
    """The server, a connection to its database, and the rows that it started with."""
    folder = tmp_path_factory.mktemp("browser")
    inner = Installation(folder / "demo").copy_from(migrated_home)
    with Installation(folder) as installation:
        server = installation.start("demo")
        with psycopg.connect(**inner.cluster.address, autocommit=True) as database:
            database.execute("UPDATE accounts_credential SET expires_at = expires_at + interval '1 hour'")
            tables = "SELECT relname FROM pg_stat_user_tables WHERE relname NOT LIKE 'procrastinate%'"
            rows = {}
            for (table,) in database.execute(tables).fetchall():
                with database.cursor().copy(f"COPY {table} TO STDOUT") as copy:
                    rows[table] = b"".join(copy)
            yield server, database, rows


@pytest.fixture
def demo(running_demo):
    """As it started, with its links unused. Putting the rows back is far quicker than starting another."""
    server, database, rows = running_demo
    database.execute("DELETE FROM procrastinate_jobs WHERE status = 'todo'")
    eventually(lambda: not database.execute("SELECT FROM procrastinate_jobs WHERE status = 'doing'").fetchall())
    with database.transaction():
        database.execute("SET LOCAL session_replication_role = replica")  # No trigger or foreign key objects.
        for table, content in rows.items():
            database.execute(f"DELETE FROM {table}")
            with database.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                copy.write(content)
        ledger = Path(server.announced["home"], "ledger")
        for file in (*ledger.glob("witnesses/*"), *ledger.glob("*.ledger")):
            file.unlink()
    return server


@pytest.fixture
def open_as(chromium, demo):
    """Signs in by one of the demo's links. Afterwards the console must be clean, and no other host was asked."""
    contexts, complaints = [], []

    def open_as(part, *, expected_errors=(), **options):
        contexts.append(
            chromium.new_context(base_url=demo.url, **{"viewport": {"width": 1280, "height": 900}, **options})
        )
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)

        def note(message):
            if message.type == "error" and not any(expected in message.text for expected in expected_errors):
                complaints.append(message.text)

        page.on("console", note)
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: request.url.startswith(demo.url) or complaints.append(request.url))
        page.goto(demo.announced["links"][part])
        page.get_by_role("main").get_by_role("button").click()
        page.wait_for_url(f"{demo.url}/")
        return page

    yield open_as
    for context in contexts:
        context.close()
    assert complaints == []
