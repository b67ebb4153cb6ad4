from datetime import timedelta
from urllib.parse import urlsplit

import pytest
import time_machine
from django.test import Client

from memoryportal.accounts.keys import revoke_key
from memoryportal.accounts.models import Person, Status
from tests.clients import Api, at_once, ok, refusal, signed_in, signed_in_by, tables_containing


def link_of(api, **body):
    return ok(api.post("/portal-links", body or None), 201)["url"]


def new_token(browser):
    return Api(browser.post("/settings/tokens", {"name": "laptop"}).context["issued"].secret)


def test_subjects_are_matched_exactly(key):
    subjects = ["john_doe", "john-doe", "John_Doe", "john_doe ", "john%", "john_doe"]

    people = [ok(key.post("/tokens", {"subject": subject}), 201)["person"] for subject in subjects]

    assert (len(set(people)), people[0]) == (5, people[-1])


@pytest.mark.django_db(transaction=True)
def test_simultaneous_first_uses_make_one_person(key):
    answers = at_once(*[lambda: Api(key.secret).post("/tokens", {"subject": "new"})] * 5)

    assert len({ok(answer, 201)["person"] for answer in answers}) == 1


def test_an_application_cannot_change_a_staff_members_address(key, admin, odile):
    for subject in ("ansel", "odile"):
        ok(key.post("/tokens", {"subject": subject, "email": "new@pellam.example"}), 201)

    assert dict(Person.objects.values_list("subject", "email")) == {"ansel": "", "odile": "new@pellam.example"}


@pytest.mark.parametrize(("status", "answer"), [("deactivated", (403, "deactivated")), ("erased", (410, "erased"))])
def test_a_person_who_left_has_no_tokens(key, hers, odile, status, answer):
    Person.objects.filter(pk=odile.pk).update(status=Status(status))

    assert refusal(key.post("/tokens", {"subject": "odile"})) == answer
    assert hers.get("/memory").status_code == 401


def test_a_token_lasts_as_long_as_asked(key):
    token = Api(ok(key.post("/tokens", {"subject": "odile", "ttl_seconds": 60}), 201)["token"])

    for seconds, status in ((50, 200), (61, 401)):
        with time_machine.travel(timedelta(seconds=seconds)):
            assert token.get("/memory").status_code == status


def test_no_secret_is_stored(hers, key):
    assert tables_containing(hers.secret[-20:]) == tables_containing(key.secret[-20:]) == set()


def test_revoking_a_key_ends_all_that_came_from_it(hers, pellam):
    browser, unused_link = signed_in_by(link_of(hers)), link_of(hers)
    personal = new_token(browser)
    assert (browser.get("/").status_code, personal.get("/memory").status_code) == (200, 200)

    revoke_key(pellam, name="assistant")

    assert [hers.get("/memory").status_code, personal.get("/memory").status_code] == [401, 401]
    assert (browser.get("/").status_code, Client().post(urlsplit(unused_link).path).status_code) == (401, 410)


def test_nothing_from_an_applications_key_is_ever_staff(user_token, admin, his):
    shared = his.write("Ours.", scope="org")
    browser = signed_in_by(link_of(user_token("ansel")))

    assert browser.post(f"/memories/{shared['id']}/delete").status_code == 403
    assert new_token(browser).post(f"/memory/{shared['id']}/delete").status_code == 403
    assert new_token(signed_in(admin)).post(f"/memory/{shared['id']}/delete").status_code == 200


def test_a_scanners_get_does_not_use_up_a_link(hers):
    path, scanner, browser = urlsplit(link_of(hers, next="/receipts")).path, Client(), Client()

    assert [scanner.get(path).status_code, scanner.head(path).status_code] == [200, 200]
    assert scanner.get("/").status_code == 401
    assert browser.post(path)["Location"] == "/receipts"
    assert [browser.get("/").status_code, Client().post(path).status_code] == [200, 410]


def test_a_link_lasts_ten_minutes(hers):
    path = urlsplit(link_of(hers)).path

    with time_machine.travel(timedelta(minutes=10, seconds=1)):
        assert Client().post(path).status_code == 410


@pytest.mark.django_db(transaction=True)
def test_a_link_used_twice_at_once_signs_in_once(hers):
    path = urlsplit(link_of(hers)).path

    assert sorted(at_once(*[lambda: Client().post(path).status_code] * 4)) == [302, 410, 410, 410]


@pytest.mark.parametrize("next_path", ["https://evil.example", "//evil.example", "/\\evil.example", "/\t/evil", "x"])
def test_a_link_leads_only_to_this_site(hers, next_path):
    assert refusal(hers.post("/portal-links", {"next": next_path})) == (422, "invalid")


def test_signing_out_ends_the_session_but_not_its_tokens(odile):
    browser = signed_in(odile)
    token, copied = new_token(browser), Client()
    copied.cookies.load({name: cookie.value for name, cookie in browser.cookies.items()})

    browser.post("/sign-out")

    assert (copied.get("/").status_code, token.get("/memory").status_code) == (401, 200)


def test_the_rate_limit_is_each_persons(hers, his, settings):
    settings.RATE_LIMIT = 2
    with time_machine.travel("2020-01-01T00:00:45Z", tick=False):
        answers = [hers.get("/consent") for _ in range(3)]
        assert his.get("/consent").status_code == 200

    assert [answer.status_code for answer in answers] == [200, 200, 429]
    assert answers[-1]["Retry-After"] == "15"
    assert hers.get("/consent").status_code == 200
