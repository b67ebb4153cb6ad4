"""Runs a command in a process of its own, forked from one that has already imported the libraries."""

import io
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path
from subprocess import CompletedProcess

from memoryportal.cli.main import main

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    [
        __name__,
        "django.contrib.postgres.apps",
        "django.contrib.postgres.fields",
        "django.core.management.commands.migrate",
        "django.core.wsgi",
        "django.db.backends.postgresql.base",
        "django.template.defaulttags",
        "django.views.generic",
        "httpx",
        "procrastinate",
        "pydantic.root_model",
        "redis",
        "regex",
        "rich.progress",
    ]
)


def run_command(arguments, environment, stdin=""):
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        process = _forks.Process(target=_become_the_command, args=(arguments, environment, stdin, outputs))
        process.start()
        process.join(120)
        process.kill()
        return CompletedProcess(arguments, process.exitcode, *(path.read_text() for path in outputs))


def _become_the_command(arguments, environment, stdin, outputs):
    sys.stdin = io.StringIO(stdin)
    os.environ.clear()
    os.environ.update(environment)
    for stream, path in zip((sys.stdout, sys.stderr), outputs, strict=True):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), stream.fileno())
    main(arguments)
