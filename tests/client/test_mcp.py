"""The SDK's own client, against the real command."""

import os
import socket
import subprocess
from contextlib import ExitStack, suppress

import httpx2
import pytest
from anyio.from_thread import start_blocking_portal

from memoryportal.accounts.organisations import change_settings
from tests.clients import ok, signed_in, signed_in_by, tables_containing, words_of
from tests.installation import PROGRAM, eventually, free_port

FACT = {"fact": "Keeps a heron.", "derivation": "stated", "words": "My heron is Quillon."}


@pytest.fixture
def connect(served):
    """Gives a function that calls a tool, and answers with its result or its error's text."""
    from mcp import Client

    def connect(transport):
        client = stack.enter_context(loop.wrap_async_context_manager(Client(transport)))

        def call(tool, **arguments):
            result = loop.call(client.call_tool, tool, arguments)
            return result.content[0].text if result.is_error else result.structured_content

        call.tools = loop.call(client.list_tools).tools
        return call

    with start_blocking_portal() as loop, ExitStack() as stack:
        yield connect


@pytest.fixture(scope="module")
def http_server(live_server):
    port = free_port()

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(
        [*PROGRAM, "mcp", "--port", str(port)], env=os.environ | {"MEMORYPORTAL_URL": live_server.url}
    ) as process:
        eventually(listens)
        yield f"http://127.0.0.1:{port}/mcp"
        process.terminate()


@pytest.fixture
def over_http(connect, http_server):
    from mcp.client.streamable_http import streamable_http_client

    def over_http(secret, headers=()):
        http = httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {secret}".strip(), **dict(headers)}, trust_env=False
        )
        return connect(streamable_http_client(http_server, http_client=http))

    return over_http


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_fact_from_remembering_to_its_refusal(transport, connect, over_http, api, odile):
    from mcp import StdioServerParameters

    token, browser = api(odile).secret, signed_in(odile)
    command = StdioServerParameters(
        command=PROGRAM[0], args=[*PROGRAM[1:], "mcp"], env=os.environ | {"MEMORYPORTAL_TOKEN": token}
    )
    call = connect(command) if transport == "stdio" else over_http(token)
    parameters = {name for tool in call.tools for name in tool.input_schema["properties"]}
    assert parameters == {"fact", "derivation", "words", "cue", "limit", "cursor", "id", "words_too", "conversation_id"}

    remembered = call("remember", **FACT)
    assert "in words that the assistant reported as yours: My heron is Quillon." in words_of(browser.get("/"))
    assert tables_containing("Quillon") == {"conversations_turn"}
    assert [memory["id"] for memory in call("recall", cue="heron")["memories"]] == [remembered["id"]]
    browser.post(f"/memories/{remembered['id']}/delete", {"block": "on"})

    assert call("recall", cue="heron")["memories"] == []
    for change in ({}, {"fact": "Has a bird."}, {"words": "Otherwords"}):
        assert "deleted or corrected earlier" in call("remember", **FACT | change)
    assert tables_containing("Otherwords") == set()


def test_two_users_behind_one_key(over_http, key, pellam, hers, his):
    change_settings(pellam, {"conversation_url": "https://chat.example/c/{conversation_id}"})
    odile = over_http(key.secret, {"X-OpenWebUI-User-Id": "odile", "X-OpenWebUI-Chat-Id": "chat-7"})
    bram = over_http(
        key.secret, {"X-LibreChat-User-Id": "bram", "X-LibreChat-Conversation-Id": "{{LIBRECHAT_BODY_CONVERSATIONID}}"}
    )
    first = odile("remember", **FACT)
    bram("remember", **FACT | {"fact": "Has seen a heron."})

    assert [[memory["text"] for memory in call("recall", cue="heron")["memories"]] for call in (odile, bram)] == [
        ["Keeps a heron."],
        ["Has seen a heron."],
    ]
    assert "no such record" in bram("forget", id=first["id"])
    corrected = odile("correct", id=first["id"], **FACT | {"fact": "Keeps two.", "words": "Two now."})
    assert (hers.record(corrected)["evidence"]["deep_link"], hers.record(corrected)["evidence"]["quote"]) == (
        "https://chat.example/c/chat-7",
        "Two now.",
    )
    forgotten = odile("forget", id=corrected["id"])
    assert (forgotten["receipt"]["versions_deleted"], odile("list_memories")["memories"]) == (1, [])
    assert len(ok(his.get("/memory"))["records"]) == 1


def test_nobody_is_pooled_and_a_refusal_says_where_to_turn_memory_on(over_http, key, pellam):
    for headers in (
        {},
        {"X-OpenWebUI-User-Id": ""},
        {"X-User-Id": "{{LIBRECHAT_USER_ID}}"},
        {"X-User-Id": "a", "X-OpenWebUI-User-Id": "b"},
    ):
        assert "user header" in over_http(key.secret, headers)("remember", **FACT)
    assert not pellam.person_set.exists()
    newcomer = over_http(key.secret, {"X-User-Id": "newcomer"})

    link = newcomer("remember", **FACT).split()[-1]

    signed_in_by(link).post("/settings/consent", {"state": "granted"})
    assert newcomer("remember", **FACT)["outcome"] == "created"


def test_no_web_page_may_call_it(http_server):
    assert httpx2.post(http_server, headers={"Origin": "http://localhost:3000"}, trust_env=False).status_code == 403


def test_a_connection_test_fails_without_a_live_credential_and_passes_behind_a_proxy(http_server, key):
    def ping(secret):
        headers = {
            "Authorization": f"Bearer {secret}".strip(),
            "Host": "memory.example",
            "Accept": "application/json, text/event-stream",
        }
        message = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        return httpx2.post(http_server, json=message, headers=headers, trust_env=False).status_code

    assert [ping(secret) for secret in ("", "mp_app_" + "0" * 48, key.secret)] == [401, 401, 200]


def test_a_small_model_gets_plain_schemas_and_is_forgiven(over_http, key, user_token):
    ok(user_token("José").post("/consent", {"state": "granted"}))
    call = over_http(key.secret, {"X-User-Id": "José".encode()})
    keywords = {name for tool in call.tools for each in tool.input_schema["properties"].values() for name in each}

    assert keywords <= {"type", "title", "description", "default", "enum"}
    assert "at most 8,000" in call("remember", **FACT | {"words": " "})
    assert call("remember", **FACT | {"derivation": "Stated"})["outcome"] == "created"
    for arguments in ({"limit": ""}, {"limit": None, "cursor": "null"}, {"limit": "5", "cursor": None}, {"limit": 0}):
        assert len(call("list_memories", **arguments)["memories"]) == 1
    assert call("recall", cue=2024) == {"memories": []}
    assert len(call("recall", cue="heron " * 2_000)["memories"]) == len(user_token("José").texts()) == 1
