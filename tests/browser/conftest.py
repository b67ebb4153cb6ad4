"""A real Chromium against a real `demo`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from tests.installation import Installation

PHONE = {"width": 360, "height": 740}


def system_chromium():
    """The headless shell first: it draws no browser window, and so takes far less time."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def chromium_program(playwright):
    """The system's if there is one. Else root on Debian installs its package, and anyone else gets Playwright's."""
    if not system_chromium() and os.geteuid() == 0 and shutil.which("apt-get") and "ID=debian" in os_release():
        packages = ["chromium-headless-shell", "fonts-dejavu-core"]
        for command in (["update"], ["install", "--yes", "--no-install-recommends", *packages]):
            subprocess.run(["apt-get", *command], check=True, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"})
    if not system_chromium() and not Path(playwright.chromium.executable_path).exists():
        with_libraries = ["--with-deps"] if os.geteuid() == 0 else []
        subprocess.run([sys.executable, "-m", "playwright", "install", *with_libraries, "chromium"], check=True)
    return system_chromium() or playwright.chromium.executable_path


def os_release():
    return Path("/etc/os-release").read_text()


# For one package only: while Playwright's event loop runs, Django refuses queries from this thread.
@pytest.fixture(scope="package")
def chromium():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=chromium_program(playwright), args=flags)
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def demo_home(tmp_path_factory, migrated_home):
    """With the sample already loaded, as at a second start."""
    folder = tmp_path_factory.mktemp("template")
    template = Installation(folder / "demo").copy_from(migrated_home)
    loaded = template.attempt(
        "manage", "shell", "-c", "from memoryportal.demo.sample import load_sample; load_sample()"
    )
    assert loaded.returncode == 0, loaded.stderr
    return template.home


@pytest.fixture
def demo(tmp_path, demo_home):
    Installation(tmp_path / "demo").copy_from(demo_home)
    with Installation(tmp_path) as installation:
        yield installation.start("demo")


@pytest.fixture
def open_as(chromium, demo):
    """Signs in by one of the demo's links. Afterwards the console must be clean, and no other host was asked."""
    contexts, complaints = [], []

    def open_as(part, *, expected_errors=(), **options):
        contexts.append(
            chromium.new_context(base_url=demo.url, **{"viewport": {"width": 1280, "height": 900}, **options})
        )
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)

        def note(message):
            if message.type == "error" and not any(expected in message.text for expected in expected_errors):
                complaints.append(message.text)

        page.on("console", note)
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: request.url.startswith(demo.url) or complaints.append(request.url))
        page.goto(demo.announced["links"][part])
        page.get_by_role("main").get_by_role("button").click()
        page.wait_for_url(f"{demo.url}/")
        return page

    yield open_as
    for context in contexts:
        context.close()
    assert complaints == []


def assert_accessible(page):
    """Contrast is checked in both schemes, and the rest in the page's own."""
    quickly = {"preload": False, "resultTypes": ["violations"]}
    results = Axe().run(page, options={**quickly, "rules": {"target-size": {"enabled": True}}})
    assert results.violations_count == 0, results.generate_report()
    schemes = (
        ("light", "dark") if page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches") else ("dark", "light")
    )
    page.emulate_media(color_scheme=schemes[0])
    faults = page.evaluate(
        "async options => (await axe.run(options)).violations", {**quickly, "runOnly": ["color-contrast"]}
    )
    page.emulate_media(color_scheme=schemes[1])
    assert faults == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "The page scrolls sideways."
