"""The folder that holds all local state, and the few values kept in it."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import platformdirs

DEFAULT_URL = "http://127.0.0.1:8000"


def is_root() -> bool:
    return os.geteuid() == 0


def home_folder() -> Path:
    default = Path("/var/lib/memoryportal") if is_root() else platformdirs.user_data_path("memoryportal")
    return Path(os.environ.get("MEMORYPORTAL_HOME") or default).expanduser().resolve()


def cache_folder() -> Path:
    """Where downloaded programs go. Root's own folders are closed to the account that runs the database."""
    default = Path("/var/cache/memoryportal") if is_root() else platformdirs.user_cache_path("memoryportal")
    return Path(os.environ.get("MEMORYPORTAL_CACHE") or default).expanduser().resolve()


def secret_key() -> str:
    if given := os.environ.get("MEMORYPORTAL_SECRET_KEY"):
        return given
    path = _state_file("secret_key")
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            # A link appears whole and never replaces, so two first commands agree on one key.
            try:
                path.hardlink_to(draft.name)
            except FileExistsError:
                return secret_key()
    return path.read_text().strip()


def public_url() -> str:
    """The address in links: the configured one, else the one that `serve` last used."""
    if given := os.environ.get("MEMORYPORTAL_URL"):
        return given.rstrip("/")
    path = home_folder() / "url"
    return path.read_text() if path.exists() else DEFAULT_URL


def trusted_proxies() -> list[str]:
    return os.environ.get("MEMORYPORTAL_TRUSTED_PROXIES", "").replace(",", " ").split()


def remember_url(url: str) -> None:
    _state_file("url").write_text(url)


@contextmanager
def written_whole(path: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, and that appears complete and durable or not at all."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".partial-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _state_file(name: str) -> Path:
    home_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    return home_folder() / name
