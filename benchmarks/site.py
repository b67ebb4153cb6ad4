"""A throwaway installation, and the product's own functions as things to time."""

import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from benchmarks import data
from benchmarks.timing import Action
from memoryportal.cli.database import ready

if TYPE_CHECKING:
    from memoryportal.accounts.principal import Principal

PROGRAM = [sys.executable, "-m", "memoryportal"]


def say(step: str) -> None:
    print(step, file=sys.stderr, flush=True)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def forget_settings() -> None:
    """So that no benchmark can touch a real installation."""
    for name in list(os.environ):
        if name == "DATABASE_URL" or (name.startswith("MEMORYPORTAL_") and not name.endswith(("_CACHE", "_PG_BIN"))):
            del os.environ[name]
    os.environ["MEMORYPORTAL_RATE_LIMIT"] = "0"


@contextmanager
def temporary_site() -> Iterator[Path]:
    """Django, on a private database in a folder that is removed afterwards. Models can be imported only inside."""
    folder = Path(tempfile.mkdtemp(prefix="memoryportal-bench-"))
    forget_settings()
    os.environ["MEMORYPORTAL_HOME"] = str(folder)
    try:
        with ready():
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def running(command: list[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True, **options)
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def wait_for_port(port: int) -> None:
    for _ in range(1_200):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    raise TimeoutError(f"Nothing listens on port {port}.")


class Ours:
    """One organisation. Each method prepares an operation and returns it to be timed, as the peers' do.

    A recall and a write carry an idempotency key, as the client's always do.
    """

    def __init__(self, slug: str) -> None:
        from memoryportal.accounts.organisations import create_organisation, find_organisation

        self.organisation = find_organisation(slug) or create_organisation(slug)
        self.token, self.principal = cache(self._token), cache(self._principal)

    def load(self, folder: Path, lines: Iterable[dict[str, Any]]) -> "Ours":
        from memoryportal.transfer.importing import Files, import_files

        import_files(self.organisation, Files([data.write_lines(folder / "data.jsonl", lines)]))
        return self

    def as_if_written(self, subjects: list[str]) -> None:
        """An import files every posting. Writes leave a few records' unfiled, which a recall must then read."""
        from django.db import transaction

        from memoryportal.accounts.people import get_person
        from memoryportal.memories.models import Version
        from memoryportal.memories.search_index import document_of, index_documents

        for number, subject in enumerate(subjects):
            newest = Version.objects.of(get_person(self.organisation, subject)).filter(is_current=True).order_by("-pk")
            with transaction.atomic():
                for version in newest[: number % 11]:
                    index_documents([document_of(version)])

    def recall(self, subject: str, cue: str) -> Action:
        from memoryportal.memories.recall import RecallRequest, recall

        principal, key = self.principal(subject), str(uuid4())
        return lambda: recall(principal, RecallRequest(cue=cue), idempotency_key=key).hits

    def write(self, subject: str, text: str) -> Action:
        from memoryportal.core.drafts import Draft
        from memoryportal.memories.write import write_memory

        principal, evidence = self.principal(subject), {"conversation_id": "chat-0", "turn": 0}
        fields, key = {"text": text, "derivation": "inferred", "evidence": evidence}, str(uuid4())
        return lambda: write_memory(principal, Draft.model_validate(fields), idempotency_key=key)

    def list(self, subject: str) -> Action:
        from memoryportal.memories.filters import RecordFilter
        from memoryportal.memories.read import list_records

        principal = self.principal(subject)
        return lambda: list_records(principal, RecordFilter(), own_only=True).items

    def delete(self, subject: str, position: int) -> Action:
        from memoryportal.deletion.of_records import OneRecord
        from memoryportal.deletion.on_request import delete
        from memoryportal.memories.models import Version
        from memoryportal.signing.fingerprints import wording_fingerprint

        principal = self.principal(subject)
        wording = wording_fingerprint(principal.person.public_id, data.texts_of(subject)[position])
        return partial(
            delete, principal, OneRecord(Version.objects.of(principal.person).get(wording=wording).public_id)
        )

    def request(self, subject: str, path: str) -> Action:
        """A whole request, through Django's handler and middleware, with no socket."""
        from django.test import RequestFactory

        from memoryportal.accounts.sign_in import open_session
        from memoryportal.web.pages import SESSION_COOKIE
        from memoryportal.wsgi import application

        session = open_session(self.principal(subject).person, next_path="/").secret
        headers = {"Authorization": f"Bearer {self.token(subject)}", "Cookie": f"{SESSION_COOKIE}={session}"}
        environ = RequestFactory().get(path, headers=headers).environ
        return lambda: b"".join(application(environ, _require_success))

    def _token(self, subject: str) -> str:
        from memoryportal.accounts.people import get_person
        from memoryportal.accounts.principal import Principal
        from memoryportal.accounts.tokens import create_personal_token

        return create_personal_token(Principal.operator(get_person(self.organisation, subject)), name="bench").secret

    def _principal(self, subject: str) -> "Principal":
        from memoryportal.accounts.credentials import BEARER_KINDS, resolve

        return resolve(self.token(subject), BEARER_KINDS)


def _require_success(status: str, headers: object) -> None:
    if not status.startswith("200"):
        raise RuntimeError(f"The answer was {status}.")


def arguments_of(operation: str, subjects: list[str], number: int) -> tuple[Any, ...]:
    """A round's arguments, the same for every store. No two rounds delete the same record."""
    chance, subject = random.Random(f"{operation} {number}"), subjects[number * 7 % len(subjects)]
    more: dict[str, tuple[Any, ...]] = {
        "recall": (data.cue_for(subject, chance),),
        "write": (data.sentence(chance),),
        "delete": (1 + number // len(subjects),),
    }
    return (subject, *more.get(operation, ()))
