"""Calls to addresses that the operator registered, signed as Standard Webhooks specifies."""

import asyncio
import json
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

import httpx
from standardwebhooks.webhooks import Webhook

from memoryportal.core.retry_after import retry_after

SECONDS_A_CALL = 10
LONGEST_RETRY_AFTER = 86_400

trusted_certificates = cache(httpx.create_ssl_context)  # Loading them takes longer than most calls.


class Undelivered(Exception):
    pass


class Reply(NamedTuple):
    status: int
    body: bytes


class Refused(Undelivered):
    """An answer that says when to call again, or never to."""

    def __init__(self, status: int, seconds: float) -> None:
        super().__init__(f"the webhook answered {status}")
        self.is_final, self.wait = status == 410, timedelta(seconds=min(seconds, LONGEST_RETRY_AFTER))


def post_signed(
    url: str,
    message: Mapping[str, Any],
    *,
    secret: str,
    message_id: str,
    seconds: float | None = None,
    most_bytes: int = 0,
) -> Reply:
    """No redirect is followed, and the answer's body is read only if it is given room."""
    body, now = json.dumps(message), datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(message_id, now, body),
    }
    try:
        # httpx times each read, so a receiver that drips its answer would never run out of time.
        return asyncio.run(asyncio.wait_for(_post(url, body, headers, most_bytes), seconds or SECONDS_A_CALL))
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
        raise Undelivered(f"the call failed with {type(error).__name__}") from None


async def _post(url: str, body: str, headers: dict[str, str], most_bytes: int) -> Reply:
    async with (
        httpx.AsyncClient(verify=trusted_certificates(), timeout=None) as client,
        client.stream("POST", url, content=body, headers=headers) as response,
    ):
        seconds = retry_after(response.headers.get("Retry-After", ""))
        if response.status_code == 410 or (seconds and response.is_error):
            raise Refused(response.status_code, seconds)
        answer = bytearray()
        if most_bytes:
            async for chunk in response.aiter_bytes():
                answer += chunk
                if len(answer) > most_bytes:
                    raise Undelivered("the answer was too large")
        return Reply(response.status_code, bytes(answer))
