"""The web server alone, as `serve` starts it. It imports little, since its workers load the product themselves."""

import gc
import multiprocessing
import os
import sys
from contextlib import nullcontext

from granian import Granian
from granian.constants import HTTPModes, Interfaces

from memoryportal.cli.processes import stop_with_parent

gc.set_threshold(50_000)  # As for a command. Each worker imports this module before it loads the product.


def serve_web(address: str, port: int, workers: int) -> None:
    from memoryportal import settings

    multiprocessing.set_start_method("spawn")  # A fork would inherit this process's hold on the database.
    if not os.access(".", os.X_OK):  # As after `sudo -u` in root's home. A spawned worker must enter this folder.
        os.chdir("/")
    stop_with_parent()
    with settings.PRIVATE_CLUSTER.in_use() if settings.PRIVATE_CLUSTER else nullcontext():
        Granian(
            "memoryportal.wsgi:application",
            address=address,
            port=port,
            interface=Interfaces.WSGI,
            http=HTTPModes.http1,
            websockets=False,
            workers=workers,
            blocking_threads=settings.WEB_THREADS,
            respawn_failed_workers=True,
            workers_kill_timeout=5,
            log_enabled=False,
        ).serve()


if __name__ == "__main__":
    serve_web(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
