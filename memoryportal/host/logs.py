"""Log lines that cannot carry anyone's words."""

import logging
import traceback


class ContentFreeFormatter(logging.Formatter):
    """Shows a request by its route, and an exception by its type and frames.

    A path can hold a sign-in token, and an exception's message can quote the row or the input that caused it.
    """

    def format(self, record: logging.LogRecord) -> str:
        request = getattr(record, "request", None)
        if hasattr(request, "resolver_match"):
            route = getattr(request.resolver_match, "route", "(no route)")  # type: ignore[union-attr]
            message = f"{getattr(record, 'status_code', 'failed')} on /{route}"
        else:
            message = record.getMessage()
        line = f"{self.formatTime(record)} {record.levelname} {record.name}: {message}"
        error = record.exc_info[1] if record.exc_info else None
        if error is None:
            return line
        return f"{line}\n{''.join(traceback.format_tb(error.__traceback__))}{type(error).__qualname__}"
