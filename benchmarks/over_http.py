"""Recalls a second over HTTP against a bare Django view, and a web process's memory under load."""

import json
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection
from itertools import cycle
from typing import Any, NamedTuple

from django.conf import settings

from benchmarks.floor import statement_of
from benchmarks.site import PROGRAM, Ours, arguments_of, free_port, running, say, wait_for_port

CLIENTS = 4


class Request(NamedTuple):
    method: str
    path: str
    body: bytes | None
    headers: dict[str, str]


def compare(ours: Ours, subjects: list[str]) -> tuple[dict[str, Any], dict[str, float]]:
    say("Timing recall over HTTP…")
    loads: dict[str, list[Request]] = {"ours": [], "bare": []}
    for number in range(400):
        subject, cue = arguments_of("recall", subjects, number)
        *arguments, _claim = statement_of(ours.recall(subject, cue))[1]  # The requests repeat, so neither has a key.
        bodies = {"ours": {"cue": cue}, "bare": [*arguments, None]}
        for name, body in bodies.items():
            loads[name].append(Request("POST", "/v1/recall", json.dumps(body).encode(), _headers(ours, subject)))
    ports = {name: free_port() for name in loads}
    granian = f"granian --interface wsgi --http 1 --no-ws --no-log --blocking-threads {settings.WEB_THREADS}".split()
    with (
        running([*PROGRAM, "serve", "--no-worker", "--port", str(ports["ours"])]) as server,
        running([sys.executable, "-m", *granian, "--port", str(ports["bare"]), "benchmarks.bare_view:application"]),
    ):
        for port in ports.values():
            wait_for_port(port)
        rounds = [{name: _rate(ports[name], loads[name], seconds=2) for name in loads} for _ in range(11)][1:]
        rates = {name: round(statistics.median(each[name] for each in rounds)) for name in loads}

        say("Watching a web process's memory…")
        export = Request("GET", "/v1/export", None, _headers(Ours("own-10000"), "reader"))
        megabytes = []
        for _ in range(6):
            with ThreadPoolExecutor() as pool:
                exporting = pool.submit(_keep_asking, ports["ours"], 15, [export])
                _rate(ports["ours"], loads["ours"], seconds=15)
                exporting.result()
            megabytes.append(_largest_in_session(server.pid))
    ratios = {"http_recalls_vs_bare_view": round(rates["ours"] / rates["bare"], 2)}
    return {"recalls_a_second": rates, "web_process_mb": megabytes}, ratios


def _headers(ours: Ours, subject: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {ours.token(subject)}", "Content-Type": "application/json"}


def _rate(port: int, requests: list[Request], *, seconds: float) -> float:
    with ThreadPoolExecutor(CLIENTS) as pool:
        return sum(pool.map(partial(_keep_asking, port, seconds), (requests[n::CLIENTS] for n in range(CLIENTS))))


def _keep_asking(port: int, seconds: float, requests: list[Request]) -> float:
    server, started, answered, turns = HTTPConnection("127.0.0.1", port), time.monotonic(), 0, cycle(requests)
    while time.monotonic() - started < seconds:
        server.request(*next(turns))
        response = server.getresponse()
        if response.status != 200 or not response.read():
            raise RuntimeError(f"The answer was {response.status}.")
        answered += 1
    server.close()
    return answered / (time.monotonic() - started)


def _largest_in_session(leader: int) -> int:
    listing = subprocess.check_output(["ps", "-A", "-o", "pgid=,rss="], text=True)
    return max(int(size) for group, size in map(str.split, listing.splitlines()) if int(group) == leader) // 1024
