"""Calls to addresses that the operator registered, signed as Standard Webhooks specifies."""

import base64
import json
import secrets
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import httpx
from standardwebhooks.webhooks import Webhook


class Undelivered(Exception):
    pass


def new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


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
        with httpx.stream("POST", url, content=body, headers=headers, timeout=10) as response:
            return response.status_code
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Undelivered(f"the call failed with {type(error).__name__}") from None
