"""Finds or installs the system's Chromium. It needs only Python, so `.ci/run` starts it before all else."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path


def system_chromium():
    """The headless shell first: it draws no browser window, and so takes far less time."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def install_debians():
    """Only as root on Debian."""
    if os.geteuid() != 0 or not shutil.which("apt-get") or "ID=debian" not in Path("/etc/os-release").read_text():
        return
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # The tests wait here for `.ci/run`'s installation.
        packages = [] if system_chromium() else ["chromium-headless-shell", "fonts-dejavu-core"]
        if not Path("/usr/share/fonts/truetype/roboto").exists():  # A phone's. Far less fits a screen in DejaVu.
            packages.append("fonts-roboto-unhinted")
        for command in (["update"], ["install", "--yes", "--no-install-recommends", *packages]) if packages else ():
            subprocess.run(["apt-get", *command], check=True, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"})


if __name__ == "__main__":
    install_debians()
