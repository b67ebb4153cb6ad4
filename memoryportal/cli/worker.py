import asyncio
import logging
import signal
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Annotated

import typer
from django.conf import settings
from django.db import connection
from django.utils.module_loading import autodiscover_modules

from memoryportal.cli.database import ready
from memoryportal.cli.processes import stop_with_parent
from memoryportal.cli.serving import Semantic, switch_semantic_on
from memoryportal.core.errors import Unavailable

logger = logging.getLogger(__name__)

# Calls to other stores and to models have slots of their own, so that they cannot hold up expiry or the scrub.
SLOTS = {"default": 3, "stores": 6, "imports": 1, "learning": 4}


def worker(child: Annotated[bool, typer.Option("--child", hidden=True)] = False, semantic: Semantic = False) -> None:
    """Run the job worker alone: other stores, the ledger, expiry and the nightly scrub."""
    switch_semantic_on(semantic)
    if child:
        stop_with_parent()
    with ready(migrate=False if child else None), suppress(asyncio.CancelledError):
        connection.close()
        autodiscover_modules("tasks")
        asyncio.run(_work_until_stopped())


async def _work_until_stopped() -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(sum(SLOTS.values()) + 2))
    stopping = asyncio.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop_signal, stopping.set)
    stopped = asyncio.create_task(stopping.wait())
    while not stopping.is_set():
        working = asyncio.create_task(_work())
        await asyncio.wait([working, stopped], return_when=asyncio.FIRST_COMPLETED)
        if stopping.is_set():
            working.cancel()
            await asyncio.wait([working], timeout=8)
            return
        # procrastinate stops when it loses the database.
        logger.warning("The worker lost its database, and is starting again.", exc_info=working.exception())
        await asyncio.wait([stopped], timeout=2)
        if settings.PRIVATE_CLUSTER:
            settings.PRIVATE_CLUSTER.ensure_running()


async def _work() -> None:
    from procrastinate import PsycopgConnector
    from procrastinate.contrib.django import app
    from procrastinate.contrib.django.utils import connector_params

    from memoryportal.ledger.tasks import keep_copying
    from memoryportal.recovery.tasks import HEARTBEAT_SECONDS

    connector = PsycopgConnector(kwargs=connector_params(), min_size=1, max_size=3, timeout=5)
    with app.replace_connector(connector) as connected:
        async with connected.open_async(), asyncio.TaskGroup() as workers:
            workers.create_task(keep_copying())
            for queue, slots in SLOTS.items():
                running = connected.run_worker_async(
                    queues=[queue],
                    concurrency=slots,
                    listen_notify=False,  # LISTEN does not pass PgBouncer.
                    fetch_job_polling_interval=0.5,
                    update_heartbeat_interval=HEARTBEAT_SECONDS,
                    shutdown_graceful_timeout=3,
                    delete_jobs="always",
                    install_signal_handlers=False,
                )
                workers.create_task(_never_ending(running))


async def _never_ending(running: Awaitable[None]) -> None:
    await running
    raise Unavailable("A queue's worker stopped.")  # So that the others stop too, and all start again.
