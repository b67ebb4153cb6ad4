"""The server's wheel and the client's, each in an environment of its own, away from the checkout."""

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
        browser = demo.browser(demo.announced["links"]["member"])

        page = browser.get("/?q=sextants", headers={"Accept-Language": "de"}).text

        assert "Meine Erinnerungen" in page and "Collects sextants." in page
        files = re.findall(r'"(/static/[^"]+)', page + browser.get("/v1/docs").text)
        assert "/static/portal.css" in files and {browser.get(file).status_code for file in files} == {200}

        _run_the_documented_loops(tmp_path, uv, demo)


def _run_the_documented_loops(folder, uv, demo):
    python, readme = folder / "client" / "bin" / "python", (settings.ASSETS / "README.md").read_text()
    subprocess.run([uv, "venv", "-q", "-p", sys.executable, python.parents[1]], check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", python, settings.ASSETS / "client"], check=True)
    installed = [path for path in (folder / "client").rglob("*") if path.is_file() and not path.is_symlink()]
    assert sum(path.stat().st_size for path in installed) < 30_000_000
    assert not any(path.parent.name in ("django", "psycopg", "regex") for path in installed)
    environment = os.environ | {"MEMORYPORTAL_URL": demo.url, "MEMORYPORTAL_TOKEN": demo.announced["key"]}

    def run(*command, **more):
        return subprocess.check_output(command, env=environment | more, text=True)

    loop = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    assert run(python, "-c", loop.replace('"odile"', '"newcomer"')).splitlines()[0] == "I live in Lisbon."
    fixture = re.findall(r"```python\n(.*?)```", (settings.ASSETS / "docs/client.md").read_text(), re.DOTALL)[-1]
    run(python, "-c", fixture.replace("Rows.", "Rows 12 miles."))
    in_curl = re.search(r"```sh\n(.*?)```", (settings.ASSETS / "docs/api.md").read_text(), re.DOTALL)[1]
    in_curl = in_curl.replace("http://127.0.0.1:8000", demo.url).replace("odile", "newcomer")
    assert '"quote":"I live in Lisbon."' in run("bash", "-c", in_curl, KEY=demo.announced["key"])
