import gc
import io
import logging
import os
from collections.abc import Iterable
from importlib import import_module
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from granian.utils.proxies import wrap_wsgi_with_proxy_headers

logger = logging.getLogger(__name__)

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memoryportal.settings")
_django: Any = get_wsgi_application()
import_module(settings.ROOT_URLCONF)  # Now, so that a broken dependency stops the start and not every request.
gc.freeze()  # What is imported stays, so no collection need look through it again, not even the one at exit.
if settings.TRUSTED_PROXIES:
    _django = wrap_wsgi_with_proxy_headers(_django, trusted_hosts=settings.TRUSTED_PROXIES)


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    if settings.IS_HTTPS:  # The proxy ends TLS. Only a trusted one can say that a request came without it.
        environ["wsgi.url_scheme"] = "https"
    # Django takes a chunked body for an empty one, and a deletion would then run without its options.
    if "HTTP_TRANSFER_ENCODING" in environ:
        body = environ["wsgi.input"].read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
        environ |= {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
    try:
        answer: Iterable[bytes] = _django(environ, start_response)
    except Exception:  # The server's own log is off, because it would quote addresses.
        logger.exception("A request failed, and so did its error page.")
        raise
    return answer
