"""Requests a minute for each person, counted in this process alone, so that counting costs no round trip."""

import threading
import time
from collections import Counter

from django.conf import settings

from memoryportal.accounts.principal import Principal
from memoryportal.core.errors import RateLimited


class RateLimiter:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._minute = 0
        self._requests: Counter[int] = Counter()

    def count(self, principal: Principal) -> None:
        # A key mints tokens for a whole organisation, so a limit meant for one person does not fit it.
        if not settings.RATE_LIMIT or principal.actor is None:
            return
        minute, second = divmod(int(time.time()), 60)
        with self._lock:
            if minute != self._minute:
                self._minute, self._requests = minute, Counter()
            self._requests[principal.actor.pk] += 1
            if self._requests[principal.actor.pk] > settings.RATE_LIMIT:
                raise RateLimited(retry_after=60 - second)


rate_limiter = RateLimiter()
