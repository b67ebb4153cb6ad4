"""The two clients. They differ only in how they wait."""

import asyncio
import copy
import os
import random
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import aclosing, closing
from dataclasses import replace
from functools import wraps
from hashlib import sha256
from typing import IO, Any, Concatenate, ParamSpec, Self, TypeVar

import httpx
from pydantic import ValidationError
from pydantic_core import to_json, to_jsonable_python

from memoryportal.client import calls
from memoryportal.client.calls import A, Call, Messages
from memoryportal.client.models import Learning, Page, UserToken
from memoryportal.client.problems import (
    Invalid,
    MemoryPortalError,
    RateLimited,
    Unauthenticated,
    Unavailable,
    error_of,
    unreachable,
)

P = ParamSpec("P")
T = TypeVar("T")
LONGEST_WAIT_SECONDS = 10


class _Base:
    def __init__(self, url: str | None, token: str | None, retries: int) -> None:
        self.url = (url or os.environ.get("MEMORYPORTAL_URL") or "http://127.0.0.1:8000").rstrip("/")
        self._token = (os.environ.get("MEMORYPORTAL_TOKEN", "") if token is None else token).strip()
        self._retries = retries
        self._renewal: tuple[Self, Call[UserToken]] | None = None  # Who minted its token, and how.

    def with_token(self, token: str) -> Self:
        """Another credential on the same connections."""
        other = copy.copy(self)
        other._token, other._renewal = token, None
        return other

    def _renewing(self, minting: Call[UserToken], minted: UserToken) -> Self:
        other = self.with_token(minted.token)
        other._renewal = self, minting
        return other

    def _request(self, http: httpx.Client | httpx.AsyncClient, call: Call[Any]) -> httpx.Request:
        address, key = f"{self.url}/v1{call.path}", call.idempotency_key
        if not (self._token.isascii() and self._token.isprintable()):
            raise Unauthenticated("The token has characters that no token has; copy it again.", code="unauthenticated")
        if key is not None and not (key and key == key.strip() and key.isprintable()):
            raise Invalid("idempotency_key: must be printable, with no space at either end.", code="invalid")
        given = {name: value for name, value in call.fields.items() if value is not None or call.sends_none}
        headers = {b"Authorization": f"Bearer {self._token}".encode()} if self._token else {}
        try:
            if key is not None:
                headers[b"Idempotency-Key"] = (key if key.isascii() else sha256(key.encode()).hexdigest()).encode()
            if call.method == "GET":
                query = to_jsonable_python({**given, **call.query})
                return http.build_request(call.method, address, params=query, headers=headers)
            headers[b"Content-Type"] = b"application/json"
            return http.build_request(call.method, address, params=call.query, content=to_json(given), headers=headers)
        except (ValueError, httpx.InvalidURL) as error:
            raise Invalid(
                "The address, or a field that JSON cannot hold, cannot be sent; mend it.", code="invalid"
            ) from error

    def _wait_before_retry(self, call: Call[Any], error: MemoryPortalError, attempt: int) -> float:
        """Raises the error if there is to be no retry."""
        never_ran = isinstance(error, RateLimited) or isinstance(error.__cause__, httpx.ConnectError)
        seconds = getattr(error, "retry_after", 0) or random.uniform(0.5, 1) * 0.2 * 2**attempt
        may_repeat = never_ran or (call.repeatable and isinstance(error, Unavailable))
        if attempt >= self._retries or not may_repeat or seconds > LONGEST_WAIT_SECONDS:
            raise error
        return float(seconds)


def _read(call: Call[A], response: httpx.Response) -> A:
    if not response.is_success:
        raise error_of(response)
    try:
        return call.answer.model_validate_json(response.content)
    except ValidationError:
        raise error_of(response) from None


def _pauses(seconds: float) -> Iterator[float]:
    deadline, pause = time.monotonic() + seconds, 0.05
    while (left := deadline - time.monotonic()) > 0:
        yield min(pause, left)
        pause = min(1.5 * pause, 2)


def _after(call: Call[A], page: Page[Any]) -> Call[A] | None:
    return replace(call, fields={**call.fields, "cursor": page.next_cursor}) if page.next_cursor else None


def _sent(describe: Callable[P, Call[A]]) -> Callable[Concatenate["Client", P], A]:
    @wraps(describe)
    def send(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> A:
        return self._send(describe(*args, **kwargs))

    return send


def _paged(describe: Callable[P, Call[Page[T]]]) -> Callable[Concatenate["Client", P], Iterator[T]]:
    @wraps(describe)
    def items(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        call: Call[Page[T]] | None = describe(*args, **kwargs)
        while call:
            page = self._send(call)
            yield from page.items
            call = _after(call, page)

    return items


def _awaited(describe: Callable[P, Call[A]]) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, A]]:
    @wraps(describe)
    async def send(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> A:
        return await self._send(describe(*args, **kwargs))

    return send


def _async_paged(describe: Callable[P, Call[Page[T]]]) -> Callable[Concatenate["AsyncClient", P], AsyncIterator[T]]:
    @wraps(describe)
    async def items(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> AsyncIterator[T]:
        call: Call[Page[T]] | None = describe(*args, **kwargs)
        while call:
            page = await self._send(call)
            for item in page.items:
                yield item
            call = _after(call, page)

    return items


class Client(_Base):
    """`url` and `token` default to MEMORYPORTAL_URL and MEMORYPORTAL_TOKEN. Threads may share one."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        retries: int = 3,
        timeout: float = 30,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        super().__init__(url, token, retries)
        self._http = httpx.Client(timeout=timeout, transport=transport)

    mint_token = _sent(calls.mint_token)
    portal_link = _sent(calls.portal_link)
    consent = _sent(calls.consent)
    set_consent = _sent(calls.set_consent)
    add_turns = _sent(calls.add_turns)
    add_messages = _sent(calls.add_messages)
    learning = _sent(calls.learning)
    write = _sent(calls.write)
    write_many = _sent(calls.write_many)
    amend = _sent(calls.amend)
    recall = _sent(calls.recall)
    used = _sent(calls.used)
    rank = _sent(calls.rank)
    namespaces = _sent(calls.namespaces)
    get = _sent(calls.get)
    appearances = _sent(calls.appearances)
    correct = _sent(calls.correct)
    confirm = _sent(calls.confirm)
    confirm_many = _sent(calls.confirm_many)
    review = _sent(calls.review)
    restore = _sent(calls.restore)
    delete = _sent(calls.delete)
    delete_many = _sent(calls.delete_many)
    delete_conversation = _sent(calls.delete_conversation)
    delete_turns = _sent(calls.delete_turns)
    receipt = _sent(calls.receipt)
    usage = _sent(calls.usage)
    capabilities = _sent(calls.capabilities)
    list_page = _sent(calls.records)
    records = _paged(calls.records)
    turns = _paged(calls.turns)
    receipts = _paged(calls.receipts)
    operations = _paged(calls.operations)
    access_log = _paged(calls.access_log)

    def acting_for(
        self, subject: str, *, name: str | None = None, ttl_seconds: int | None = None, create: bool = True
    ) -> Self:
        """With an application key: a client that acts as one person. It gets a new token when its own runs out."""
        minting = calls.mint_token(subject, name=name, ttl_seconds=ttl_seconds, create=create)
        return self._renewing(minting, self._send(minting))

    def learn(
        self, conversation_id: str, messages: Messages | None = None, *, namespace: str | None = None, wait: float = 60
    ) -> Learning:
        """Stores any `messages`, and learns from the new turns. After `wait` seconds it may still be queued."""
        learning = self._send(calls.learn(conversation_id, messages, namespace))
        for pause in _pauses(wait):
            if learning.status != "queued":
                break
            time.sleep(pause)
            learning = self.learning(learning.learning_id)
        return learning

    def export(self, file: IO[bytes], *, format: str = "json") -> None:
        try:
            with closing(self._response(calls.export(format), stream=True)) as response:
                if not response.is_success:
                    response.read()
                    raise error_of(response)
                file.writelines(response.iter_bytes())
        except httpx.HTTPError as error:
            raise unreachable(error) from error

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _send(self, call: Call[A]) -> A:
        attempt = 0
        while True:
            try:
                try:
                    return _read(call, self._response(call))
                except httpx.HTTPError as error:
                    raise unreachable(error) from error
            except MemoryPortalError as error:
                time.sleep(self._wait_before_retry(call, error, attempt))
                attempt += 1

    def _response(self, call: Call[Any], *, stream: bool = False) -> httpx.Response:
        response = self._http.send(self._request(self._http, call), stream=stream)
        if response.status_code != 401 or self._renewal is None:
            return response
        response.close()
        minter, minting = self._renewal
        self._token = minter._send(minting).token
        return self._http.send(self._request(self._http, call), stream=stream)


class AsyncClient(_Base):
    """The same methods as `Client`, to be awaited."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        retries: int = 3,
        timeout: float = 30,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        super().__init__(url, token, retries)
        self._http = httpx.AsyncClient(timeout=timeout, transport=transport)

    mint_token = _awaited(calls.mint_token)
    portal_link = _awaited(calls.portal_link)
    consent = _awaited(calls.consent)
    set_consent = _awaited(calls.set_consent)
    add_turns = _awaited(calls.add_turns)
    add_messages = _awaited(calls.add_messages)
    learning = _awaited(calls.learning)
    write = _awaited(calls.write)
    write_many = _awaited(calls.write_many)
    amend = _awaited(calls.amend)
    recall = _awaited(calls.recall)
    used = _awaited(calls.used)
    rank = _awaited(calls.rank)
    namespaces = _awaited(calls.namespaces)
    get = _awaited(calls.get)
    appearances = _awaited(calls.appearances)
    correct = _awaited(calls.correct)
    confirm = _awaited(calls.confirm)
    confirm_many = _awaited(calls.confirm_many)
    review = _awaited(calls.review)
    restore = _awaited(calls.restore)
    delete = _awaited(calls.delete)
    delete_many = _awaited(calls.delete_many)
    delete_conversation = _awaited(calls.delete_conversation)
    delete_turns = _awaited(calls.delete_turns)
    receipt = _awaited(calls.receipt)
    usage = _awaited(calls.usage)
    capabilities = _awaited(calls.capabilities)
    list_page = _awaited(calls.records)
    records = _async_paged(calls.records)
    turns = _async_paged(calls.turns)
    receipts = _async_paged(calls.receipts)
    operations = _async_paged(calls.operations)
    access_log = _async_paged(calls.access_log)

    async def acting_for(
        self, subject: str, *, name: str | None = None, ttl_seconds: int | None = None, create: bool = True
    ) -> Self:
        minting = calls.mint_token(subject, name=name, ttl_seconds=ttl_seconds, create=create)
        return self._renewing(minting, await self._send(minting))

    async def learn(
        self, conversation_id: str, messages: Messages | None = None, *, namespace: str | None = None, wait: float = 60
    ) -> Learning:
        learning = await self._send(calls.learn(conversation_id, messages, namespace))
        for pause in _pauses(wait):
            if learning.status != "queued":
                break
            await asyncio.sleep(pause)
            learning = await self.learning(learning.learning_id)
        return learning

    async def export(self, file: IO[bytes], *, format: str = "json") -> None:
        try:
            async with aclosing(await self._response(calls.export(format), stream=True)) as response:
                if not response.is_success:
                    await response.aread()
                    raise error_of(response)
                async for chunk in response.aiter_bytes():
                    file.write(chunk)
        except httpx.HTTPError as error:
            raise unreachable(error) from error

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    async def _send(self, call: Call[A]) -> A:
        attempt = 0
        while True:
            try:
                try:
                    return _read(call, await self._response(call))
                except httpx.HTTPError as error:
                    raise unreachable(error) from error
            except MemoryPortalError as error:
                await asyncio.sleep(self._wait_before_retry(call, error, attempt))
                attempt += 1

    async def _response(self, call: Call[Any], *, stream: bool = False) -> httpx.Response:
        response = await self._http.send(self._request(self._http, call), stream=stream)
        if response.status_code != 401 or self._renewal is None:
            return response
        await response.aclose()
        minter, minting = self._renewal
        self._token = (await minter._send(minting)).token
        return await self._http.send(self._request(self._http, call), stream=stream)
