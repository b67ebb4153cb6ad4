"""Copies new entries to the folder. An entry that is not there yet is its own job."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor

from django.db import connection
from procrastinate.contrib.django import app

from memoryportal.ledger.folder import copy_out

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_LOOKS = 0.5
SECONDS_AFTER_A_FAILURE = 5


async def keep_copying() -> None:
    own_thread = ThreadPoolExecutor(1)  # So that no job can hold it up.
    try:
        while True:
            copied = await asyncio.get_running_loop().run_in_executor(own_thread, _try_to_copy)
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS if copied else SECONDS_AFTER_A_FAILURE)
    finally:
        own_thread.shutdown(wait=False)


@app.task(name="copy_ledger")
def copy_ledger() -> None:
    """A database that release 0.1.0 left may still have such jobs."""
    copy_out()


def _try_to_copy() -> bool:
    try:
        copy_out()
    except Exception:
        logger.exception("The ledger could not be copied to its folder.")
        connection.close()
        return False
    return True
