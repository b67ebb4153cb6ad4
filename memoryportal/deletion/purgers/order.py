"""What a purger is asked to do, and how it says that it could not."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Order:
    receipt_id: str
    subject: str | None  # None when it must not be told, or is no longer known.
    for_everyone: bool  # A shared record may be in anyone's cache.
    record_ids: list[str]
    external_ids: list[str]


class NotPurged(Exception):
    """Its message is stored and shown to the operator, so it must not quote the store's own answer."""
