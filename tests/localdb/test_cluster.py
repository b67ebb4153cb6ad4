import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from memoryportal.localdb.cluster import Cluster


def connect(cluster):
    return psycopg.connect(host=str(cluster.socket_folder), user="memoryportal", autocommit=True)


@pytest.mark.parametrize("name", ["a home, with 'odd' marks", "long" * 30])
def test_it_is_private_and_stops_with_its_last_user(tmp_path, name):
    cluster, mode_above = Cluster(tmp_path / name), tmp_path.stat().st_mode

    with cluster.in_use():
        with Cluster(tmp_path / name).in_use():
            pass
        with connect(cluster) as database:
            assert database.execute("SHOW listen_addresses").fetchone() == ("",)
            assert database.execute("SELECT upper('é')").fetchone() == ("É",)
        assert cluster.socket_folder.stat().st_mode & 0o077 == 0

    assert not cluster.is_running()
    assert tmp_path.stat().st_mode == mode_above


def test_it_comes_back_whole_after_kill_9(tmp_path):
    cluster = Cluster(tmp_path)
    with cluster.in_use():
        with connect(cluster) as database:
            database.execute("CREATE TABLE kept AS SELECT 1 AS one")
        os.kill(int((cluster.data / "postmaster.pid").read_text().split()[0]), signal.SIGKILL)

        with cluster.in_use(), connect(cluster) as database:
            assert database.execute("SELECT one FROM kept").fetchone() == (1,)


def test_first_commands_may_start_at_once(installation):
    with ThreadPoolExecutor() as pool:
        created = list(pool.map(lambda slug: installation.run("org", "create", slug)["slug"], "abc"))

    assert created == ["a", "b", "c"]
    assert not installation.cluster.is_running()


def test_its_cache_can_be_given_a_size(installation, monkeypatch):
    assert "megabytes" in installation.failure("migrate", MEMORYPORTAL_DATABASE_MB="2 GB")
    monkeypatch.setenv("MEMORYPORTAL_DATABASE_MB", "48")

    with installation.cluster.in_use(), connect(installation.cluster) as database:
        assert database.execute("SHOW shared_buffers").fetchone() == ("48MB",)
