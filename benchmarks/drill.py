"""Mixed load from 32 clients, while a web server, a worker and then the primary are killed."""

import json
import random
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from threading import Event
from typing import Any

import psycopg

from benchmarks.machines import Machines
from benchmarks.site import forget_settings, say

CLIENTS = 32
HOT_RECORDS = 10
SECONDS_A_PHASE = 10
LONGEST_503_SECONDS = 5


class Person:
    """A client that goes to the other web server when one does not answer, and never sends a request again."""

    def __init__(self, ports: list[int], token: str) -> None:
        self._servers, self.token = [HTTPConnection("127.0.0.1", port, timeout=30) for port in ports], token
        self.answers: list[tuple[int, float, float]] = []  # The status or 0, when it came, and how long it took.
        self.kept: list[str] = []
        self.deleted: dict[str, str] = {}  # With each one's receipt.
        self.recalled: Counter[str] = Counter()
        self.recalls_unanswered = 0

    def ask(self, path: str, body: Any = None) -> Any:
        server, started, headers = self._servers[0], time.monotonic(), {"Authorization": f"Bearer {self.token}"}
        try:
            server.request(
                "GET" if body is None else "POST", f"/v1{path}", None if body is None else json.dumps(body), headers
            )
            response = server.getresponse()
            status, answer = response.status, json.loads(response.read())
        except (OSError, HTTPException):
            status, answer = 0, None
            server.close()
            self._servers.reverse()
        self.answers.append((status, time.monotonic(), time.monotonic() - started))
        if status == 503:
            time.sleep(0.1)
        return answer if status in (200, 201) else None

    def write(self, text: str, scope: str) -> None:
        if written := self.ask("/memory", {"text": text, "derivation": "stated", "scope": scope}):
            self.kept.append(written["record"]["id"])

    def work(self, seed: int, done: Event) -> None:
        chance = random.Random(seed)
        while not done.is_set():
            draw = chance.random()
            if draw < 0.5:
                # Cues in different words rank the same records in different orders.
                recalled = self.ask("/recall", {"cue": f"hot {chance.randrange(HOT_RECORDS)} warm", "limit": 15})
                self.recalled.update(record["id"] for record in (recalled or {}).get("records", []))
                self.recalls_unanswered += recalled is None
            elif draw < 0.8:
                self.write(f"A warm fact, n{chance.getrandbits(64)}.", chance.choice(["user", "org"]))
            elif draw < 0.9 or not self.kept:
                self.ask("/memory")
            else:
                doomed = (
                    self.kept.pop()
                )  # The newest, which colleagues are recalling. Unanswered, it may go either way.
                if receipt := self.ask(f"/memory/{doomed}/delete", {}):
                    self.deleted[doomed] = receipt["receipt_id"]


def run() -> dict[str, Any]:
    forget_settings()
    with tempfile.TemporaryDirectory(prefix="memoryportal-drill-") as folder, Machines(Path(folder)) as machines:
        say("Starting a primary, a standby, PgBouncer, two web servers and two workers…")
        machines.start()
        author, *people = _people(machines)
        for number in range(HOT_RECORDS):
            author.write(f"Hot fact {number}.", "org")
        done = Event()
        with ThreadPoolExecutor(CLIENTS) as pool:
            work = [pool.submit(person.work, seed, done) for seed, person in enumerate(people)]
            try:
                for victim in ("web-a", "worker-a", "primary"):
                    time.sleep(SECONDS_A_PHASE)
                    say(f"Killing {victim}…")
                    machines.kill(victim)
                time.sleep(SECONDS_A_PHASE)
                say("Promoting the standby…")
                machines.promote_standby()
                promoted_at = time.monotonic()
                time.sleep(SECONDS_A_PHASE)
            finally:
                done.set()
        for each in work:
            each.result()
        return _judge(machines, [author, *people], promoted_at)


def _people(machines: Machines) -> list[Person]:
    machines.command("org", "create", "drill")
    machines.command("org", "set", "drill", "consent_default=granted")
    ports = [machines.ports["web-a"], machines.ports["web-b"]]
    application = Person(ports, machines.command("key", "create", "--org", "drill", "--name", "drill")["key"])
    tokens = [application.ask("/tokens", {"subject": f"person-{number}"})["token"] for number in range(CLIENTS + 1)]
    return [Person(ports[::-1] if number % 2 else ports, token) for number, token in enumerate(tokens)]


def _judge(machines: Machines, people: list[Person], promoted_at: float) -> dict[str, Any]:
    with psycopg.connect(machines.address("standby"), autocommit=True) as database:
        for _ in range(120):  # The worker that is left must get there by itself.
            if not database.execute("SELECT 1 FROM ledger_entry WHERE segment IS NULL").fetchone():
                break
            time.sleep(0.5)
        uses: dict[str, int] = dict(database.execute("SELECT public_id, use_count FROM memories_record").fetchall())
        receipts = {receipt for (receipt,) in database.execute("SELECT public_id FROM deletion_receipt")}
    ledger = "".join(path.read_text() for path in (machines.folder / "ledger").glob("*.ledger"))
    kept = [record for person in people for record in person.kept]
    deleted = {record: receipt for person in people for record, receipt in person.deleted.items()}
    answers = [answer for person in people for answer in person.answers]
    recalled = sum((person.recalled for person in people), Counter[str]())
    unanswered, excess = (
        sum(person.recalls_unanswered for person in people),
        [uses[id_] - recalled[id_] for id_ in uses],
    )
    slowest_503 = max((took for status, _, took in answers if status == 503), default=None)
    resumed = min((at - promoted_at for status, at, _ in answers if status == 200 and at > promoted_at), default=None)
    machines.command("audit", "verify")
    faults = {
        "acknowledged writes lost": sum(record not in uses for record in kept),
        "deleted records back": sum(record in uses for record in deleted),
        "receipts lost": sum(receipt not in receipts for receipt in deleted.values()),
        "deletions not in the ledger": sum(receipt not in ledger for receipt in deleted.values()),
        "deadlocks": machines.deadlocks(),
        "counters out of bounds": sum(not 0 <= more <= unanswered for more in excess),
        "unexpected answers": sum(status not in (0, 200, 201, 503) for status, *_ in answers),
        "no quick 503": slowest_503 is None or slowest_503 > LONGEST_503_SECONDS,
        "no resumption": resumed is None,
    }
    return {
        "answers_by_status": dict(Counter(status or "none" for status, *_ in answers)),
        "writes_kept": len(kept),
        "deletions": len(deleted),
        "hottest_counter": max(uses.values()),
        "recalls_unanswered": unanswered,
        "most_uses_beyond_answers": max(excess),
        "slowest_503_seconds": slowest_503 and round(slowest_503, 2),
        "resumed_after_seconds": resumed and round(resumed, 2),
        "failures": {fault: count for fault, count in faults.items() if count},
    }
