"""Runs a command in a process of its own, forked from one that has already imported the libraries, or everything."""

import gc
import io
import multiprocessing
import os
import sys
import tempfile
from multiprocessing import forkserver
from pathlib import Path
from subprocess import CompletedProcess
from unittest.mock import patch

from memoryportal.cli.main import main
from tests.roomy_stack import with_roomy_stack

_LIBRARIES = [
    __name__,
    "dateutil.parser",
    "django.contrib.postgres.apps",
    "django.contrib.postgres.fields",
    "django.core.management.commands.migrate",
    "django.core.wsgi",
    "django.db.backends.postgresql.base",
    "django.template.defaulttags",
    "django.views.generic",
    "httpx",
    "ijson",
    "jinja2",
    "memoryportal.core.deletion_requests",
    "memoryportal.core.holdings",
    "memoryportal.core.messages",
    "procrastinate",
    "pydantic.root_model",
    "redis",
    "regex",
    "rich.progress",
]
_WITH_LIBRARIES, _WITH_EVERYTHING = forkserver.ForkServer(), forkserver.ForkServer()
_WITH_LIBRARIES.set_forkserver_preload(_LIBRARIES)
_WITH_EVERYTHING.set_forkserver_preload([*_LIBRARIES, "tests.preloaded"])


def run_command(arguments, environment, stdin="", *, preloaded=False):
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        process = start_command(arguments, environment, outputs, stdin=stdin, preloaded=preloaded)
        process.join(120)
        process.kill()
        return CompletedProcess(arguments, process.exitcode, *(path.read_text() for path in outputs))


def start_command(arguments, environment, outputs, *, stdin="", program=None, preloaded=False):
    """In a session of its own, appending to the two files. A `program` starts afresh, as from a shell."""
    forks, parent = multiprocessing.get_context("forkserver"), _WITH_EVERYTHING if preloaded else _WITH_LIBRARIES
    process = forks.Process(target=_become_the_command, args=(arguments, environment, stdin, outputs, program))
    with patch.object(forkserver, "connect_to_new_process", parent.connect_to_new_process):
        process.start()
    return process


def _become_the_command(arguments, environment, stdin, outputs, program):
    os.setsid()
    gc.freeze()  # A collection would copy every page that was inherited.
    gc.set_threshold(50_000)  # As the program's own entry point does.
    sys.stdin = io.StringIO(stdin)
    os.environ.clear()
    os.environ.update(environment)
    for stream, path in zip((sys.stdout, sys.stderr), outputs, strict=True):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream.fileno())
    if program:
        os.execv(program[0], [*program, *arguments])
    with_roomy_stack(main)(arguments)
