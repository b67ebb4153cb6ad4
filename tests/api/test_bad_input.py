import json
import logging
from urllib.parse import quote

import pytest
from django.db import OperationalError
from hypothesis import given
from hypothesis import strategies as st

from memoryportal.accounts.models import Role
from memoryportal.accounts.people import add_person
from memoryportal.core.drafts import Draft
from memoryportal.host.logs import ContentFreeFormatter
from memoryportal.staff.organisation_log import LogFilter
from tests.clients import ok, refusal, signed_in
from tests.routes import API, PAGES, STAFF_PAGES

INVALID = (422, "invalid")
NINE_DEEP = {"a": [[[[[[[[1]]]]]]]]}
HOSTILE = ["\0", "'; DROP TABLE x; -- % \\ <script>{{7*7}}\u202e", "𝔘" * 300, "-1", "9" * 30, "²", " "]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("text", "Q" * 8001),
        ("text", " \n\u3000"),
        ("text", "Quillon\0"),
        ("text", 5),
        ("derivation", "Quillon"),
        ("scope", "Quillon"),
        ("namespace", ""),
        ("namespace", "Quillon\n"),
        ("key", "Q" * 256),
        ("written_by", "Q" * 256),
        ("external_id", "Quillon\x7f"),
        ("source", {"type": "Quillon"}),
        ("source", {"type": "model_inference", "id": "Q" * 256}),
        ("metadata", {"a": "Q" * 16_384}),
        ("metadata", NINE_DEEP),
        ("metadata", {"Quillon\0": 1}),
        ("metadata", ["Quillon"]),
        ("data", "Q" * 65_536),
        ("data", NINE_DEEP),
        ("evidence", [{"conversation_id": "a", "turn": turn} for turn in range(21)]),
        ("evidence", {"conversation_id": "..."}),
        ("evidence", {"conversation_id": "a\n"}),
        ("evidence", {"conversation_id": "a", "turn": 2**31}),
        ("evidence", {"conversation_id": "a", "turn": True}),
        ("evidence", {"conversation_id": "a", "turn": 1, "start": 5, "end": 5}),
        ("evidence", "Quillon"),
        ("event_time", "Quillon"),
        ("event_time", "2026-01-22T14:06:11"),
        ("expires_at", "0001-01-01T00:00:00+14:00"),
        ("expires_at", 1e18),
        ("user_id", "Quillon"),
    ],
)
def test_a_bad_field_is_named_and_not_repeated(hers, field, value):
    answer = hers.post("/memory", {"text": "Fine.", "derivation": "stated", field: value})

    assert refusal(answer) == INVALID
    assert answer.json()["detail"].startswith(field)
    assert "Quillon" not in answer.json()["detail"]
    assert "QQ" not in answer.json()["detail"]


def test_input_at_each_limit_is_taken(hers):
    wide = "".join(chr(0x20000 + number) for number in range(255))
    text = "".join(chr(0x4E00 + number) for number in range(8000))
    turns = [{"turn": number, "role": "tool", "text": "x" * (200_000 if number == 0 else 1)} for number in range(1000)]
    ok(hers.post(f"/conversations/{'c' * 128}/turns", {"title": wide, "turns": turns}))
    evidence = [{"conversation_id": "c" * 128, "turn": turn} for turn in range(20)]

    hers.write(text, namespace=wide, key=wide, written_by=wide, evidence=evidence, data={"a": [[[[[[[1]]]]]]]})
    hers.write("x" * 8000)

    assert (hers.recalled(text, namespace=wide, limit=200), hers.recalled("x" * 8000)) == ([text], ["x" * 8000])


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"null",
        b"\xff\xfe",
        b"[" * 100_000,
        b'{"text": "\\ud800", "derivation": "stated"}',
        b'{"text": "x", "derivation": "stated", "data": NaN}',
        b'{"text": "x", "derivation": "stated", "data": 1e999}',
        b'{"text": "x", "derivation": "stated", "data": ' + b"9" * 5000 + b"}",
        b'{"text": "x", "derivation": "stated", "key": "k", "supersedes": "mem_1"}',
        b'{"text": "x", "derivation": "stated", "I keep a heron called Quillon": 1}',
    ],
    ids=lambda body: repr(body[-30:]),
)
def test_a_malformed_body_is_invalid(hers, body):
    answer = hers.post("/memory", body)

    assert refusal(answer) == INVALID
    assert b"Quillon" not in answer.content


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/recall", {"cue": "x" * 8001}),
        ("/recall", {"cue": "x", "limit": 201}),
        ("/recall", {"cue": "x", "limit": 0}),
        ("/memory/used", {"ids": ["mem_1"] * 1001}),
        ("/memory/delete", {}),
        ("/memory/delete", {"all": False}),
        ("/memory/delete", {"all": "true"}),
        ("/memory/delete", {"ids": []}),
        ("/memory/delete", {"all": True, "namespace": "a"}),
        ("/memory/delete", {"namespace": "a", "conversations": "delete"}),
        ("/memory/mem_1/confirm", {"user_id": "bram"}),
        ("/conversations/a/turns", {"turns": [{"turn": 1, "role": "user", "text": "x" * 200_001}]}),
        ("/conversations/a/turns", {"turns": [{"turn": n, "role": "user", "text": "x"} for n in range(1001)]}),
        ("/conversations/a%20b/turns", {"turns": [{"turn": 1, "role": "user", "text": "x"}]}),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_other_routes_keep_their_limits(hers, path, body):
    assert refusal(hers.post(path, body)) == INVALID


@pytest.mark.parametrize("query", ["user_id=bram", "limit=201", "limit=1&limit=2", "cursor=x", "cursor=WzEsImEiXQ"])
def test_a_bad_parameter_is_invalid(hers, query):
    answer = hers.client.get(f"/v1/memory?{query}")

    assert refusal(answer) == INVALID
    assert answer.json()["detail"].startswith(query.partition("=")[0])


def test_everything_else_is_a_problem_too(hers, key, monkeypatch):
    assert refusal(key.post("/tokens", {"subject": "a", "ttl_seconds": 86_401})) == INVALID
    assert refusal(hers.post("/memory", b" " * (10 * 2**20 + 1))) == (413, "too_large")
    assert refusal(hers.post("/nowhere")) == (404, "not_found")
    assert refusal(hers.client.delete("/v1/memory")) == (405, "method_not_allowed")

    def fail(*_, **__):
        raise OperationalError

    monkeypatch.setattr("memoryportal.api.routing.resolve", fail)
    assert refusal(hers.get("/memory")) == (503, "unavailable")


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(HOSTILE),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)


@given(field=st.sampled_from(sorted(Draft.model_fields)), value=json_values)
def test_no_value_in_any_field_gives_a_500(hers, field, value):
    body = json.dumps({"text": "Fine.", "derivation": "stated", field: value}).encode()

    assert hers.post("/memory", body).status_code in (200, 201, 404, 422)


@pytest.mark.parametrize("hostile", HOSTILE, ids=lambda value: ascii(value[:9]))
def test_no_id_parameter_or_form_field_gives_a_500(hers, odile, hostile):
    record, browser = hers.write("Fine.", evidence=hers.say("a", 1, "Hi")), signed_in(odile)
    add_person(odile.organisation, "odile", role=Role.ADMIN)
    filters = {
        "/": ["q", "origin", "sort", "namespace", "after", "before"],
        "/admin/log": [*LogFilter.model_fields, "after"],
    }
    names = ["page", "reason", "ticket", "role", "address", "password", "all", "back", "beside", "turn", "text", "name"]
    names += ["state", *filters["/"], *filters["/admin/log"]]
    answers = [hers.get("/memory", **{name: hostile}) for name in ("q", "cursor", "key", "limit", "conversation_id")]

    for route, body, _ in [*API, *((f"{route} page", body, "") for route, body, _ in PAGES + STAFF_PAGES)]:
        method, path, *is_page = route.split()
        ids = [quote(hostile, safe=""), "a" if "conversation" in path else record["id"]]
        for id_ in ids if "{" in path else ids[:1]:
            address = path.format_map(_Always(id_))
            if is_page:
                send = browser.get if method == "GET" else browser.post
                # One bad field can hide the next, so the pages that read many get them one at a time too.
                alone = [{name: hostile} for name in filters.get(path, [])]
                if method == "GET" or "delete" not in path:
                    answers += [send(address, fields) for fields in [dict.fromkeys(names, hostile), *alone]]
            elif method == "GET" or "delete" not in path or id_ != record["id"]:
                answers.append(hers.get(address) if method == "GET" else hers.post(address, body))

    assert max(answer.status_code for answer in answers) < 500


class _Always(dict):
    def __init__(self, value):
        self.value = value

    def __missing__(self, name):
        return self.value


def test_a_crash_logs_neither_the_text_nor_the_path(hers, monkeypatch, caplog):
    def fail(principal, version_id, text, evidence_limit):
        raise ValueError(text)

    monkeypatch.setattr("memoryportal.api.memories.correct_record", fail)

    with caplog.at_level(logging.ERROR):
        answer = hers.post("/memory/mem_Quillon/correct", {"text": "Quillon"})

    logged = "".join(map(ContentFreeFormatter().format, caplog.records))
    assert refusal(answer) == (500, "server_error")
    assert "ValueError" in logged
    assert "Quillon" not in logged + answer.content.decode()
