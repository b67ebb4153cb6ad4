"""Removes a person's keys from a Redis or Valkey cache."""

import re
import time

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from memoryportal.deletion.models import Store
from memoryportal.deletion.purgers.order import NotPurged, Order

ROUNDS = 4  # The application may refill the cache while it is being emptied.
_GLOB_SIGN = re.compile(r"[\\*?\[\]]")


def purge(store: Store, order: Order, *, seconds: float) -> int:
    """Returns the number of keys removed, and only after a whole scan has found none."""
    whom = "*" if order.for_everyone or order.subject is None else _GLOB_SIGN.sub(r"\\\g<0>", order.subject)
    pattern, deadline, removed = store.options["pattern"].replace("{subject}", whom), time.monotonic() + seconds, 0
    try:
        with _connect(store, min(seconds, 10)) as cache:
            for _ in range(ROUNDS):
                found = _sweep(cache, pattern, deadline)
                if not found:
                    return removed
                removed += found
    except redis.RedisError as error:
        raise NotPurged(f"Redis failed with {type(error).__name__}") from None
    raise NotPurged("matching keys keep appearing")


def check(store: Store) -> None:
    try:
        with _connect(store, 3) as cache:
            cache.ping()
    except redis.RedisError as error:
        raise NotPurged(f"Redis failed with {type(error).__name__}") from None


def _connect(store: Store, seconds: float) -> redis.Redis:
    timeouts = {"socket_timeout": seconds, "socket_connect_timeout": seconds}
    return redis.Redis.from_url(store.address, retry=Retry(NoBackoff(), 0), protocol=2, **timeouts)


def _sweep(cache: redis.Redis, pattern: str, deadline: float) -> int:
    cursor, found = 0, 0
    while time.monotonic() < deadline:
        cursor, keys = cache.scan(cursor, match=pattern, count=1_000)
        if keys:
            cache.unlink(*keys)
            found += len(keys)
        if cursor == 0:
            return found
    raise NotPurged("the scan took too long")
