from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


def retry_after(header: str) -> float:
    """The seconds that a Retry-After asks for, as a number or a date. 0 if it asks for none."""
    try:
        if header.replace(".", "", 1).strip().isdecimal():
            return float(header)
        return max((parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds(), 0)
    except (ValueError, TypeError):
        return 0
