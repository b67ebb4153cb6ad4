"""Works out whom an MCP call is for. Identity headers are only claims, so they count only beside an application key."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b

from mcp.server.mcpserver.exceptions import ToolError

from memoryportal.client.clients import Client
from memoryportal.client.placeholders import is_a_placeholder
from memoryportal.client.problems import MemoryPortalError
from memoryportal.core.limits import REPORTS_PREFIX, is_conversation_id
from memoryportal.core.wording import plain_wording

USER_HEADERS = ("X-OpenWebUI-User-Id", "X-LibreChat-User-Id", "X-User-Id")
CHAT_HEADERS = ("X-OpenWebUI-Chat-Id", "X-LibreChat-Conversation-Id", "X-Conversation-Id")
_UNSAVED_CHATS = ("temporary:", "local:", "channel:")
_TOKEN_REUSE_SECONDS = 1_800  # Half of a token's life.


@dataclass(frozen=True)
class Caller:
    client: Client
    secret: str
    subject: str | None  # None when the token is the person's own.
    chat: str | None

    def place_of(self, words: str) -> tuple[str, int]:
        """The same words always get the same turn, so that a deletion's guard on that turn knows them again.

        The secret keeps the number from giving away words that have been deleted.
        """
        digest = blake2b(f"{self.secret}\0{self.subject}\0{plain_wording(words)}".encode(), digest_size=12).digest()
        return (self.chat, int.from_bytes(digest[:4]) >> 1) if self.chat else (REPORTS_PREFIX + digest.hex(), 1)

    def link(self, path: str) -> str:
        """Someone behind an application key may have no other way to sign in."""
        return self.client.portal_link(path).url if self.subject else self.client.url + path


class Callers:
    def __init__(self, client: Client, stdio_token: str | None) -> None:
        self.url, self._client, self._stdio_token = client.url, client, stdio_token
        self._acting_for = lru_cache(10_000)(self._mint)
        self._check = lru_cache(10_000)(self._try)

    def has_a_live_credential(self, headers: Mapping[str, str]) -> bool:
        """A yes is remembered for a minute. Each tool's own call is checked afresh."""
        try:
            return bool(secret := _bearer(headers)) and self._check(secret, time.time() // 60)
        except MemoryPortalError as error:
            if error.status != 401:
                raise
            return False

    def _try(self, secret: str, minute: float) -> bool:
        try:
            self._client.with_token(secret).consent()
        except MemoryPortalError as error:
            if error.status != 403:  # Which a key gets, since it acts for nobody.
                raise
            return secret.startswith("mp_app_")
        return True

    def identify(self, headers: Mapping[str, str] | None) -> Caller:
        given = {name.lower(): _as_sent(value).strip() for name, value in (headers or {}).items()}
        secret = self._stdio_token or _bearer(given)
        if not secret:
            raise ToolError("No credential was sent; set a personal token or an application key as the bearer token.")
        chats = [given.get(name.lower(), "") for name in CHAT_HEADERS]
        chat = next(
            (
                id_
                for id_ in chats
                if not is_a_placeholder(id_)
                and is_conversation_id(id_)
                and id_ != "new"
                and not id_.startswith(_UNSAVED_CHATS)
            ),
            None,
        )
        if not secret.startswith("mp_app_"):
            return Caller(self._client.with_token(secret), secret, None, chat)
        subjects = {given[name.lower()] for name in USER_HEADERS if name.lower() in given}
        if len(subjects) != 1 or is_a_placeholder(subject := subjects.pop()):
            raise ToolError(
                "An application key needs one user header with the person's id, and it was missing, twofold or not "
                f"filled in; use a personal token, or send one of {', '.join(USER_HEADERS)}."
            )
        return Caller(self._acting_for(secret, subject, time.time() // _TOKEN_REUSE_SECONDS), secret, subject, chat)

    def _mint(self, key: str, subject: str, period: float) -> Client:
        return self._client.with_token(key).acting_for(subject)


def _bearer(headers: Mapping[str, str]) -> str:
    scheme, _, secret = headers.get("authorization", "").strip().partition(" ")
    return secret.strip() if scheme.lower() == "bearer" and secret.isascii() else ""


def _as_sent(header: str) -> str:
    """The server has read it as Latin-1. That is how JavaScript sends é, while most else sends UTF-8."""
    try:
        return header.encode("latin-1").decode()
    except UnicodeError:
        return header
