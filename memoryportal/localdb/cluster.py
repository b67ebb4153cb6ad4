"""Starts the private PostgreSQL for its first user and stops it after its last.

Three lock files tell the state, because a process id can be reused or linger as a zombie:
`control` is held while starting or stopping, `users` is shared by every command that needs the database,
and `server` is inherited by PostgreSQL itself, so it is held exactly while any of its processes lives.
"""

import fcntl
import hashlib
import os
import pwd
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo

from memoryportal.core.errors import Invalid, Unavailable
from memoryportal.host.home import is_root
from memoryportal.localdb.locks import is_held, locked
from memoryportal.localdb.programs import postgres_programs

ROLE = DATABASE = "memoryportal"
PORT = 5432
START_SECONDS = 120
LONGEST_SOCKET_FOLDER = 85  # A socket's whole path ends at 103 bytes on macOS and 107 on Linux.
SERVER_SETTINGS = {
    "listen_addresses": "",
    "port": PORT,
    "timezone": "UTC",
    "jit": "off",
    # These keep text out of the server's log, where a failed constraint would print its whole row.
    "log_error_verbosity": "terse",
    "log_min_error_statement": "panic",
    "log_checkpoints": "off",
    # A recycled log segment would keep deleted text until it is overwritten.
    "wal_recycle": "off",
}


class Cluster:
    def __init__(self, home: Path) -> None:
        self.folder = home / "postgres"
        self.data = self.folder / "data"
        self.log = self.folder / "server.log"
        self.socket_folder = self.data
        # To a client, a comma separates hosts.
        if len(bytes(self.data)) > LONGEST_SOCKET_FOLDER or "," in str(self.data):
            self.socket_folder = Path("/tmp", f"memoryportal-{hashlib.sha256(bytes(home)).hexdigest()[:16]}")

    @property
    def address(self) -> dict[str, Any]:
        return {"host": str(self.socket_folder), "port": PORT, "user": ROLE, "dbname": DATABASE}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.folder / "users.lock").open("ab") as users:
            with locked(self.folder / "control.lock"):
                fcntl.flock(users, fcntl.LOCK_SH)
            try:
                self.ensure_running()
                yield
            finally:
                with locked(self.folder / "control.lock"):
                    fcntl.flock(users, fcntl.LOCK_UN)
                    if not is_held(self.folder / "users.lock"):
                        self._stop()

    def is_running(self) -> bool:
        return is_held(self.folder / "server.lock")

    def ensure_running(self) -> None:
        with locked(self.folder / "control.lock"):
            started = None
            deadline = time.monotonic() + START_SECONDS
            while not self._answers():
                if time.monotonic() > deadline or (started and started.poll() is not None):
                    raise Unavailable(f"The private database did not start; {self.log} says why.")
                if not started and not self.is_running():
                    started = self._start()
                time.sleep(0.02)

    def _answers(self) -> bool:
        try:
            server = psycopg.connect(make_conninfo(**self.address), dbname="postgres", autocommit=True)
        except psycopg.OperationalError:
            return False
        with server:
            if not server.execute("SELECT 1 FROM pg_database WHERE datname = %s", [DATABASE]).fetchone():
                server.execute(f"CREATE DATABASE {DATABASE}")
        return True

    def _start(self) -> subprocess.Popen[bytes]:
        if not self.data.exists():
            self._create()
        sockets = "."
        if self.socket_folder != self.data:
            sockets = str(self._private_folder(self.socket_folder))
        for stale in (self.data / "postmaster.pid", self.socket_folder / f".s.PGSQL.{PORT}.lock"):
            stale.unlink(missing_ok=True)
        settings = {**SERVER_SETTINGS, "unix_socket_directories": sockets, "shared_buffers": f"{_cache_megabytes()}MB"}
        with locked(self.folder / "server.lock") as alive:
            flags = [f"--{name}={value}" for name, value in settings.items()]
            return self._spawn("postgres", self.data, flags, pass_fds=[alive.fileno()])

    def _create(self) -> None:
        # Built under another name, so that an interrupted first start leaves no half-made cluster.
        draft = self.folder / "data.new"
        shutil.rmtree(draft, ignore_errors=True)
        self._private_folder(draft)
        flags = [f"--username={ROLE}", "--auth=trust", "--encoding=UTF8", "--locale=C", "--lc-ctype=C.UTF-8"]
        if self._major_version() >= 17:
            flags += ["--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
        if self._spawn("initdb", draft, flags).wait():
            raise Unavailable(f"The private database could not be created; {self.log} says why.")
        draft.rename(self.data)

    def _stop(self) -> None:
        if not self.is_running():
            return
        with suppress(FileNotFoundError, ProcessLookupError):
            os.kill(int((self.data / "postmaster.pid").read_text().split()[0]), signal.SIGINT)
        deadline = time.monotonic() + START_SECONDS
        while self.is_running() and time.monotonic() < deadline:
            time.sleep(0.01)

    def _spawn(self, program: str, data: Path, flags: list[str], **options: Any) -> subprocess.Popen[bytes]:
        data_path = str(data)
        if is_root():
            # PostgreSQL refuses to run as root. Its account is handed the folder as its working directory, and
            # names it through /proc, so that the folders above can stay closed to that account.
            options |= {"user": data.stat().st_uid, "group": data.stat().st_gid, "extra_groups": []}
            data_path = "/proc/self/cwd" if Path("/proc/self/cwd").exists() else data_path
        path = postgres_programs() / program
        with self.log.open("ab") as log:
            try:
                return subprocess.Popen(
                    [path, "-D", data_path, *flags],
                    cwd=data,
                    env={"PATH": os.defpath, "LC_ALL": "C"},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,  # Ctrl-C must not reach it while another command still needs it.
                    **options,
                )
            except PermissionError:
                raise Unavailable(
                    f"The database's account may not run {path}; set MEMORYPORTAL_CACHE to a folder open to everyone."
                ) from None

    def _private_folder(self, folder: Path) -> Path:
        nobody = pwd.getpwnam("nobody") if is_root() else None
        with suppress(FileExistsError):
            folder.mkdir(mode=0o700)
            if nobody:
                os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        found = folder.lstat()
        if found.st_uid != (nobody.pw_uid if nobody else os.geteuid()) or found.st_mode & 0o077:
            raise Unavailable(f"{folder} is not private to the database; remove it and try again.")
        return folder

    @staticmethod
    def _major_version() -> int:
        banner = subprocess.check_output([postgres_programs() / "initdb", "--version"], text=True)
        return int(banner.split()[2].partition(".")[0])


def _cache_megabytes() -> int:
    """It is taken only as it is used. In a container, the machine's memory may be more than the container may have."""
    an_eighth = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 8 // 2**20
    given = os.environ.get("MEMORYPORTAL_DATABASE_MB", "").strip() or str(max(an_eighth, 128))
    if not (given.isascii() and given.isdecimal() and len(given) < 8 and int(given) >= 16):
        raise Invalid("MEMORYPORTAL_DATABASE_MB must be a whole number of megabytes, at least 16, such as 512.")
    return int(given)
