"""Keeps one slow store from taking all of a worker's slots."""

import threading
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

CALLS_AT_ONCE = 2


class _Share:
    def __init__(self) -> None:
        self.free = threading.Semaphore(CALLS_AT_ONCE)
        self.is_stalled = False


_shares: defaultdict[Hashable, _Share] = defaultdict(_Share)


@contextmanager
def turn_at(store: Hashable) -> Iterator[bool]:
    """Whether the store may be called now. It waits for a quick one, and not for one that has kept a job waiting."""
    share = _shares[store]
    granted = share.free.acquire(timeout=0 if share.is_stalled else 1)
    share.is_stalled = not granted
    try:
        yield granted
    finally:
        if granted:
            share.free.release()
