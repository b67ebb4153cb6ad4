"""The portal among the real servers that stand around it: a proxy, the application, and its other stores."""

import getpass
import grp
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

from django.conf import settings
from playwright.sync_api import expect

from memoryportal.localdb.programs import installed
from tests.browser.test_pruning import line, press
from tests.certificates import self_signed
from tests.installation import Shop, eventually, free_port
from tests.other_stores import RecordingWebhook, running_valkey, running_vector_table


def apart_from_the_browser(function, *arguments):
    """Installing a program needs an event loop, and this thread's is the browser's."""
    with ThreadPoolExecutor() as threads:
        return threads.submit(function, *arguments).result()


@contextmanager
def the_manuals_nginx(folder, *, port, upstream):
    certificate, key = self_signed(folder)
    server = re.search(r"```nginx\n(.*?)```", (settings.ASSETS / "docs/deploy.md").read_text(), re.DOTALL)[1]
    ours = {"443": f"127.0.0.1:{port}", "/etc/ssl/memory.pem": certificate, "/etc/ssl/memory.key": key}
    for theirs, value in {**ours, "http://127.0.0.1:8000": upstream}.items():
        server = server.replace(theirs, str(value), 1)
    temporary = "access_log off;" + "".join(
        f"{use}_temp_path {folder};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    user = f"user {getpass.getuser()} {grp.getgrgid(os.getgid()).gr_name};"
    main = f"{user} daemon off; master_process off; pid {folder}/pid; events {{}} http {{ {temporary} {server} }}"
    (folder / "nginx.conf").write_text(main)
    program = next(apart_from_the_browser(installed, "nginx", ["nginx"]).parent.glob("sbin/nginx"))
    with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as proxy:
        try:
            eventually((folder / "pid").exists)
            yield
        finally:
            proxy.kill()


def test_a_person_reads_and_deletes_through_https(chromium, installation, tmp_path):
    apart_from_the_browser(installed, "valkey", ["valkey-server"])
    port = free_port()
    installation.environment |= {
        "MEMORYPORTAL_URL": f"https://localhost:{port}",
        "MEMORYPORTAL_TRUSTED_PROXIES": "127.0.0.1",
    }
    shop = Shop(installation)
    with (
        the_manuals_nginx(tmp_path, port=port, upstream=shop.server.url),
        RecordingWebhook() as application,
        running_valkey(tmp_path) as cache,
        running_vector_table(tmp_path / "vectors") as vectors,
        chromium.new_context(ignore_https_errors=True) as browser,
    ):
        turn = {"conversation_id": "c-1", "turn": 4}
        application.status, application.answer = 200, {"turns": [{**turn, "role": "user", "text": "I keep a heron."}]}
        chat = "https://chat.example/c/{conversation_id}#{turn}"
        installation.run("org", "set", "shop", f"evidence_url={application.url}", f"conversation_url={chat}")
        vectors.reset()
        shop.run("store", "add", "cache", "--redis", cache.url, "--pattern", "answers:{subject}:*")
        shop.run("store", "add", "vectors", "--postgres", vectors.url, "--table", "Embeddings", "--column", "memory_id")
        record = shop.write("Keeps a heron.", derivation="stated", evidence=[turn])
        cache.set("answers:odile:1", "A heron."), vectors.add(record["id"], "A heron.")
        page = browser.new_page()

        page.goto(shop.post("/portal-links")["url"])
        press(page, "Sign in")
        heron = line(page, "Keeps a heron.")
        expect(heron).to_contain_text("I keep a heron.")
        expect(heron.locator('a[href="https://chat.example/c/c-1#4"]')).to_have_count(1)
        ours = [cookie for cookie in browser.cookies() if cookie["httpOnly"]]
        assert len(ours) >= 2 and all(cookie["secure"] for cookie in ours) and urlsplit(page.url).scheme == "https"
        page.goto(f"https://localhost:{port}/memories/{record['id']}/delete")
        page.locator("main .btn--danger").first.click()

        eventually(lambda: not cache.keys() and not vectors.bodies())
        metrics = shop.server.client(shop.run("key", "create", "--name", "m", "--kind", "metrics")["key"])
        installation.run("backup", tmp_path / "backup")
        figures = metrics.get("/metrics").text
        assert "memoryportal_worker_up 1" in figures and "last_backup_timestamp_seconds 1" in figures
