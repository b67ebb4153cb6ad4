"""Asks a model through OpenAI's protocol, and reads what real servers answer. No error here holds any text."""

import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import httpx

from memoryportal.accounts.models import LanguageModel
from memoryportal.core.retry_after import retry_after
from memoryportal.signing.webhooks import trusted_certificates

SECONDS_TO_ANSWER = 180.0
LONGEST_ANSWER = 2_000_000  # Bytes.
LONGEST_WAIT = 3_600
_TOO_LONG = re.compile(r"context|too long|too large|too many tokens|maximum.{0,30}(?:length|tokens)", re.IGNORECASE)
_THINKING = re.compile(r"^.*</think(?:ing)?>|<think(?:ing)?>.*$", re.DOTALL)
_START = re.compile(r'\{\s*"memories"\s*:')


class ModelFailure(Exception):
    def __init__(self, code: str, *, wait: float | None = None) -> None:
        """With a `wait`, in seconds, the same request may work later."""
        super().__init__(code)
        self.code, self.wait = code, wait


class TooMuch(ModelFailure):
    """Less at a time may work."""


def ask_for_list(model: LanguageModel, messages: Sequence[dict[str, str]], schema: dict[str, Any]) -> list[Any]:
    """The items under "memories". A server that takes no schema is asked for any JSON, and then for plain text."""
    by_schema = {"type": "json_schema", "json_schema": {"name": "memories", "strict": True, "schema": schema}}
    ways: list[dict[str, Any]] = [
        {"temperature": 0, "response_format": by_schema},
        {"response_format": {"type": "json_object"}},
        {},
    ]
    for way in ways:
        response, content = _post(model, {"model": model.name, "messages": messages, **way})
        complaint = "" if response.is_success else content.decode(errors="replace")
        if response.status_code == 413 or (response.status_code in (400, 422, 500) and _TOO_LONG.search(complaint)):
            raise TooMuch("context_too_short")
        if response.status_code not in (400, 422, 501) and not re.search("response_format|schema|grammar", complaint):
            break
    _require_success(response)
    return _items_in(content)


def _post(model: LanguageModel, body: dict[str, Any]) -> tuple[httpx.Response, bytes]:
    address = httpx.URL(model.url)
    address = address.copy_with(path=f"{address.path.rstrip('/').removesuffix('/chat/completions')}/chat/completions")
    headers = {"Authorization": f"Bearer {model.key}"} if model.key else {}
    timeout, deadline = httpx.Timeout(SECONDS_TO_ANSWER, connect=10), time.monotonic() + SECONDS_TO_ANSWER
    content = bytearray()
    try:
        with httpx.stream(
            "POST", address, json=body, headers=headers, timeout=timeout, verify=trusted_certificates()
        ) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > LONGEST_ANSWER:
                    raise ModelFailure("unreadable_answer")
                if time.monotonic() > deadline:
                    raise ModelFailure("timed_out", wait=0)
    except httpx.TimeoutException:
        raise ModelFailure("timed_out", wait=0) from None
    except httpx.HTTPError:
        raise ModelFailure("unreachable", wait=0) from None
    return response, bytes(content)


def _require_success(response: httpx.Response) -> None:
    status = response.status_code
    if status in (408, 429) or (status >= 500 and status != 501):
        raise ModelFailure("rate_limited" if status == 429 else "unavailable", wait=_wait_asked_for(response))
    if not response.is_success:
        raise ModelFailure("key_refused" if status in (401, 403) else "request_refused")


def _wait_asked_for(response: httpx.Response) -> float:
    return min(retry_after(response.headers.get("Retry-After", "")), LONGEST_WAIT)


def _items_in(content: bytes) -> list[Any]:
    try:
        choice = json.loads(content)["choices"][0]
        said, ending = choice["message"].get("content") or "", choice.get("finish_reason")
        text = said if isinstance(said, str) else "".join(part.get("text") or "" for part in said)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ModelFailure("unreadable_answer") from None
    if choice["message"].get("refusal") or ending == "content_filter":
        raise ModelFailure("model_refused")
    answer = _THINKING.sub("", text)
    for items in _lists_in(answer):
        return items
    if ending == "length" or _START.search(answer):
        raise TooMuch("answer_cut_off")
    raise ModelFailure("unreadable_answer")


def _lists_in(answer: str) -> Iterator[list[Any]]:
    """The last first, since a model may think aloud before it answers. A fence or a remark around one does no harm."""
    starts = [found.start() for found in _START.finditer(answer)][-20:]
    for start in reversed(starts or [found.start() for found in re.finditer(r"[\[{]", answer)][:1]):
        with suppress(ValueError, RecursionError):
            value = json.JSONDecoder(strict=False).raw_decode(answer, start)[0]
            if isinstance(items := value.get("memories") if isinstance(value, dict) else value, list):
                yield items
