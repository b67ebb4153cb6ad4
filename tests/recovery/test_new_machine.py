"""Restores with the real commands: onto another machine, and by a provider behind the server's back."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count, takewhile
from threading import Event

from tests.installation import Installation, Shop, eventually, stop_waiting_for_the_disk


def test_a_restore_onto_a_new_machine_needs_the_key_and_the_ledger(installation, tmp_path):
    shop, file = Shop(installation, "--no-worker"), tmp_path / "my backup"
    doomed, _ = shop.write("Keeps a heron."), shop.write("Stays.")
    old_key = shop.run("key", "create", "--name", "old")["key"]
    installation.run("backup", file)
    shop.post(f"/memory/{doomed['id']}/delete")
    shop.run("key", "revoke", "--name", "old")
    shop.server.stop()
    assert file.stat().st_mode & 0o077 == 0

    with Installation(tmp_path / "new home", preloaded=True) as new, new.cluster.in_use():
        stop_waiting_for_the_disk(new.cluster)
        assert "--yes" in new.failure("restore", file)
        assert "secret key" in new.failure("restore", file, "--yes")
        new.environment["MEMORYPORTAL_SECRET_KEY"] = (installation.home / "secret_key").read_text()
        assert "--without-ledger" in new.failure("restore", file, "--yes")
        assert new.run("restore", file, "--yes", "--without-ledger")["replayed"] == 0
        shutil.copytree(installation.home / "ledger", new.home / "ledger", dirs_exist_ok=True)
        assert new.run("restore", file, "--yes")["replayed"] == 2

        shop.installation = new
        shop.restart("--no-worker")

        assert shop.texts() == ["Stays."]
        assert shop.server.client(old_key).post("/v1/tokens", json={"subject": "odile"}).status_code == 401
        shop.post(f"/memory/{shop.write('Gone too.')['id']}/delete")
        assert new.run("restore", file, "--yes")["replayed"] == 3
        assert shop.texts() == ["Stays."]


def test_serve_replays_the_ledger_over_a_database_that_went_back_in_time(installation):
    shop = Shop(installation, "--no-worker")
    doomed, _ = shop.write("Keeps a heron."), shop.write("Stays.")
    link = shop.post("/portal-links")["url"].removeprefix(shop.server.url)
    shop.server.stop()
    data, snapshot = installation.cluster.data, installation.home / "snapshot"
    shutil.copytree(data, snapshot)
    shop.restart()
    receipt = shop.post(f"/memory/{doomed['id']}/delete")
    eventually(lambda: list((installation.home / "ledger").glob("*.ledger")))
    shop.server.stop()
    for path in (snapshot, *snapshot.rglob("*")):
        shutil.chown(path, data.stat().st_uid, data.stat().st_gid)
    shutil.rmtree(data)
    snapshot.rename(data)

    shop.restart("--no-worker")

    assert (shop.texts(), shop.receipt(receipt)["primary_deleted"]) == (["Stays."], 1)
    assert shop.server.client().get(link).status_code == 410


def test_a_restore_under_load_fails_no_request(installation, tmp_path):
    shop, file, done = Shop(installation), tmp_path / "backup", Event()
    shop.write("Stays.")
    browser, pages = shop.server.browser(shop.post("/portal-links")["url"]), set()
    installation.run("backup", file)

    def keep_busy(worker):
        statuses = set()
        for turn in takewhile(lambda _: not done.is_set(), count()):
            body = {"text": f"Fact {worker} {turn}.", "derivation": "stated"}
            statuses.add(shop.odile.post("/v1/memory", json=body).status_code)
            statuses.add(shop.odile.post("/v1/recall", json={"cue": "fact"}).status_code)
            pages.add(browser.get("/").status_code)
        return statuses

    with ThreadPoolExecutor(4) as pool:
        load = pool.map(keep_busy, range(4))
        try:
            installation.run("restore", file, "--yes")
        finally:
            done.set()
        assert set().union(*load) == {200, 201}
    assert pages - {401} == {200}  # A restore signs everyone out.
    assert shop.post("/recall", {"cue": "stays"})["records"]
