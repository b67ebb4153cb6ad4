import socket
import time
from contextlib import suppress
from threading import Thread

import pytest

from memoryportal.core.ids import new_secret
from memoryportal.signing import webhooks
from tests.installation import Shop, eventually


@pytest.fixture
def dripping():
    """A receiver that never finishes its answer, and is never silent for long."""

    def drip(caller):
        with caller, suppress(OSError):
            caller.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            while server.fileno() >= 0:
                caller.sendall(b"z")
                time.sleep(0.1)

    def accept():
        with suppress(OSError):
            while True:
                Thread(target=drip, args=[server.accept()[0]], daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        Thread(target=accept, daemon=True).start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}/"


def test_a_call_has_one_deadline_in_all(dripping, monkeypatch):
    monkeypatch.setattr(webhooks, "SECONDS_A_CALL", 0.5)

    with pytest.raises(webhooks.Undelivered, match="Timeout"):
        webhooks.post_signed(dripping, {}, secret=new_secret(), message_id="job")


def test_a_slow_store_holds_up_neither_the_ledger_nor_another_store(installation, dripping, webhook):
    shop = Shop(installation)
    shop.run("store", "add", "slow", "--webhook", dripping)
    shop.run("store", "add", "quick", "--webhook", webhook.url)

    receipts = [shop.post(f"/memory/{shop.write(f'Fact {n}.')['id']}/delete") for n in range(30)]

    eventually(lambda: shop.stages(receipts[-1])["quick"] == "purged")
    ledger = installation.home / "ledger"
    eventually(lambda: any(receipts[-1]["receipt_id"] in file.read_text() for file in ledger.glob("*.ledger")))
    assert shop.stages(receipts[0])["slow"] == "queued"
