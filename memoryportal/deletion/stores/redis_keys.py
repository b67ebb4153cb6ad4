"""Removes a person's keys from a Redis or Valkey cache. A cached answer can quote a turn, so any deletion does."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext_lazy as _

from memoryportal.core.errors import Invalid
from memoryportal.core.limits import Label, checked
from memoryportal.deletion.models import Stage, Store
from memoryportal.deletion.stores.kind import NeverPurged, NotPurged, Order, RemoteKind

if TYPE_CHECKING:
    import redis  # Slow to import, and many installations have no cache.

ROUNDS = 4  # The application may refill the cache while it is being emptied.
_GLOB_SIGN = re.compile(r"[\\*?\[\]]")


class RedisKeys(RemoteKind):
    name, flags = "redis", ("redis", "pattern")
    when_purged = _("Saved answers that could hold it are gone. We checked and found none.")
    is_tried_at_once = True  # Until it is emptied, the assistant may still answer from it.

    def declare(self, flags: dict[str, Any]) -> dict[str, Any]:
        import redis

        try:
            redis.ConnectionPool.from_url(flags["redis"])
        except ValueError:
            raise Invalid("--redis must be an address such as redis://host:6379/0.") from None
        pattern = checked(Label, flags["pattern"], name="pattern")
        if "{subject}" not in pattern or pattern[0] in "*?[{":
            # With no fixed beginning, deleting one shared record would empty the whole cache.
            raise Invalid("--pattern must begin with fixed text and hold {subject}, as in 'answers:{subject}:*'.")
        with (
            suppress(NotPurged),
            _connected(flags["redis"], 3) as cache,
        ):  # One that is down is looked at when it is up.
            if _is_a_cluster(cache):
                raise Invalid("--redis is a node of a cluster, whose other nodes would keep their keys; use a webhook.")
        return {"address": flags["redis"], "options": {"pattern": pattern}}

    def purge(self, store: Store, order: Order, stage: Stage, *, seconds: float) -> int:
        whom = "*" if order.for_everyone or order.subject is None else _GLOB_SIGN.sub(r"\\\g<0>", order.subject)
        pattern, deadline, removed = store.options["pattern"].replace("{subject}", whom), time.monotonic() + seconds, 0
        with _connected(store.address, min(seconds, 10)) as cache:
            if _is_a_cluster(cache):
                raise NeverPurged("it is a cluster, whose other nodes would keep their keys; use a webhook")
            for _round in range(ROUNDS):
                found = _sweep(cache, pattern, deadline)
                if not found:
                    return removed
                removed += found
        raise NotPurged("matching keys keep appearing")

    def check(self, store: Store) -> None:
        with _connected(store.address, 3) as cache:
            cache.ping()


@contextmanager
def _connected(address: str, seconds: float) -> Iterator["redis.Redis"]:
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    timeouts = {"socket_timeout": seconds, "socket_connect_timeout": seconds}
    try:
        with redis.Redis.from_url(address, retry=Retry(NoBackoff(), 0), protocol=2, **timeouts) as cache:
            yield cache
    except redis.RedisError as error:
        raise NotPurged(f"Redis failed with {type(error).__name__}") from None


def _is_a_cluster(cache: "redis.Redis") -> bool:
    """HELLO needs no permission, where INFO does. A server too old to know it is asked by INFO."""
    import redis

    try:
        about: list[object] = cache.execute_command("HELLO", 2)  # type: ignore[no-untyped-call]
        return b"cluster" in about or "cluster" in about
    except redis.ResponseError:
        return bool(cache.info("cluster").get("cluster_enabled"))


def _sweep(cache: "redis.Redis", pattern: str, deadline: float) -> int:
    cursor, found = 0, 0
    while time.monotonic() < deadline:
        cursor, keys = cache.scan(cursor, match=pattern, count=1_000)
        if keys:
            cache.unlink(*keys)
            found += len(keys)
        if cursor == 0:
            return found
    raise NotPurged("the scan took too long")
