import subprocess
import sys

import pytest
from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from memoryportal.core.errors import Conflict
from memoryportal.db.schema import pending_migrations
from tests.installation import Installation

PUBLIC = {"MEMORYPORTAL_URL": "https://memory.example"}


@pytest.mark.parametrize(
    ("environment", "host", "cure"),
    [
        ({}, "0.0.0.0", "set MEMORYPORTAL_URL"),
        ({"MEMORYPORTAL_URL": "http://memory.example"}, "127.0.0.1", "HTTPS proxy"),
        ({**PUBLIC, "MEMORYPORTAL_SECRET_KEY": "changeme"}, "127.0.0.1", "openssl rand"),
        ({**PUBLIC, "MEMORYPORTAL_TRUSTED_PROXIES": "*"}, "127.0.0.1", "the proxy's own address"),
    ],
)
def test_a_public_address_with_unsafe_settings_is_refused(tmp_path, environment, host, cure):
    assert cure in Installation(tmp_path, **environment).failure("serve", "--host", host)


def test_djangos_deployment_check_is_clean_behind_https(tmp_path):
    command = [sys.executable, settings.ASSETS / "manage.py", "check", "--deploy", "--fail-level", "WARNING"]

    subprocess.run(command, env=Installation(tmp_path, **PUBLIC).environment, check=True)


def test_behind_a_proxy_cookies_are_secure_and_plain_http_is_sent_on(installation):
    installation.environment |= {**PUBLIC, "MEMORYPORTAL_TRUSTED_PROXIES": "127.0.0.1"}
    proxy = installation.start("serve", "--no-worker").client()

    proxy.headers["X-Forwarded-For"] = "192.0.2.7"
    page = proxy.get("/sign-in", headers={"X-Forwarded-Proto": "https"})

    assert "Secure" in page.headers["Set-Cookie"] and "max-age" in page.headers["Strict-Transport-Security"]
    assert proxy.get("/a", headers={"X-Forwarded-Proto": "http"}).headers["Location"] == "https://memory.example/a"
    installation.run("org", "create", "shop"), installation.run("person", "add", "--org", "shop", "odile")
    link = installation.run("person", "link", "--org", "shop", "odile", MEMORYPORTAL_URL="")
    assert link["url"].startswith("https://memory.example/")


def test_code_that_is_older_than_its_database_is_refused(db):
    assert pending_migrations() == []
    MigrationRecorder(connection).record_applied("memories", "9999_from_a_later_release")

    with pytest.raises(Conflict, match="newer Memory Portal"):
        pending_migrations()
