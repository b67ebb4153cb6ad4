"""The product as an operator runs it: real commands, a real server and its own private database."""

import json
import os
import re
import signal
import socket
import ssl
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import httpx
import psycopg

from memoryportal.localdb.cluster import Cluster
from tests.commands import run_command, start_command

PROGRAM = [sys.executable, "-m", "memoryportal"]
_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # It trusts nobody, and so has no certificates to load.


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.05)
    return result


def stop_waiting_for_the_disk(cluster):
    """The tests kill processes and never the machine, so nothing that was written is lost."""
    with psycopg.connect(**cluster.address, autocommit=True) as database:
        database.execute("ALTER SYSTEM SET fsync = off")
        database.execute("ALTER SYSTEM SET autovacuum = off")  # Or plans would depend on when it last ran.
        database.execute("SELECT pg_reload_conf()")


class Installation(ExitStack):
    """`preloaded` is far quicker, but hides a missing import. tests/cli/test_logged.py runs each command without it."""

    def __init__(self, home, *, program=None, preloaded=False, **environment):
        super().__init__()
        self.home, self.program, self.preloaded = home, program, preloaded
        self.cluster = Cluster(home.resolve())
        inherited = {name: value for name, value in os.environ.items() if name != "DATABASE_URL"}
        self.environment = {**inherited, "MEMORYPORTAL_HOME": str(home), **environment}

    def attempt(self, *arguments, stdin="", **environment):
        return run_command(list(map(str, arguments)), self.environment | environment, stdin, preloaded=self.preloaded)

    def copy_from(self, template):
        """Spares a test the first start. As root, only cp keeps the database's owner."""
        subprocess.run(["cp", "-pR", template, self.home], check=True)
        return self

    def run(self, *arguments, **environment):
        result = self.attempt(*arguments, "--json", **environment)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def failure(self, *arguments, **environment):
        """The one sentence that a failing command prints."""
        result = self.attempt(*arguments, **environment)
        assert result.returncode != 0
        assert len(result.stderr.splitlines()) == 1, result.stderr
        return result.stderr

    def start(self, command, *arguments):
        server = Server(self, command, arguments)
        self.callback(server.stop)
        return server


class Server:
    def __init__(self, installation, command, arguments):
        self.port = free_port()
        self.log = installation.home.with_name(f"{installation.home.name}.log")
        said = self.log.with_suffix(f".{self.port}.out")
        said.write_text("")
        arguments = [command, "--port", str(self.port), "--json", *arguments]
        self.process = start_command(
            arguments,
            installation.environment,
            [said, self.log],
            program=installation.program,
            preloaded=installation.preloaded,
        )
        eventually(lambda: said.read_text().endswith("\n") or not self.process.is_alive(), seconds=300)
        assert said.read_text(), self.log.read_text()
        self.announced = json.loads(said.read_text())
        self.url = f"http://127.0.0.1:{self.port}"

    def client(self, secret=None):
        headers = {"Authorization": f"Bearer {secret}"} if secret else {}
        return httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=30, verify=_NO_TLS)

    def browser(self, sign_in_link):
        browser = self.client()
        token = re.search(r'csrfmiddlewaretoken" value="(\w+)', browser.get(sign_in_link).text)[1]
        assert browser.post(sign_in_link, data={"csrfmiddlewaretoken": token}).status_code == 302
        return browser

    def acting_for(self, subject, key):
        person = self.client(self.client(key).post("/v1/tokens", json={"subject": subject}).json()["token"])
        person.post("/v1/consent", json={"state": "granted"}).raise_for_status()
        return person

    def stop(self, how=signal.SIGTERM):
        if self.process.is_alive():
            os.kill(self.process.pid, how)
        self.process.join(60)
        assert not self.process.is_alive(), "The server did not stop."
        return self.process.exitcode

    def kill_all(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.join()


def files_containing(word, *places):
    return {path for path, content in _files_in(places) if word.lower().encode() in content}


def words_on_disk(words, *places):
    found = {word for _, content in _files_in(places) for word in words if word.lower().encode() in content}
    return [word for word in words if word in found]


def _files_in(places):
    for path in [path for place in places for path in (place, *place.rglob("*")) if path.is_file()]:
        with suppress(FileNotFoundError):
            yield path, path.read_bytes().lower()


class Shop:
    """A running installation with one organisation, its key, and Odile."""

    def __init__(self, installation, *serve_arguments):
        self.installation = installation
        self.server = installation.start("serve", *serve_arguments)
        installation.run("org", "create", "shop")
        self.key = self.run("key", "create", "--name", "bot")["key"]
        self.odile = self.server.acting_for("odile", self.key)

    def run(self, *arguments):
        return self.installation.run(*arguments, "--org", "shop")

    def post(self, path, body=None):
        return self.odile.post(f"/v1{path}", json=body).raise_for_status().json()

    def write(self, text, **fields):
        return self.post("/memory", {"text": text, "derivation": "inferred", **fields})["record"]

    def texts(self):
        return [record["text"] for record in self.odile.get("/v1/memory").json()["records"]]

    def receipt(self, receipt):
        return self.odile.get(f"/v1/receipts/{receipt['receipt_id']}").raise_for_status().json()

    def stages(self, receipt):
        return {stage["store"]: stage["status"] for stage in self.receipt(receipt)["derived"]}

    def restart(self, *serve_arguments):
        self.server = self.installation.start("serve", *serve_arguments)
        self.odile.base_url = self.server.url
