"""Every form, sent twice, acts once and shows the first result."""

from io import BytesIO
from urllib.parse import urlencode

import pytest
from django.db import connection, transaction
from django.middleware.csrf import _get_new_csrf_string, _mask_cipher_secret
from django.test import Client

from memoryportal.accounts.principal import Principal
from memoryportal.accounts.sign_in import create_link
from memoryportal.accounts.tokens import list_personal_tokens
from memoryportal.db.calls import run_sql
from memoryportal.departures.access import end_access
from memoryportal.transfer.uploads import list_uploads
from tests.clients import at_once, content_of, signed_in, tables_containing, viewing, words_of
from tests.routes import PAGES, SESSIONS, STAFF_PAGES
from tests.test_routes import filled, ids  # noqa: F401

FORMS = [row for row in PAGES + STAFF_PAGES if row[0].startswith("POST")]
# What tests/routes.py sends is refused before it acts. These are valid.
BODIES = {
    "POST /settings/password": {"address": "odile@pellam.example", "password": "a long invented phrase"},
    "POST /admin/prices": {
        "write": "0",
        "recall": "0.5",
        "export": "0",
        "delete": "0",
        "currency": "EUR",
        "environment": "test",
    },
}


def token():
    return {"csrfmiddlewaretoken": _mask_cipher_secret(_get_new_csrf_string())}


def all_rows():
    tables = [name for name in connection.introspection.table_names() if name != "accounts_sentform"]
    digests = ", ".join(f"(SELECT md5(string_agg(t::text, '' ORDER BY t::text)) FROM {name} t)" for name in tables)
    return dict(zip(tables, run_sql(f"SELECT {digests}")[0], strict=True))


def result(response):
    return response.status_code, response.get("Location"), content_of(response)


def send(browser, path, body, **options):
    return browser.post(path, urlencode(body, doseq=True), content_type="application/x-www-form-urlencoded", **options)


def test_every_form_of_every_page(ids, odile, admin, subtests):  # noqa: F811
    browsers = {"hers": signed_in(odile), "admin": signed_in(admin), "admin as her": viewing(admin, odile)}
    for route, body, statuses in FORMS:
        allowed = dict(zip(SESSIONS, statuses.split(), strict=True))
        browser = next(browser for name, browser in browsers.items() if allowed[name] in ("200", "302", "422"))
        path, fields = route.format_map(ids).split()[1], filled(BODIES.get(route, body or {}), ids) | token()
        with subtests.test(route), transaction.atomic():
            cookies = browser.cookies.copy()
            first = result(send(browser, path, fields))
            rows = all_rows()
            second = result(send(browser, path, fields))
            after = all_rows()
            transaction.set_rollback(True)
            browser.cookies.update(cookies)
            assert (first[0] < 400, second, after) == (True, first, rows)


def test_a_double_click_does_not_burn_a_sign_in_link(odile):
    path, fields = "/sign-in/" + create_link(Principal.operator(odile)).url.rpartition("/")[2], token()

    send(Client(), path, fields)  # The browser gave up on this one, and never got its cookie.
    send(browser := Client(), path, fields)

    assert browser.get("/").status_code == 200
    assert send(Client(), path, token()).status_code >= 400


def test_a_double_click_does_not_lose_a_leavers_export(hers, odile, admin):
    hers.write("Quillon.")
    case = end_access(odile, reason="Leaves", opened_by=None)
    page = signed_in(admin).post(f"/admin/departures/{case.pk}/export-link").content.decode()
    path, fields = "/export/" + page.partition("/export/")[2].partition("<")[0].partition('"')[0], token()

    assert [b"Quillon." in content_of(send(Client(), path, fields)) for _ in range(2)] == [True, True]
    assert send(Client(), path, token()).status_code >= 400


def test_an_upload_sent_twice_is_one(her_pages, odile):
    fields = token()

    answers = [her_pages.post("/import", {**fields, "files": BytesIO(b'{"text": "One."}')}) for _ in range(2)]

    assert (result(answers[0]), list_uploads(Principal.operator(odile)).count()) == (result(answers[1]), 1)


@pytest.mark.django_db(transaction=True)
def test_a_second_sending_waits_for_the_first_whose_secret_is_in_no_table(odile):
    first, second, fields = signed_in(odile), Client(), {"name": "Laptop", **token()}
    second.cookies = first.cookies

    answers = at_once(*(lambda each=each: send(each, "/settings/tokens", fields) for each in (first, second)))

    assert (answers[0].content, len(list_personal_tokens(Principal.operator(odile)))) == (answers[1].content, 1)
    secret = "mp_personal_" + answers[0].content.decode().partition("mp_personal_")[2][:20]
    assert (len(secret), tables_containing(secret)) == (32, set())
    assert b"mp_personal_" not in send(Client(), "/settings/tokens", fields).content


def test_the_same_form_from_a_new_page_acts_again(her_pages, odile):
    for _ in range(2):
        send(her_pages, "/settings/tokens", {"name": "Laptop", **token()})

    assert len(list_personal_tokens(Principal.operator(odile))) == 2


def test_an_old_tab_is_told_that_it_did_nothing(hers, her_pages, monkeypatch):
    def sent():
        return words_of(her_pages.get(send(her_pages, "/memories/delete-everything", form)["Location"]))

    hers.write("Rows.")
    form, notice = token(), "nothing was done this time"
    assert ["One memory deleted." in words and notice not in words for words in (sent(), sent())] == [True, True]

    hers.write("Sails.")
    monkeypatch.setattr("memoryportal.web.sent_twice.DOUBLE_CLICK_SECONDS", 0)

    assert (notice in sent(), hers.texts()) == (True, ["Sails."])
