import os
import signal

import httpx
import pytest

from memoryportal.client import Client
from tests.installation import PROGRAM, eventually


@pytest.fixture
def installation(installation):
    """Its servers start as an operator's do. Those of other tests are forked, which is quicker."""
    installation.program, installation.preloaded = PROGRAM, False
    return installation


def is_up(server):
    try:
        return server.client().get("/healthz").status_code == 200
    except httpx.TransportError:
        return False


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_stops_all_of_it(installation, how):
    server = installation.start("serve")
    assert is_up(server)

    status = server.stop(how)

    if how == signal.SIGKILL:
        eventually(lambda: not installation.cluster.is_running())
    else:
        assert (status, server.log.read_text()) == (0, "")
    assert not (is_up(server) or installation.cluster.is_running())


def test_a_running_server_with_commands_beside_it(installation):
    server = installation.start("serve", "--workers", "2")
    installation.run("org", "create", "shop")
    odile = server.acting_for("odile", installation.run("key", "create", "--org", "shop", "--name", "bot")["key"])
    assert installation.run("person", "link", "--org", "shop", "odile")["url"].startswith(server.url)
    assert "choose another --port" in installation.failure("serve", "--port", server.port)

    first, _ = (odile.post("/v1/memory", json={"text": t, "derivation": "stated", "key": "k"}) for t in "AB")
    chunks = iter([b'{"only_this', b'_version": true}'])
    receipt = odile.post(f"/v1/memory/{first.json()['record']['id']}/delete", content=chunks).json()
    assert (receipt["primary_deleted"], receipt["versions_deleted"]) == (0, 1)

    refused = odile.post("/v1/recall", json={"cue": "B"}, headers={b"Idempotency-Key": "clé".encode()})
    assert "not ASCII" in refused.json()["detail"]
    with Client(server.url, odile.headers["Authorization"].split()[1]) as client:
        asked = [client.recall("B", idempotency_key=key).request_id for key in ("clé", "clé", "clè")]
    assert asked[0] == asked[1] != asked[2]

    os.kill(int((installation.cluster.data / "postmaster.pid").read_text().split()[0]), signal.SIGKILL)
    answer = eventually(lambda: (found := odile.get("/v1/memory", params={"q": "B"})).status_code != 503 and found)
    assert [record["text"] for record in answer.json()["records"]] == ["B"]
    odile.get("/nowhere?q=Quillon")
    assert "Quillon" not in server.log.read_text()
