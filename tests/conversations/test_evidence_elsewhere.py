import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from memoryportal.accounts.organisations import change_settings
from tests.clients import ok, signed_in, tables_containing, words_of
from tests.installation import eventually, free_port


@pytest.fixture
def receiver(pellam, tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as database, database:
        database.execute("CREATE TABLE turns (subject, conversation_id, turn, role, text)")
        database.execute("INSERT INTO turns VALUES ('odile', 'c', 1, 'user', 'My heron is Quillon.')")
    port, program = free_port(), Path(__file__).parents[2] / "examples" / "receiver.py"
    change_settings(pellam, {"evidence_url": f"http://127.0.0.1:{port}/evidence"})
    environment = os.environ | {"EVIDENCE_SECRET": pellam.signing_secret}

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(
        [sys.executable, program, tmp_path / "db", str(port)], env=environment, stderr=subprocess.PIPE
    ) as process:
        eventually(listens)
        yield process
        process.kill()


def quotes(api):
    return [(record["evidence"]["state"], record["evidence"]["quote"]) for record in ok(api.get("/memory"))["records"]]


def test_quotes_are_fetched_in_one_call_a_page_and_never_stored(receiver, hers, his, odile):
    hers.write("Keeps a heron.", derivation="stated", evidence={"conversation_id": "c", "turn": 1, "start": 12})
    hers.write("Sings.", evidence={"conversation_id": "c", "turn": 2})
    his.write("Pries.", evidence={"conversation_id": "c", "turn": 1})

    assert (quotes(hers), quotes(his)) == ([("deleted", None), ("available", "Quillon.")], [("deleted", None)])
    assert "You said Quillon." in words_of(signed_in(odile).get("/"))
    assert tables_containing("Quillon") == set()
    receiver.kill()
    assert receiver.stderr.read().count(b"POST /evidence") == 3


def test_an_application_that_does_not_answer(pellam, hers, odile):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        change_settings(pellam, {"evidence_url": f"http://127.0.0.1:{silent.getsockname()[1]}/"})
        hers.write("Sings.", evidence={"conversation_id": "c", "turn": 2})

        assert quotes(hers) == [("unavailable", None)]
    assert "did not answer" in words_of(signed_in(odile).get("/"))
