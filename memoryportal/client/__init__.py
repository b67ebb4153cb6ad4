"""A client of the HTTP API. It needs no Django settings and no database."""

from memoryportal.client.clients import AsyncClient, Client
from memoryportal.client.models import Record
from memoryportal.client.offline import OfflinePortal
from memoryportal.client.problems import (
    Conflict,
    Forbidden,
    Gone,
    Invalid,
    MemoryOff,
    MemoryPortalError,
    NotFound,
    Pinned,
    RateLimited,
    Suppressed,
    Unauthenticated,
    Unavailable,
)

__all__ = [
    "AsyncClient",
    "Client",
    "Conflict",
    "Forbidden",
    "Gone",
    "Invalid",
    "MemoryOff",
    "MemoryPortalError",
    "NotFound",
    "OfflinePortal",
    "Pinned",
    "RateLimited",
    "Record",
    "Suppressed",
    "Unauthenticated",
    "Unavailable",
]
