"""Deleted text leaves the disk and every store, with the real server, worker and commands."""

import os
import sqlite3
import subprocess
import sys
from datetime import UTC, datetime

import httpx
import psycopg
import pytest
from django.conf import settings

from memoryportal.deletion.stores.database_files import next_scrub
from tests.installation import Installation, Shop, eventually, files_containing, free_port

WORD = "Zorbquillon"


def plant(shop):
    turns = [{"turn": 1, "role": "user", "text": f"My heron is {WORD}."}]
    shop.post("/conversations/a/turns", {"title": WORD, "turns": turns})
    # The long one is stored out of line; in the others the word is in data and metadata too.
    texts = [f"Had {WORD}. {os.urandom(3000).hex()}", f"Feeds {WORD}.", f"Keeps {WORD}."]
    cited = {"conversation_id": "a", "turn": 1}
    records = [shop.write(text, key=WORD, evidence=cited, data=WORD, metadata={"a": WORD}) for text in texts]
    shop.write("Stays.")
    shop.post("/recall", {"cue": WORD})
    shop.odile.get("/v1/memory", params={"q": WORD})
    return records


def test_a_deleted_word_is_in_no_table_no_file_and_no_store(installation, valkey, vectors):
    shop = Shop(installation)
    shop.run("store", "add", "cache", "--redis", valkey.url, "--pattern", "answers:{subject}:*")
    shop.run("store", "add", "vectors", "--postgres", vectors.url, "--table", "Embeddings", "--column", "memory_id")
    records = plant(shop)
    valkey.set("answers:odile:1", WORD)
    for record in records:
        vectors.add(record["id"], record["text"])
    places = (installation.home, shop.server.log)

    with psycopg.connect(**installation.cluster.address, autocommit=True) as onlooker:
        before = files_containing(WORD, *places)  # A checkpoint may remove the log's segment.
        onlooker.execute("ANALYZE"), onlooker.execute("CHECKPOINT")
        assert {path.parent.parent.name for path in (*before, *files_containing(WORD, *places))} == {"base", "data"}
        onlooker.execute("BEGIN ISOLATION LEVEL REPEATABLE READ"), onlooker.execute("SELECT 1")

        receipt = shop.post(f"/memory/{records[0]['id']}/delete", {"evidence": "delete"})

        assert valkey.keys() == []
        assert "older transaction" in installation.failure("scrub")
        assert shop.stages(receipt) == {
            "search_index": "purged", "cache": "purged", "vectors": "purged", "database_files": "queued"
        }  # fmt: skip
        assert files_containing(WORD, *places)

    assert installation.run("scrub") == {"receipts": 1, "log_cleared": True}

    done = shop.receipt(receipt)
    assert (files_containing(WORD, *places), vectors.bodies(), shop.texts()) == (set(), [], ["Stays."])
    assert (done["status"], done["derived"][3]["basis"]) == ("complete", "rewritten")
    assert done["gone_everywhere_by"] == str(datetime.now(UTC).date())


def test_the_worker_alone_expires_records_and_scrubs_when_it_is_due(installation):
    shop = Shop(installation, "--no-worker")
    receipt = shop.post(f"/memory/{plant(shop)[0]['id']}/delete", {"evidence": "delete"})
    shop.write("Has expired.", expires_at="2020-01-01T00:00:00Z")
    with psycopg.connect(**installation.cluster.address) as database:
        database.execute("UPDATE deletion_stage SET due_at = now()")

    worker = subprocess.Popen([sys.executable, "-m", "memoryportal", "worker"], env=installation.environment)
    try:
        eventually(lambda: shop.receipt(receipt)["status"] == "complete", seconds=60)
        eventually(lambda: len(shop.odile.get("/v1/receipts").json()["receipts"]) == 2)
    finally:
        worker.terminate()

    assert (worker.wait(20), files_containing(WORD, installation.home)) == (0, set())


def test_on_your_own_server_a_receipt_claims_only_what_the_rights_allowed(tmp_path, vectors):
    vectors.run("CREATE ROLE tenant LOGIN")
    vectors.run("CREATE DATABASE hosted OWNER tenant")
    hosted = f"{vectors.url} user=tenant dbname=hosted"
    with Installation(tmp_path / "home", preloaded=True, DATABASE_URL=hosted) as installation:
        shop = Shop(installation, "--no-worker")
        receipt = shop.post(f"/memory/{plant(shop)[0]['id']}/delete")
        assert ("database_files" in receipt["retained"], "database_files" in shop.stages(receipt)) == (True, False)

        assert installation.run("scrub") == {"receipts": 1, "log_cleared": False}

        done = shop.receipt(receipt)
        assert (done["retained"][-1], "database_files" in done["retained"]) == ("write_ahead_log", False)
        assert (shop.stages(receipt)["database_files"], done["gone_everywhere_by"]) == ("purged", None)


@pytest.mark.parametrize(("now", "due"), [("01T02:59", "01T03:00"), ("01T03:00", "02T03:00")])
def test_the_next_scrub_is_tonights(settings, now, due):
    settings.SCRUB_AT = datetime.fromisoformat("2026-01-01T03:00").time()

    assert next_scrub(datetime.fromisoformat(f"2026-01-{now}Z")) == datetime.fromisoformat(f"2026-01-{due}Z")


def test_the_example_receiver_purges_at_once_or_reports_later(installation, tmp_path):
    shop = Shop(installation)
    record, notes = shop.write("Keeps a heron."), {}
    for name, environment in {
        "now": {},
        "later": {"MEMORYPORTAL_URL": shop.server.url, "MEMORYPORTAL_KEY": shop.key},
    }.items():
        url = f"http://127.0.0.1:{(port := free_port())}/"
        environment["WEBHOOK_SECRET"] = shop.run("store", "add", name, "--webhook", url)["secret"]
        notes[name] = sqlite3.connect(tmp_path / name, isolation_level=None)
        notes[name].execute("CREATE TABLE notes AS SELECT ? AS memory_id UNION SELECT 'other'", [record["id"]])
        command = [sys.executable, settings.ASSETS / "examples" / "receiver.py", tmp_path / name, str(port)]
        installation.callback(subprocess.Popen(command, env=os.environ | environment).kill)

    receipt = shop.post(f"/memory/{record['id']}/delete")

    eventually(lambda: {shop.stages(receipt)[name] for name in notes} == {"purged"})
    assert [table.execute("SELECT * FROM notes").fetchall() for table in notes.values()] == [[("other",)]] * 2
    assert httpx.post(url, json={"record_ids": ["other"]}, trust_env=False).status_code == 401
