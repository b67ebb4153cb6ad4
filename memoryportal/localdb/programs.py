"""Gets server programs from conda-forge, once, into the cache."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

from memoryportal.core.errors import Unavailable
from memoryportal.host.home import cache_folder
from memoryportal.localdb.locks import locked

POSTGRES_PACKAGES = ["postgresql=18", "pgvector"]


def postgres_programs() -> Path:
    if given := os.environ.get("MEMORYPORTAL_PG_BIN"):
        if not Path(given, "initdb").exists():
            raise Unavailable(f"MEMORYPORTAL_PG_BIN is {given}, which has no initdb; name PostgreSQL's bin folder.")
        return Path(given).resolve()
    return installed("postgresql-18", POSTGRES_PACKAGES)


def installed(name: str, packages: list[str]) -> Path:
    """The folder of programs that `packages` provide."""
    prefix = cache_folder() / name
    finished = prefix / ".finished"
    if not finished.exists():
        # Under a strict umask, the account that runs the database could not read its own programs.
        umask = os.umask(0o022)
        try:
            prefix.parent.mkdir(parents=True, exist_ok=True)
            with locked(prefix.parent / "install.lock"):
                if not finished.exists():
                    print(f"Installing {name} (first run only)…", file=sys.stderr)
                    shutil.rmtree(prefix, ignore_errors=True)
                    asyncio.run(_install(packages, prefix))
                    finished.touch()
        finally:
            os.umask(umask)
    return prefix / "bin"


async def _install(packages: list[str], prefix: Path) -> None:
    import rattler  # Large, and needed on the first run only.

    downloads = prefix.parent / "downloads"
    try:
        records = await rattler.solve(
            ["conda-forge"],
            packages,
            gateway=rattler.Gateway(cache_dir=downloads),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, target_prefix=prefix, cache_dir=downloads, show_progress=False)
    except Exception as error:  # rattler's errors share no base class.
        cause = " ".join(str(error).split())
        raise Unavailable(
            f"{prefix.name} could not be installed from conda-forge ({cause}); "
            "check the network, or set DATABASE_URL or MEMORYPORTAL_PG_BIN."
        ) from error
