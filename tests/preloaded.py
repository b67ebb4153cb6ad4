"""Imports the whole product once, for the commands and servers that are forked from here.

Importing is nearly all of a start. Each fork still reads its own settings, and is a process of its own.
"""

import multiprocessing
import os
import runpy
import sys
from importlib import import_module

import django
from django.conf import settings
from django.db import connections
from django.template import engines
from django.utils.functional import empty
from django.utils.module_loading import autodiscover_modules

import memoryportal
from memoryportal.cli.processes import Children
from memoryportal.core.rare_words import rare_patterns
from tests.empty_tables import worked_out_once

_THE_SAME_EVERYWHERE = {
    *("ABSOLUTE_URL_OVERRIDES", "DEBUG", "DEFAULT_AUTO_FIELD", "DEFAULT_EXCEPTION_REPORTER", "DEFAULT_TABLESPACE"),
    *("FORCE_SCRIPT_NAME", "INSTALLED_APPS", "LANGUAGE_CODE", "LOCALE_PATHS", "LOGGING", "LOGGING_CONFIG"),
    *("MIDDLEWARE", "PROCRASTINATE_AUTODISCOVER_MODULE_NAME", "SESSION_COOKIE_NAME", "SESSION_ENGINE", "TEMPLATES"),
    "USE_I18N",
}


def load_the_product():
    os.environ["DJANGO_SETTINGS_MODULE"] = "memoryportal.settings"
    rare_patterns(["Reads the lists of words."])
    django.setup()
    for module in ("memoryportal.urls", "granian"):
        import_module(module)
    restore = import_module("memoryportal.recovery.restore")
    restore._migrate = worked_out_once(restore._migrate)
    autodiscover_modules("tasks")
    engines.all()  # Now, because an app has added its loader to the settings that are about to be forgotten.
    kept = set(filter(str.isupper, vars(settings))) - {"DATABASES"}
    assert kept <= _THE_SAME_EVERYWHERE, f"Read while importing, and so wrong in a fork: {kept - _THE_SAME_EVERYWHERE}"


def forget_the_settings():
    settings._wrapped = empty
    del sys.modules["memoryportal.settings"], memoryportal.settings, connections["default"], connections.settings
    connections._settings = None


class ForkedChild:
    """Stands in for the `subprocess.Popen` with which `serve` runs a module."""

    def __init__(self, module, arguments):
        ends_with_us, self._never_written = os.pipe()
        self._process = multiprocessing.get_context("fork").Process(target=_run, args=(module, arguments, ends_with_us))
        self._process.start()
        os.close(ends_with_us)
        self.terminate, self.kill = self._process.terminate, self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, _seconds):
        self._process.join()  # One that will not stop fails its test, in Server.stop.


def _run(module, arguments, stdin):
    os.dup2(stdin, 0)
    os.dup2(2, 1)
    forget_the_settings()
    os.closerange(3, 1024)  # The parent's locks and its connection.
    sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__")


def _fork_child(children, name, module, *arguments):
    children._running[name] = ForkedChild(module, arguments)


load_the_product()
forget_the_settings()
Children.start = _fork_child
# The web server asks for workers that start afresh.
multiprocessing.set_start_method = lambda _: multiprocessing.context._force_start_method("fork")
