"""A stand-in for the server, for applications' own tests. It opens no socket, records nothing and charges nothing."""

import json
import re
import threading
from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import httpx
from pydantic import NonNegativeInt

from memoryportal.client.clients import AsyncClient, Client
from memoryportal.client.offline_account import Account
from memoryportal.client.offline_answers import Json, now, policy, with_evidence_limit
from memoryportal.client.offline_deletions import Deletions
from memoryportal.core.errors import Forbidden, Invalid, Refusal, Unauthenticated
from memoryportal.core.idempotency import checked_key
from memoryportal.core.ids import new_id
from memoryportal.core.limits import Label, checked

_DELETION_ROUTES: dict[str, Callable[..., Json]] = {
    "POST /memory/delete": Deletions.delete_many,
    "POST /conversations/{}/delete": Deletions.delete_conversation,
    "POST /conversations/{}/turns/delete": Deletions.delete_turns,
    "POST /memory/{}/delete": Deletions.delete,
    "GET /receipts/{}": Deletions.receipt,
}
_ROUTES: dict[str, Callable[..., Json]] = {
    "GET /consent": Account.read_consent,
    "POST /consent": Account.set_consent,
    "POST /portal-links": Account.portal_link,
    "POST /conversations/{}/turns": Account.add_turns,
    "POST /conversations/{}/messages": Account.add_messages,
    "POST /memory": Account.write,
    "POST /memory/batch": Account.write_many,
    "POST /memory/{}/amend": Account.amend,
    "GET /memory": Account.list_records,
    "POST /recall": Account.recall,
    "POST /memory/used": Account.used,
    "POST /memory/confirm": Account.confirm_many,
    "GET /memory/{}": Account.get,
    "POST /memory/{}/correct": Account.correct,
    "POST /memory/{}/confirm": Account.confirm,
    "POST /memory/{}/restore": Account.restore,
    "GET /namespaces": Account.namespaces,
    "GET /usage": Account.usage,
    **_DELETION_ROUTES,
}
_TAKE_A_KEY = {Account.write, Account.write_many, Account.recall}
_BLOCKED_INPUT = {"/recall": "recall_cue", "/memory/used": "none"}


class OfflinePortal:
    """One organisation, in memory. What it does not imitate is an error with the code `not_in_fixture`."""

    url = "http://offline.invalid"
    key = "mp_app_offline"

    def __init__(self) -> None:
        self._accounts: dict[str, Account] = defaultdict(Account)
        self._tokens: dict[str, Account] = {}
        self._lock = threading.Lock()
        self.transport = httpx.MockTransport(self._answer)

    def client(self) -> Client:
        """It holds the application key."""
        return Client(self.url, self.key, transport=self.transport)

    def async_client(self) -> AsyncClient:
        return AsyncClient(self.url, self.key, transport=self.transport)

    def _answer(self, request: httpx.Request) -> httpx.Response:
        path = request.url.path.removeprefix("/v1")
        try:
            with self._lock:
                return httpx.Response(200, json=self._route(request, path))
        except Refusal as refusal:
            problem: Json = {"status": refusal.status, "code": refusal.code, "detail": refusal.detail}
            if refusal.code == "consent_required":
                problem["data_policy"] = policy(_BLOCKED_INPUT.get(path, "submitted_text"), "blocked_consent")
            return httpx.Response(refusal.status, json=problem, headers={"Content-Type": "application/problem+json"})

    def _route(self, request: httpx.Request, path: str) -> Any:
        secret = request.headers.get("Authorization", "").removeprefix("Bearer ")
        query = dict(request.url.params)
        most = query.pop("evidence_limit", None)
        given = json.loads(request.content) if request.content else query
        if secret != self.key and secret not in self._tokens:
            raise Unauthenticated("Use the fixture's own client, or a token that it minted.")
        if (path == "/tokens") != (secret == self.key):
            raise Forbidden("The key mints tokens, and a token does the rest; see `acting_for`.")
        if path == "/tokens":
            token = new_id("mp_user")
            self._tokens[token] = account = self._accounts[checked(Label, given["subject"], name="subject")]
            return {"token": token, "expires_at": now(timedelta(hours=1)), "person": account.id}
        for route, action in _ROUTES.items():
            if named := re.fullmatch(route.replace("{}", "([^/]+)"), f"{request.method} {path}"):
                account, key = self._tokens[secret], request.headers.get("Idempotency-Key")
                if action in _TAKE_A_KEY:
                    answer = action(account, given, None if key is None else checked_key(key))
                else:
                    answer = action(account.deletions if route in _DELETION_ROUTES else account, given, *named.groups())
                return answer if most is None else with_evidence_limit(answer, checked(NonNegativeInt, most))
        raise Invalid("The offline fixture lacks this route; test it against a server.", code="not_in_fixture")
