"""Times contenders turn by turn, so that a busy moment on the machine falls on all of them alike."""

import random
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Mapping

Action = Callable[[], object]
# Given a round's number, it prepares, untimed, and returns what is to be timed.
Contender = Callable[[int], Action]
Timings = dict[str, dict[str, float]]
WARM_UP = 15
RUN = 5  # Calls in a row. One at a time would mostly measure the refilling of the processor's caches.


def interleaved(contenders: Mapping[str, Contender], rounds: int, *, run: int = RUN) -> Timings:
    """Each one's p50 and p95, in milliseconds, and the mean number of records that it returned."""
    samples: dict[str, list[float]] = defaultdict(list)
    returned: dict[str, list[int]] = defaultdict(list)
    order = random.Random(0)
    for first in range(0, WARM_UP + rounds, run):
        for name in order.sample(list(contenders), len(contenders)):
            for action in [contenders[name](number) for number in range(first, first + run)]:
                started = time.perf_counter()
                result = action()
                samples[name].append((time.perf_counter() - started) * 1000)
                if isinstance(rows := result.get("results") if isinstance(result, dict) else result, list):
                    returned[name].append(len(rows))
    cuts = {name: statistics.quantiles(samples[name][WARM_UP:], n=20) for name in contenders}
    timings = {name: {"p50": round(cut[9], 3), "p95": round(cut[18], 3)} for name, cut in cuts.items()}
    for name, counts in returned.items():
        timings[name]["returned"] = round(statistics.mean(counts), 1)
    return timings


def ratio(timings: Timings, name: str, *against: str) -> float:
    return round(timings[name]["p50"] / min(timings[other]["p50"] for other in against), 2)
