"""Every route against every kind of credential. A route that is missing from these tables fails the test."""

import re
from datetime import timedelta

import pytest
import time_machine
from django.db import transaction
from django.test import Client

from memoryportal.accounts.credentials import find_credential
from memoryportal.accounts.keys import create_key, revoke_key
from memoryportal.accounts.models import Kind
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.sign_in import create_link
from memoryportal.api.urls import api as ninja_api
from memoryportal.deletion.stores import add_webhook
from memoryportal.web.pages import SESSION_COOKIE
from memoryportal.web.urls import urlpatterns
from tests.clients import Api, ok, signed_in, signed_in_by

# Every id belongs to Odile. These credentials are no good anywhere, and every /v1 route answers them 401:
NO_GOOD = ["nothing", "made up", "expired", "revoked", "a cookie", "a session as bearer", "a link as bearer"]
# The others, in the order of the columns:
TOKENS = ["app key", "scim key", "hers", "her own", "colleague", "support", "admin", "admin by app", "stranger"]
ANYONES = "403 403 200 200 200 200 200 200 200"
HERS_ONLY = "403 403 200 200 404 404 404 404 404"
TURNS = {"turns": [{"turn": 2, "role": "user", "text": "Hi"}]}
API = [
    ("POST /tokens", {"subject": "odile"}, "201 403 403 403 403 403 403 403 403"),
    ("POST /portal-links", None, "403 403 201 201 201 201 201 201 201"),
    ("GET /consent", None, ANYONES),
    ("POST /consent", {"state": "granted"}, ANYONES),
    ("GET /access-log", None, ANYONES),
    ("POST /conversations/{conversation}/turns", TURNS, ANYONES),
    ("GET /conversations/{conversation}", None, HERS_ONLY),
    ("POST /conversations/{conversation}/delete", None, HERS_ONLY),
    ("POST /memory", {"text": "New.", "derivation": "stated"}, "403 403 201 201 201 201 201 201 201"),
    ("GET /memory", None, ANYONES),
    ("POST /recall", {"cue": "Quillon"}, ANYONES),
    ("POST /memory/used", {"ids": ["{private}"]}, HERS_ONLY),
    ("GET /memory/{private}", None, HERS_ONLY),
    ("GET /memory/{shared}", None, "403 403 200 200 200 200 200 200 404"),
    ("GET /memory/{earlier_shared}", None, HERS_ONLY),
    ("POST /memory/{private}/correct", {"text": "New."}, HERS_ONLY),
    ("POST /memory/{shared}/correct", {"text": "New."}, "403 403 200 200 403 403 403 403 404"),
    ("POST /memory/{private}/confirm", None, HERS_ONLY),
    ("POST /memory/{shared}/confirm", None, "403 403 200 200 403 403 403 403 404"),
    ("POST /memory/{earlier_shared}/restore", None, HERS_ONLY),
    ("POST /memory/{private}/delete", None, HERS_ONLY),
    ("POST /memory/{shared}/delete", None, "403 403 200 200 403 403 200 403 404"),
    ("POST /memory/{earlier_shared}/delete", None, HERS_ONLY),
    ("POST /memory/{deleted}/delete", None, HERS_ONLY),
    ("POST /memory/delete", {"ids": ["{shared}"]}, HERS_ONLY),
    ("GET /receipts", None, ANYONES),
    ("GET /receipts/{receipt}", None, HERS_ONLY),
    ("POST /receipts/{receipt}/retry", None, HERS_ONLY),
    ("POST /deletion-jobs/{job}/complete", None, "200 403 403 403 403 403 403 403 403"),
]

NO_SESSION = ["nothing", "made up", "expired", "revoked", "a token as cookie", "a bearer header"]
SESSIONS = ["hers", "colleague", "support", "admin", "admin by app", "stranger"]
ANY_PAGE = "200 200 200 200 200 200"
HER_PAGE = "200 404 404 404 404 404"
HER_ACTION = "302 404 404 404 404 404"
PAGES = [
    ("GET /", None, ANY_PAGE),
    ("GET /shared", None, ANY_PAGE),
    ("POST /memories/add", {"text": "New."}, "302 302 302 302 302 302"),
    ("GET /memories/{private}", None, HER_PAGE),
    ("GET /memories/{shared}", None, "200 200 200 200 200 404"),
    ("GET /memories/{private}/correct", None, HER_PAGE),
    ("GET /memories/{shared}/correct", None, "200 403 403 403 403 404"),
    ("POST /memories/{private}/correct", {"text": "New."}, HER_ACTION),
    ("POST /memories/{shared}/correct", {"text": "New."}, "302 403 403 403 403 404"),
    ("POST /memories/{private}/confirm", None, HER_ACTION),
    ("POST /memories/{earlier_shared}/restore", None, HER_ACTION),
    ("GET /memories/{private}/delete", None, HER_PAGE),
    ("GET /memories/{shared}/delete", None, "200 403 403 200 403 404"),
    ("POST /memories/{private}/delete", None, HER_ACTION),
    ("POST /memories/{shared}/delete", None, "302 403 403 302 403 404"),
    ("GET /memories/{earlier_shared}/delete-version", None, HER_PAGE),
    ("POST /memories/{earlier_shared}/delete-version", None, HER_ACTION),
    ("GET /memories/delete-selected", {"memory": "{private}"}, ANY_PAGE),
    ("POST /memories/delete-selected", {"memory": "{shared}"}, HER_ACTION),
    ("GET /memories/delete-matching", {"origin": "inferred"}, ANY_PAGE),
    ("POST /memories/delete-matching", None, "302 302 302 302 302 302"),
    ("GET /memories/delete-everything", None, ANY_PAGE),
    ("POST /memories/delete-everything", None, "302 302 302 302 302 302"),
    ("GET /conversations/{conversation}/delete", None, HER_PAGE),
    ("POST /conversations/{conversation}/delete", None, HER_ACTION),
    ("POST /receipts/{receipt}/retry", None, HER_ACTION),
    ("POST /settings/guards/clear", None, "302 302 302 302 302 302"),
    ("GET /conversations", None, ANY_PAGE),
    ("GET /conversations/{conversation}", None, HER_PAGE),
    ("GET /receipts", None, ANY_PAGE),
    ("GET /receipts/{receipt}", None, HER_PAGE),
    ("GET /who-looked", None, ANY_PAGE),
    ("GET /settings", None, ANY_PAGE),
    ("POST /settings/consent", {"state": "withdrawn"}, "302 302 302 302 302 302"),
    ("POST /settings/tokens", {"name": "Laptop"}, ANY_PAGE),
    ("POST /settings/tokens/{token}/revoke", None, HER_ACTION),
]
PUBLIC = {"/sign-in/{}", "/sign-out", "/signed-out", "/healthz"}


def shape(route):
    return re.sub(r"\{\w+\}|<\w+>", "{}", route)


def test_the_tables_hold_every_route():
    described = ninja_api.get_openapi_schema()["paths"]
    api_routes = {shape(f"{method.upper()} {path[3:]}") for path in described for method in described[path]}

    assert {shape(route) for route, *_ in API} == api_routes
    assert {shape(route.split()[1]) for route, *_ in PAGES} | PUBLIC == {shape(f"/{p.pattern}") for p in urlpatterns}


@pytest.fixture
def ids(hers, odile, api):
    add_webhook(odile.organisation, "notes", url="http://127.0.0.1:1/never-called")
    deleted = hers.write("Deleted.")
    return {
        "conversation": "chat",
        "private": hers.write("Quillon.", evidence=hers.say("chat", 1, "Quillon!", title="Quillon"))["id"],
        "earlier_shared": hers.write("Quillon once.", scope="org", key="k")["id"],
        "shared": hers.write("Shared.", scope="org", key="k")["id"],
        "deleted": deleted["id"],
        "receipt": hers.delete(deleted)["receipt_id"],
        "job": hers.delete(deleted)["derived"][1]["job_id"],
        "token": find_credential(api(odile).secret, [Kind.PERSONAL]).public_id,
    }


def link_from(token):
    return ok(token.post("/portal-links"), 201)["url"]


@pytest.fixture
def dead(pellam, odile, user_token):
    """A token and a session of each dead kind."""
    with time_machine.travel(timedelta(days=-2)):
        expired = user_token("odile"), signed_in(odile)
    old_key = Api(create_key(pellam, name="old").secret)
    token = Api(ok(old_key.post("/tokens", {"subject": "odile"}), 201)["token"])
    revoked = token, signed_in_by(link_from(token))
    revoke_key(pellam, name="old")
    return {"expired": expired, "revoked": revoked}


@pytest.fixture
def bearers(key, hers, his, odile, support, admin, stranger, api, user_token, pellam, dead):
    with_cookie = Api(None)
    with_cookie.client = signed_in(odile)
    return {
        "nothing": Api(None),
        "made up": Api("mp_user_" + "0" * 48),
        "expired": dead["expired"][0],
        "revoked": dead["revoked"][0],
        "a cookie": with_cookie,
        "a session as bearer": Api(with_cookie.client.cookies[SESSION_COOKIE].value),
        "a link as bearer": Api(create_link(Principal.operator(odile)).url.rpartition("/")[2]),
        "app key": key,
        "scim key": Api(create_key(pellam, name="directory", kind=Kind.SCIM).secret),
        "hers": hers,
        "her own": api(odile),
        "colleague": his,
        "support": api(support),
        "admin": api(admin),
        "admin by app": user_token("ansel"),
        "stranger": api(stranger),
    }


@pytest.fixture
def browsers(hers, odile, bram, support, admin, stranger, user_token, dead):
    def with_cookie(value):
        client = Client()
        client.cookies[SESSION_COOKIE] = value
        return client

    return {
        "nothing": Client(),
        "made up": with_cookie("mp_session_" + "0" * 48),
        "expired": dead["expired"][1],
        "revoked": dead["revoked"][1],
        "a token as cookie": with_cookie(hers.secret),
        "a bearer header": hers.client,
        "hers": signed_in(odile),
        "colleague": signed_in(bram),
        "support": signed_in(support),
        "admin": signed_in(admin),
        "admin by app": signed_in_by(link_from(user_token("ansel"))),
        "stranger": signed_in(stranger),
    }


def statuses(callers, call, entitled):
    """Each caller meets the same data, because each call is rolled back."""
    found = {}
    for name, caller in callers.items():
        with transaction.atomic():
            answer = call(caller)
            content = b"".join(answer.streaming_content) if answer.streaming else answer.content
            transaction.set_rollback(True)
        found[name] = answer.status_code
        assert name in entitled or b"Quillon" not in content
    return found


def filled(body, ids):
    if isinstance(body, dict):
        return {name: filled(value, ids) for name, value in body.items()}
    if isinstance(body, list):
        return [filled(value, ids) for value in body]
    return body.format(**ids) if isinstance(body, str) else body


@pytest.mark.parametrize(("route", "body", "expected"), API, ids=[route for route, *_ in API])
def test_api_route(ids, bearers, route, body, expected):
    method, path = route.format(**ids).split()

    def call(api):
        return api.get(path) if method == "GET" else api.post(path, filled(body, ids))

    wanted = dict.fromkeys(NO_GOOD, 401) | dict(zip(TOKENS, map(int, expected.split()), strict=True))
    assert statuses(bearers, call, entitled={"hers", "her own"}) == wanted


@pytest.mark.parametrize(("route", "body", "expected"), PAGES, ids=[route for route, *_ in PAGES])
def test_page(ids, browsers, route, body, expected):
    method, path = route.format(**ids).split()

    def call(browser):
        return browser.get(path, filled(body, ids)) if method == "GET" else browser.post(path, filled(body, ids))

    wanted = dict.fromkeys(NO_SESSION, 401) | dict(zip(SESSIONS, map(int, expected.split()), strict=True))
    assert statuses(browsers, call, entitled={"hers"}) == wanted


@pytest.mark.parametrize("route", [route for route, *_ in PAGES if route.startswith("POST")])
def test_a_page_takes_no_post_from_another_site(ids, odile, route):
    forger = Client(enforce_csrf_checks=True)
    forger.cookies = signed_in(odile).cookies

    assert forger.post(route.format(**ids).split()[1]).status_code == 403
