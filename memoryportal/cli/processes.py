"""Runs the server's processes as one: they start together, and all stop when one stops or the parent goes."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from memoryportal.core.errors import Unavailable

GRACE_SECONDS = 15


class Children:
    def __init__(self) -> None:
        self.asked_to_stop = False
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str, module: str, *arguments: str) -> None:
        # The pipe is never written to. It closes when this process ends, however it ends.
        self._running[name] = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments], stdin=subprocess.PIPE, stdout=sys.stderr
        )

    def still_running(self, *, after: float) -> bool:
        """Waits, and says whether to carry on."""
        time.sleep(after)
        if self.asked_to_stop:
            return False
        for command, child in self._running.items():
            if child.poll() is not None:
                raise Unavailable(f"The {command} process stopped by itself; the lines above say why.")
        if settings.PRIVATE_CLUSTER and not settings.PRIVATE_CLUSTER.is_running():
            settings.PRIVATE_CLUSTER.ensure_running()
        return True

    def stop(self) -> None:
        for child in self._running.values():
            child.terminate()
        for child in self._running.values():
            try:
                child.wait(GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()


@contextmanager
def supervised() -> Iterator[Children]:
    children = Children()
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop_signal, lambda *_: setattr(children, "asked_to_stop", True))
    try:
        yield children
    finally:
        children.stop()


def stop_with_parent() -> None:
    def wait_for_end_of_pipe() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait_for_end_of_pipe, daemon=True).start()
