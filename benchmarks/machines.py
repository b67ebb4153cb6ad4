"""The layout of docs/deploy.md on one machine: a primary, a synchronous standby, PgBouncer, and two hosts."""

import json
import os
import pwd
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import psycopg

from benchmarks.site import PROGRAM, free_port, running, wait_for_port
from memoryportal.core.errors import Unavailable
from memoryportal.host.home import is_root
from memoryportal.localdb.programs import postgres_programs

_BOUNCER = """
[databases]
memoryportal = host=127.0.0.1 port={server} dbname=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = {folder}/users
pool_mode = transaction
max_client_conn = 200
default_pool_size = 30
query_wait_timeout = 2
server_connect_timeout = 2
server_login_retry = 1
"""


class Machines(ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder, self.processes = folder, dict[str, "subprocess.Popen[bytes]"]()
        self.ports = {name: free_port() for name in ("primary", "standby", "bouncer", "web-a", "web-b")}
        self._account: dict[str, Any] = {"cwd": folder}
        if is_root():  # Neither PostgreSQL nor PgBouncer runs as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self._account |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def start(self) -> None:
        bouncer = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
        if bouncer is None:
            raise Unavailable("The drill needs PgBouncer; install it, as with `apt install pgbouncer`.")
        self._postgres("initdb", "-D", "primary", "-U", "drill", "--auth=trust", "-E", "UTF8", "--locale=C.UTF-8")
        self._start_postgres("primary", "--synchronous_standby_names=*")
        self._postgres("pg_basebackup", "-D", "standby", "-R", "--checkpoint=fast", "-d", self.address("primary"))
        self._start_postgres("standby")
        (self.folder / "users").write_text('"drill" ""\n')
        self._point_bouncer_at("primary")
        self._start("bouncer", [bouncer, "bouncer.ini"], **self._account)
        wait_for_port(self.ports["bouncer"])
        self.command("migrate")
        for host in "ab":
            serve = ["serve", "--no-worker", "--no-migrate", "--port", str(self.ports[f"web-{host}"])]
            self._start(f"web-{host}", [*PROGRAM, *serve], env=self._environment(host))
            self._start(f"worker-{host}", [*PROGRAM, "worker"], env=self._environment(host))
        for host in "ab":
            wait_for_port(self.ports[f"web-{host}"])

    def address(self, server: str) -> str:
        name = "memoryportal" if server == "bouncer" else "postgres"
        return f"postgres://drill@127.0.0.1:{self.ports[server]}/{name}"

    def command(self, *arguments: str) -> Any:
        """As from a third host."""
        return json.loads(subprocess.check_output([*PROGRAM, *arguments, "--json"], env=self._environment("c")))

    def kill(self, name: str) -> None:
        """With all its processes at once, as when a machine loses power."""
        leader = self.processes[name].pid
        listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid="], text=True)
        children = [int(pid) for pid, parent in map(str.split, listing.splitlines()) if int(parent) == leader]
        subprocess.run(["kill", "-KILL", "--", f"-{leader}", *map(str, children)], stderr=subprocess.DEVNULL)

    def promote_standby(self) -> None:
        with psycopg.connect(self.address("standby"), autocommit=True) as standby:
            standby.execute("SELECT pg_promote()")
        self._point_bouncer_at("standby")
        self.processes["bouncer"].send_signal(signal.SIGHUP)

    def deadlocks(self) -> int:
        return sum(
            (self.folder / f"{name}.log").read_text().count("deadlock detected") for name in ("primary", "standby")
        )

    def _environment(self, host: str) -> dict[str, str]:
        return {
            **os.environ,
            "DATABASE_URL": self.address("bouncer"),
            "MEMORYPORTAL_HOME": str(self.folder / f"host-{host}"),
            "MEMORYPORTAL_LEDGER": str(self.folder / "ledger"),
            "MEMORYPORTAL_SECRET_KEY": "the drill's own key, which protects nothing",
        }

    def _postgres(self, program: str, *arguments: str) -> None:
        subprocess.run([postgres_programs() / program, *arguments], check=True, capture_output=True, **self._account)

    def _start_postgres(self, name: str, *flags: str) -> None:
        listening = [f"--port={self.ports[name]}", "--listen_addresses=127.0.0.1", "--unix_socket_directories="]
        self._start(name, [str(postgres_programs() / "postgres"), "-D", name, *listening, *flags], **self._account)
        wait_for_port(self.ports[name])
        while subprocess.run([postgres_programs() / "pg_isready", "-q", "-d", self.address(name)]).returncode:
            time.sleep(0.1)

    def _point_bouncer_at(self, name: str) -> None:
        text = _BOUNCER.format(server=self.ports[name], port=self.ports["bouncer"], folder=self.folder)
        (self.folder / "bouncer.ini").write_text(text)

    def _start(self, name: str, command: list[str], **options: Any) -> None:
        log = self.enter_context((self.folder / f"{name}.log").open("w"))
        self.processes[name] = self.enter_context(running(command, stderr=log, **options))
