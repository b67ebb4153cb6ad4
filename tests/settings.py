"""The product's own settings, in a home that lasts for one test run."""

import atexit
import gc
import os
import shutil
import tempfile

import wordfreq  # noqa: F401  # Its import looks through every loaded module, which takes seconds later on.

gc.set_threshold(50_000)  # As the product's own processes do.
os.environ["MEMORYPORTAL_HOME"] = tempfile.mkdtemp(
    prefix="memoryportal-test-", dir=os.environ.get("PYTEST_DEBUG_TEMPROOT")
)
atexit.register(shutil.rmtree, os.environ["MEMORYPORTAL_HOME"], ignore_errors=True)
os.environ["MEMORYPORTAL_DATABASE_MB"] = "64"  # The tests start it hundreds of times, and a large one starts slowly.
for name in (
    "MEMORYPORTAL_URL",
    "MEMORYPORTAL_RATE_LIMIT",
    "MEMORYPORTAL_SECRET_KEY",
    "MEMORYPORTAL_LEDGER",
    "MEMORYPORTAL_UPLOADS",
    "MEMORYPORTAL_SEMANTIC",
):
    os.environ.pop(name, None)

from memoryportal.settings import *  # noqa: E402, F403

WHITENOISE_AUTOREFRESH = True  # Or each test client would list the static files. Real servers are not affected.
MIDDLEWARE = ["tests.settings.with_length", *MIDDLEWARE]  # noqa: F405


def with_length(get_response):
    """As the real server adds it. Without it, Django's opens a connection to the database for each request."""

    def middleware(request):
        response = get_response(request)
        if not response.streaming:
            response["Content-Length"] = len(response.content)
        return response

    return middleware
