"""Calls to addresses that the operator registered, signed as Standard Webhooks specifies."""

import asyncio
import json
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any

import httpx
from standardwebhooks.webhooks import Webhook

SECONDS_A_CALL = 10


class Undelivered(Exception):
    pass


def post_signed(url: str, message: Mapping[str, Any], *, secret: str, message_id: str) -> int:
    """Returns the status. No redirect is followed, and the answer's body is not read."""
    body, now = json.dumps(message), datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(message_id, now, body),
    }
    try:
        # httpx times each read, so a receiver that drips its answer would never run out of time.
        return asyncio.run(asyncio.wait_for(_post(url, body, headers), SECONDS_A_CALL))
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
        raise Undelivered(f"the call failed with {type(error).__name__}") from None


async def _post(url: str, body: str, headers: dict[str, str]) -> int:
    async with (
        httpx.AsyncClient(verify=_trusted_certificates(), timeout=None) as client,
        client.stream("POST", url, content=body, headers=headers) as response,
    ):
        return response.status_code


_trusted_certificates = cache(httpx.create_ssl_context)
