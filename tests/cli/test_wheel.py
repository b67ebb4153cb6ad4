"""The wheel, in an environment of its own, away from the checkout."""

import os
import re
import subprocess
import sys

from django.conf import settings

from tests.installation import Installation


def test_the_installed_demo_serves_styled_translated_pages_and_takes_an_import(tmp_path, monkeypatch):
    uv, python = max((settings.ASSETS / ".tools").glob("uv-*")), tmp_path / "my venv" / "bin" / "python"
    for command in (
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        [uv, "sync", "-q", "--frozen", "--no-dev", "--no-install-project", "-p", sys.executable],
        [uv, "pip", "install", "-q", "--no-index", "--no-deps", "--find-links", tmp_path, "-p", python, "memoryportal"],
    ):
        environment = os.environ | {"UV_PROJECT_ENVIRONMENT": str(python.parents[1])}
        subprocess.run(command, cwd=settings.ASSETS, env=environment, check=True)
    monkeypatch.chdir(tmp_path)
    program = [python.with_name("memoryportal")]
    (tmp_path / "facts.csv").write_text("person,text\nodile,Collects sextants.\n")

    with Installation(tmp_path / "home", program=program) as installation:
        demo = installation.start("demo")
        environment = installation.environment | {"MEMORYPORTAL_HOME": demo.announced["home"]}
        subprocess.run([*program, "import", "facts.csv", "--org", "pellam"], env=environment, check=True)
        browser, link = demo.client(), demo.announced["links"]["member"]
        token = re.search(r'csrfmiddlewaretoken" value="(\w+)', browser.get(link).text)[1]
        browser.post(link, data={"csrfmiddlewaretoken": token})

        page = browser.get("/?q=sextants", headers={"Accept-Language": "de"}).text

        assert "Meine Erinnerungen" in page and "Collects sextants." in page
        files = re.findall(r'"(/static/[^"]+)', page + browser.get("/v1/docs").text)
        assert "/static/portal.css" in files and {browser.get(file).status_code for file in files} == {200}
