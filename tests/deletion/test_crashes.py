"""Kills the server and its worker during deletions: once at the worst moment, and then at seeded random ones.

The long version: ./run test tests/deletion/test_crashes.py --crashes 50 -n 0 -s
"""

import random
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial

import httpx
import psycopg

from tests.installation import Shop, eventually, files_containing

RECORDS_A_ROUND = 30

_STATE = """
SELECT (SELECT count(*) FROM memories_version WHERE public_id = ANY(%(ids)s)),
       (SELECT count(*) FROM memories_version
        WHERE public_id = ANY(%(ids)s) AND (memories_is_indexed(ARRAY[id])).search_index),
       (SELECT count(*) FROM deletion_deletedversion gone JOIN deletion_receipt r ON r.id = gone.receipt_id
        JOIN ledger_entry entry ON entry.public_id = r.public_id WHERE gone.public_id = ANY(%(ids)s))
"""
WHOLE, GONE = (2, 1, 0), (0, 0, 2)
_PURGED = """
SELECT stage.store, receipt.record_ids FROM deletion_stage stage
JOIN deletion_receipt receipt ON receipt.id = receipt_id
WHERE status = 'purged' AND stage.kind IN ('webhook', 'redis', 'postgres')
"""
_UNFINISHED = """
SELECT (SELECT count(*) FROM deletion_stage WHERE status <> 'purged' AND kind <> 'database_files')
     + (SELECT count(*) FROM ledger_entry WHERE segment IS NULL)
"""
_RUNNING = "SELECT FROM procrastinate_jobs WHERE status = 'doing' AND task_name = 'run_stage'"
_OTHERS = "FROM pg_stat_activity WHERE usename = user AND datname IS NOT NULL AND pid <> pg_backend_pid()"
_WAITING = "FROM pg_locks WHERE locktype = 'advisory' AND objid = 7 AND NOT granted"
_WAIT = """
CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END'
"""
WRITES = [
    "DELETE ON memories_version",
    "INSERT ON ledger_entry",
    "INSERT ON procrastinate_jobs FOR EACH ROW WHEN (NEW.task_name = 'run_stage')",
]


@contextmanager
def held_after(write, database, action):
    """Stops the action just after that write. A deletion is too quick for a random kill to land inside it."""
    database.execute(f"CREATE TRIGGER held AFTER {write} EXECUTE FUNCTION wait(); SELECT pg_advisory_lock(7)")
    acting = threading.Thread(target=action)
    acting.start()
    try:
        eventually(lambda: database.execute(f"SELECT {_WAITING}").fetchall())
        yield
    finally:
        database.execute("SELECT pg_advisory_unlock(7)")
        acting.join()
    database.execute(f"DROP TRIGGER held ON {write.split()[2]}")


def test_a_record_is_whole_or_gone_and_its_stages_finish(installation, valkey, vectors, webhook, request):
    installation.enter_context(installation.cluster.in_use())
    database = installation.enter_context(psycopg.connect(**installation.cluster.address, autocommit=True))
    shop, chance = Shop(installation), random.Random(3)
    shop.run("store", "add", "cache", "--redis", valkey.url, "--pattern", "answers:{subject}:*")
    shop.run("store", "add", "vectors", "--postgres", vectors.url, "--table", "Embeddings", "--column", "memory_id")
    shop.run("store", "add", "hook", "--webhook", webhook.url)
    records, waiting, answered, mid_request, mid_job = [], [], set(), 0, 0

    def fill_up():
        while len(waiting) < RECORDS_A_ROUND:
            ids = [shop.write(f"Fact {len(records)}, version {n}.", key=str(len(records)))["id"] for n in (1, 2)]
            vectors.add(ids[0], "first"), vectors.add(ids[1], "second")
            records.append(ids), waiting.append(ids)

    def delete_until_killed(doomed=waiting):
        with suppress(httpx.TransportError):
            for ids in doomed:
                valkey.set(f"answers:odile:{ids[0]}", "cached")
                shop.post(f"/memory/{ids[0]}/delete")
                answered.add(ids[0])

    def state(ids):
        return database.execute(_STATE, {"ids": ids}).fetchone()

    def assert_no_false_purge():
        claims = database.execute(_PURGED).fetchall()
        held = {
            "cache": {key.rpartition(":")[2] for key in valkey.keys()},  # noqa: SIM118
            "vectors": set(vectors.run('SELECT memory_id FROM "Embeddings"')),
            "hook": {id_ for ids in records for id_ in ids} - {i for call in webhook.calls for i in call["record_ids"]},
        }
        assert [(store, ids) for store, ids in claims if held[store].intersection(ids)] == []

    def job_is_running():
        return bool(database.execute(_RUNNING).fetchall())

    def check_and_restart():
        eventually(lambda: not database.execute(f"SELECT {_OTHERS}").fetchall())
        states = {ids[0]: state(ids) for ids in records}
        assert set(states.values()) <= {WHOLE, GONE}
        assert {states[id_] for id_ in answered} <= {GONE}
        assert_no_false_purge()
        waiting[:] = [ids for ids in waiting if states[ids[0]] == WHOLE]
        shop.restart()

    fill_up()
    database.execute(_WAIT)
    webhook.hangs = True
    for write, ids in zip(WRITES, waiting, strict=False):
        with held_after(write, database, partial(delete_until_killed, [ids])):
            assert state(ids) == WHOLE, f"A crash after {write} would leave a part of the deletion."
            if write == WRITES[-1]:
                shop.server.kill_all()
                database.execute(f"SELECT pg_terminate_backend(pid, 10000) {_WAITING}")  # Or it would go on and commit.
        eventually(lambda: webhook.has_hung)
    assert job_is_running() and state(ids) == WHOLE
    webhook.hangs = False
    check_and_restart()

    for _ in range(request.config.getoption("crashes")):
        fill_up()
        deleting = threading.Thread(target=delete_until_killed)
        deleting.start()
        time.sleep(chance.uniform(0, 1.5))
        mid_request += deleting.is_alive()
        shop.server.kill_all()
        deleting.join()
        mid_job += job_is_running()
        check_and_restart()

    eventually(lambda: database.execute(_UNFINISHED).fetchone() == (0,), seconds=120)
    assert_no_false_purge()
    gone = len(records) - len(waiting)
    assert len(database.execute(_PURGED).fetchall()) == 3 * gone > 0
    assert len(vectors.bodies()) == 2 * len(waiting)
    ledger = installation.home / "ledger"
    assert [ids for ids in records if not files_containing(ids[0], ledger)] == waiting
    print(f"{gone} deletions; killed at random during a request {mid_request} times, and during a job {mid_job} times")
