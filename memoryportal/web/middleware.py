from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from memoryportal.core.errors import TooLarge
from memoryportal.web.failures import refused

Handler = Callable[[HttpRequest], HttpResponse]


def never_stored(get_response: Handler) -> Handler:
    """No cache may keep an answer: it would outlive a deletion, and Back would show the deleted text."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response["Cache-Control"] = "no-store"
        return response

    return middleware


def limited_uploads(get_response: Handler) -> Handler:
    """Django's own limit leaves files out, and would write any amount of them to disk."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.content_type == "multipart/form-data":
            length, is_upload = request.META.get("CONTENT_LENGTH") or "", request.path == "/import"
            limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE + (settings.LARGEST_UPLOAD if is_upload else 0)
            if length.isdecimal() and int(length) > limit:
                return refused(request, TooLarge("", code="upload_too_large" if is_upload else None))
        return get_response(request)

    return middleware
