"""Every route against every kind of credential. A route that is missing from the tables fails the test."""

import json
import re
from datetime import timedelta
from functools import partial
from io import BytesIO

import pytest
import time_machine
from django.db import transaction
from django.test import Client
from django.utils import timezone

from memoryportal.accounts.credentials import find_credential, issue
from memoryportal.accounts.holds import place_hold
from memoryportal.accounts.keys import create_key, revoke_key
from memoryportal.accounts.models import Impersonation, Kind, Role
from memoryportal.accounts.people import add_person
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.sign_in import create_link
from memoryportal.api.urls import api as ninja_api
from memoryportal.audit.models import AccessEntry
from memoryportal.db.calls import run_sql
from memoryportal.deletion.stores import add_webhook
from memoryportal.departures.access import end_access
from memoryportal.departures.export_links import answer_with_link
from memoryportal.transfer.uploads import start_upload
from memoryportal.web.console.urls import urlpatterns as staff_patterns
from memoryportal.web.pages import SESSION_COOKIE
from memoryportal.web.urls import urlpatterns
from tests.clients import Api, content_of, ok, signed_in, signed_in_by, viewing
from tests.factories import PersonFactory
from tests.routes import (
    API,
    AUDITORS_PAGES,
    LOGGED,
    NO_GOOD,
    NO_SESSION,
    OVER,
    PAGES,
    PUBLIC,
    SCIM,
    SESSIONS,
    STAFF_PAGES,
    TOKENS,
)


def shape(route):
    return re.sub(r"\{\w+\}|<[\w:]+>", "{}", route)


def test_the_tables_hold_every_route():
    described = ninja_api.get_openapi_schema()["paths"]
    api_routes = {shape(f"{method.upper()} {path[3:]}") for path in described for method in described[path]}

    assert {shape(route) for route, *_ in API} | {"GET /capabilities"} == api_routes
    assert {shape(route.split()[1]) for route, *_ in PAGES + STAFF_PAGES} | PUBLIC == {
        shape(f"/{p.pattern}") for p in urlpatterns + staff_patterns
    }


@pytest.fixture
def ids(hers, odile, support, api, load):
    add_webhook(odile.organisation, "notes", url="http://127.0.0.1:1/never-called")
    deleted, watched = hers.write("Deleted."), hers.write("Watched.")["id"]
    ok(api(support).impersonate("odile").post(f"/memory/{watched}/investigate", {"reason": "R"}), 201)
    held, operator = PersonFactory(organisation=odile.organisation), Principal.operator_of(odile.organisation)
    place_hold(operator, held, reason="R")
    answer_with_link(operator, held, reason="R")
    return {
        "watched": watched,
        "held": held.public_id,
        "address": issue(Kind.ADDRESS, organisation=odile.organisation, person=odile, name="o@pellam.example").secret,
        "conversation": "chat",
        "turn": 1,
        "private": hers.write("Quillon.", evidence=hers.say("chat", 1, "Quillon!", title="Quillon"))["id"],
        "learning": ok(hers.post("/conversations/chat/learn"), 202)["learning_id"],
        "earlier_shared": hers.write("Quillon once.", scope="org", key="k")["id"],
        "shared": hers.write("Shared.", scope="org", key="k")["id"],
        "deleted": deleted["id"],
        "receipt": hers.delete(deleted)["receipt_id"],
        "job": hers.delete(deleted)["derived"][1]["job_id"],
        "her": odile.public_id,
        "viewing": api(support).impersonate("odile").id,
        "case": end_access(PersonFactory(organisation=odile.organisation), reason="Leaves", opened_by=None).pk,
        "key": create_key(odile.organisation, name="spare").credential.public_id,
        "store": "notes",
        "imported": load([{"person": "odile", "text": "Imported."}]).import_id,
        "upload": start_upload(Principal.operator(odile), [BytesIO(b"Quillon")], is_list=True).pk,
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


def former_staff(odile, admin, sign_in, view):
    """Staff whose right has lapsed in each way, and the two who are viewing as her."""
    pellam = odile.organisation
    demoted, deactivated = PersonFactory.create_batch(2, organisation=pellam, role=Role.ADMIN)
    helper, staff = PersonFactory(organisation=pellam, role=Role.SUPPORT), {}
    for name, lapsed in (("expired viewing", "expires_at"), ("ended viewing", "ended_at")):
        staff[name] = view(helper)
        Impersonation.objects.filter(actor=helper, ended_at=None, expires_at__gt=timezone.now()).update(
            **{lapsed: timezone.now()}
        )
    staff |= {"demoted admin": sign_in(demoted), "demoted viewer": view(demoted)}
    staff |= {"deactivated admin": sign_in(deactivated), "deactivated viewer": view(deactivated)}
    add_person(pellam, demoted.subject, role=Role.MEMBER)
    end_access(deactivated, reason="Leaves", opened_by=None)
    return staff | {"support as her": view(helper), "admin as her": view(admin)}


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
        "mem0 key": Api(create_key(pellam, name="mem0", kind=Kind.MEM0).secret),
        "app key": key,
        "scim key": Api(create_key(pellam, name="directory", kind=Kind.SCIM).secret),
        "hers": hers,
        "her own": api(odile),
        "colleague": his,
        "support": api(support),
        "admin": api(admin),
        "admin by app": user_token("ansel"),
        "stranger": api(stranger),
        **former_staff(odile, admin, api, lambda staff: api(staff).impersonate("odile")),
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
        **former_staff(odile, admin, signed_in, lambda staff: viewing(staff, odile)),
    }


def statuses(callers, call, *, is_staff_page=False):
    """Each caller meets the same data, because each call is rolled back."""
    found = {}
    for name, caller in callers.items():
        with transaction.atomic():
            rows_before = AccessEntry.objects.count() if name.endswith("as her") else 0
            answer = call(caller)
            content = content_of(answer)
            if name.endswith("as her") and answer.status_code < 300 and not is_staff_page:
                assert AccessEntry.objects.count() == rows_before + 1, "Each look by staff leaves exactly one row."
            transaction.set_rollback(True)
        found[name] = answer.status_code
        is_entitled = name in ("hers", "her own", "support as her", "admin as her") and not is_staff_page
        assert is_entitled or b"Quillon" not in content
    return found


def in_columns(callers, expected):
    return dict(zip(callers, map(int, expected.split()), strict=True))


def filled(body, ids):
    if isinstance(body, dict):
        return {name: filled(value, ids) for name, value in body.items()}
    if isinstance(body, list):
        return [filled(value, ids) for value in body]
    return body.format_map(ids) if isinstance(body, str) else body


def call_api(route, body, ids):
    method, path = route.format_map(ids).split()
    return lambda api: api.get(path) if method == "GET" else api.post(path, filled(body, ids))


def call_page(route, body, ids):
    method, path = route.format_map(ids).split()
    return lambda browser: (browser.get if method == "GET" else browser.post)(path, filled(body, ids))


def test_api_routes(ids, bearers, subtests):
    for route, body, expected in API:
        with subtests.test(route):
            wanted = dict.fromkeys(NO_GOOD, 401) | in_columns(TOKENS, expected)
            assert statuses(bearers, call_api(route, body, ids)) == wanted


def call_scim(route, body, ids):
    method, path = route.format_map(ids).split()
    return lambda api: api.client.generic(method, f"/scim/v2{path}", json.dumps(body))


def test_scim_routes(ids, bearers, subtests):
    for route, body, status in SCIM:
        with subtests.test(route):
            wanted = dict.fromkeys(NO_GOOD, 401) | dict.fromkeys(TOKENS, 403) | {"scim key": status}
            assert statuses(bearers, call_scim(route, body, ids)) == wanted


def test_only_a_mem0_key_works_under_mem0(ids, bearers):
    def call(api):
        return api.client.get(
            f"/mem0/v1/memories/{ids['private']}/history/", headers={"Authorization": f"Token {api.secret}"}
        )

    own_key = bearers.pop("mem0 key")

    assert (statuses(bearers, call), call(own_key).status_code) == (dict.fromkeys(bearers, 401), 200)


def test_pages(ids, browsers, subtests):
    for route, body, expected in PAGES:
        with subtests.test(route):
            wanted = dict.fromkeys(NO_SESSION + OVER, 401) | in_columns(SESSIONS, expected)
            assert statuses(browsers, call_page(route, body, ids)) == wanted


def test_staff_pages(ids, browsers, subtests):
    for route, body, expected in STAFF_PAGES:
        with subtests.test(route):
            wanted = dict.fromkeys([*NO_SESSION, "deactivated viewer"], 401) | in_columns(SESSIONS, expected)
            wanted |= dict.fromkeys(["expired viewing", "ended viewing"], wanted["support"])
            wanted["demoted viewer"] = wanted["colleague"]
            assert statuses(browsers, call_page(route, body, ids), is_staff_page=True) == wanted


def test_an_auditor_reads_the_log_and_receipts_and_is_otherwise_a_colleague(ids, pellam, bram, api):
    auditor = PersonFactory(organisation=pellam, role=Role.AUDITOR)
    browsers, tokens = ({"auditor": way(auditor), "colleague": way(bram)} for way in (signed_in, api))

    for table, call, callers in ((API, call_api, tokens), (PAGES + STAFF_PAGES, call_page, browsers)):
        for route, body, _ in table:
            found = statuses(callers, call(route, body, ids))
            assert found["auditor"] == (200 if shape(route.split()[1]) in AUDITORS_PAGES else found["colleague"]), route


def test_every_act_of_staff_leaves_its_rows(ids, pellam, bram, support, admin, api, subtests):
    """A route is staff's if a role gets further on it than a colleague does."""
    scim = Api(create_key(pellam, name="directory", kind=Kind.SCIM).secret)
    callers = {call_api: {"admin": api(admin), "support": api(support)}, call_page: {"admin": signed_in(admin)}}
    acts = [
        (route, partial(call(route, body, ids), callers[call][role]))
        for table, call, columns in ((API, call_api, TOKENS), (PAGES + STAFF_PAGES, call_page, SESSIONS))
        for route, body, expected in table
        for status in [in_columns(columns, expected)]
        for role in [role for role in ("admin", "support") if status[role] < 400][:1]
        if status["colleague"] >= 400 or route == "POST /support/end"
    ]
    acts += [(route, partial(call_scim(route, body, ids), scim)) for route, body, _ in SCIM]

    assert {shape(route) for route, _ in acts} == LOGGED.keys()
    for route, act in acts:
        with subtests.test(route), transaction.atomic():
            last = AccessEntry.objects.latest("pk").pk
            content_of(act())
            rows = list(AccessEntry.objects.filter(pk__gt=last).order_by("pk"))
            transaction.set_rollback(True)
            assert (" ".join(row.action for row in rows) or None) == LOGGED[shape(route)]
            assert all(row.credential and (row.actor or row.via == "directory") for row in rows)


def test_staff_see_nothing_when_the_log_row_cannot_be_written(ids, odile, admin, api):
    token, browser = api(admin).impersonate("odile"), viewing(admin, odile)
    token.client.raise_request_exception = browser.raise_request_exception = False
    reads = [
        partial(call(route, body, ids), caller)
        for table, call, caller in ((API, call_api, token), (PAGES, call_page, browser))
        for route, body, expected in table
        if route.startswith("GET") and expected.endswith("200")
    ]
    run_sql("ALTER TABLE audit_accessentry ADD CHECK (false) NOT VALID")

    for read in reads:
        with transaction.atomic():
            answer = read()
            transaction.set_rollback(True)
        assert (answer.status_code, b"Quillon" in content_of(answer)) == (500, False)


def test_a_page_takes_no_post_from_another_site(ids, admin):
    forger = Client(enforce_csrf_checks=True)
    forger.cookies = signed_in(admin).cookies
    paths = [route.format_map(ids).split()[1] for route, *_ in PAGES + STAFF_PAGES if route.startswith("POST")]

    assert {b"open for too long" in forger.post(path).content for path in [*paths, "/sign-in"]} == {True}
