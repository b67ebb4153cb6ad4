import os
import socket
from collections.abc import Callable
from http.client import HTTPConnection
from typing import Annotated, Any

import typer

from memoryportal.cli.database import ready
from memoryportal.cli.output import Json, answer
from memoryportal.cli.processes import supervised
from memoryportal.cli.safety import require_safe_address
from memoryportal.cli.vector_progress import count_waiting, show_until_caught_up
from memoryportal.core.errors import Unavailable
from memoryportal.host import home

Port = Annotated[int, typer.Option(min=1, max=65535)]
Semantic = Annotated[bool, typer.Option("--semantic", help="Also recall by meaning, with a small local model.")]
Announcement = Callable[[], tuple[dict[str, Any], str]]

_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def serve(
    host: str = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, typer.Option(min=1, max=64, help="Web processes.")] = 1,
    no_migrate: Annotated[bool, typer.Option("--no-migrate", help="Refuse a database that is not up to date.")] = False,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Leave jobs to a separate `worker`.")] = False,
    as_json: Json = False,
    semantic: Semantic = False,
) -> None:
    """Run the database, the web server and the job worker until SIGINT or SIGTERM."""
    switch_semantic_on(semantic)
    require_safe_address(host)
    _serve(host, port, workers=workers, migrate=not no_migrate, jobs=not no_worker, as_json=as_json)


def demo(port: Port = 8000, as_json: Json = False, semantic: Semantic = False) -> None:
    """Serve a fictional organisation, in a home of its own, and print sign-in links."""
    switch_semantic_on(semantic)
    home.home_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    os.environ["MEMORYPORTAL_HOME"] = str(home.home_folder() / "demo")
    for shared_folder in ("MEMORYPORTAL_LEDGER", "MEMORYPORTAL_UPLOADS"):
        os.environ.pop(shared_folder, None)
    require_safe_address("127.0.0.1")
    _serve("127.0.0.1", port, workers=1, migrate=True, as_json=as_json, extras=_demo_links)


def switch_semantic_on(wanted: bool) -> None:
    """Call it before the settings are read. Child processes inherit it, and a model that is named stays."""
    if wanted and os.environ.get("MEMORYPORTAL_SEMANTIC", "").strip().lower() in ("", "0", "off", "false"):
        os.environ["MEMORYPORTAL_SEMANTIC"] = "1"


def _serve(
    host: str,
    port: int,
    *,
    workers: int,
    migrate: bool,
    as_json: bool,
    jobs: bool = True,
    extras: Announcement = lambda: ({}, ""),
) -> None:
    address = free_address(host, port)
    reachable = _EVERY_ADDRESS.get(address, address)
    shown = _EVERY_ADDRESS.get(host, host)
    home.remember_url(f"http://[{shown}]:{port}" if ":" in shown else f"http://{shown}:{port}")
    with supervised() as children, ready(migrate=migrate):
        _require_model()
        document, text = extras()
        waiting = count_waiting()
        children.start("web", "memoryportal.cli.web_server", address, str(port), str(workers))
        if jobs:
            children.start("worker", "memoryportal", "worker", "--child")
        while not _is_healthy(reachable, port):
            if not children.still_running(after=0.05):
                return
        url = home.public_url()
        home.remember_url(url)  # For commands that are run without MEMORYPORTAL_URL.
        answer(as_json, {"url": url, **document}, f"Memory Portal is at {url}. Ctrl-C stops it.{text}")
        show_until_caught_up(waiting, lambda: children.still_running(after=0.2))
        while children.still_running(after=0.2):
            pass


def _require_model() -> None:
    """A wrong name must stop the start, and not fail each request."""
    from memoryportal.memories.embeddings import embedder

    embedder()


def free_address(host: str, port: int) -> str:
    """The web server shares its port among its workers, so it would silently share it with another server too."""
    try:
        family, *_, (address, *_) = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        socket.create_server((address, port), family=family).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise Unavailable(f"Cannot listen on {host}:{port} ({cause}); choose another --port or --host.") from None
    return str(address)


def _is_healthy(address: str, port: int) -> bool:
    probe = HTTPConnection(address, port, timeout=5)
    try:
        probe.request("GET", "/healthz")
        return probe.getresponse().status == 200
    except OSError:
        return False
    finally:
        probe.close()


def _demo_links() -> tuple[dict[str, Any], str]:
    from memoryportal.demo.sample import SLUG, THINGS_TO_TRY, fresh_key, load_sample, sign_in_links

    organisation = load_sample()
    links, key = sign_in_links(organisation), fresh_key(organisation)
    text = "\n".join(
        [
            "\n\nSign in as (each link works once; start the demo again for new ones):",
            *(f"  {part:<10} {url}" for part, url in links.items()),
            "\nThings to try:",
            *(f"  {part:<10} {task}" for part, task in THINGS_TO_TRY.items()),
            f"\nThe API is described at {home.public_url()}/v1/docs. An application key to try it with:\n  {key}",
            f"\nOther commands reach this demo with --org {SLUG} and MEMORYPORTAL_HOME={home.home_folder()}",
        ]
    )
    return {"org": SLUG, "home": str(home.home_folder()), "links": links, "key": key}, text
