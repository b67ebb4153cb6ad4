import email
import email.policy
import re
from datetime import timedelta
from urllib.parse import urlsplit

import httpx
import oidc_provider_mock
import pytest
import time_machine
from aiosmtpd.controller import Controller
from django.test import Client

from memoryportal.accounts.models import Person
from memoryportal.accounts.organisations import change_settings
from memoryportal.accounts.single_sign_on import set_issuer
from memoryportal.core.errors import Conflict
from memoryportal.departures.access import end_access
from tests.clients import ok, signed_in, signed_in_by, words_of
from tests.installation import free_port

LOGIN = {"address": "odile@pellam.example", "password": "a heron at the weir"}


@pytest.fixture
def with_password(odile, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # Only to save time.
    assert signed_in(odile).post("/settings/password", LOGIN).status_code == 302


def test_a_password_signs_in_and_changing_it_needs_the_old_one(with_password):
    browser, other = Client(), Client()
    assert browser.post("/sign-in", {**LOGIN, "address": "ODILE@pellam.example", "next": "/shared"}).url == "/shared"
    assert other.post("/sign-in", {**LOGIN, "next": "//elsewhere.example"}).url == "/"

    new = {**LOGIN, "password": "an egret at the weir"}
    assert browser.post("/settings/password", new).status_code == 422
    assert browser.post("/settings/password", {**new, "current": LOGIN["password"]}).status_code == 302

    assert (other.get("/").status_code, other.post("/sign-in", LOGIN).status_code) == (401, 401)


def test_guessing_is_cut_off_for_a_while(with_password):
    guesses = [Client().post("/sign-in", {**LOGIN, "password": "wrong"}).status_code for _ in range(6)]

    assert (guesses, Client().post("/sign-in", LOGIN).status_code) == ([401] * 5 + [429], 429)
    with time_machine.travel(timedelta(minutes=16)):
        assert Client().post("/sign-in", LOGIN).status_code == 302


def test_neither_an_application_nor_a_token_can_take_over_the_sign_in(with_password, key, odile, api):
    ok(key.post("/tokens", {"subject": "odile", "email": "app@elsewhere.example"}), 201)
    from_a_token = signed_in_by(ok(api(odile).post("/portal-links"), 201)["url"])

    assert from_a_token.post("/settings/password", LOGIN).status_code == 403
    assert Client().post("/sign-in", LOGIN).status_code == 302


def test_a_forgotten_password_is_replaced_by_mail(with_password, key, settings, work):
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    ok(key.post("/tokens", {"subject": "bram", "email": "bram@pellam.example"}), 201)
    server = Controller(inbox := Inbox(), hostname="127.0.0.1", port=free_port())
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = server.hostname, server.port
    server.start()
    try:
        pages = {
            words_of(Client().post("/reset-password", {"address": f"{name}@pellam.example"}))
            for name in ("odile", "bram", "nobody")
        }
        work()
    finally:
        server.stop()

    assert (len(pages), [message["To"] for message in inbox]) == (1, [LOGIN["address"]])
    browser = signed_in_by(re.search(r"http\S+", inbox[0].get_content())[0])
    assert browser.post("/settings/password", {**LOGIN, "password": "an egret at the weir"}).status_code == 302


@pytest.fixture
def provider(pellam, monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    with oidc_provider_mock.run_server_in_thread() as server:
        url = f"http://localhost:{server.server_port}"
        set_issuer(pellam, url=url, client_id="portal", client_secret="secret")
        yield url


def at_the_provider(browser, provider, sub, **claims):
    """Returns the address that the provider sends the browser back to."""
    httpx.put(f"{provider}/users/{sub}", json=claims, trust_env=False).raise_for_status()
    there = browser.get("/sso", {"organisation": "pellam", "next": "/shared"}).url
    back = urlsplit(httpx.post(there, data={"sub": sub}, trust_env=False).headers["Location"])
    return f"{back.path}?{back.query}"


def test_the_named_claim_finds_the_applications_person_and_grants_no_role(provider, pellam, odile):
    change_settings(pellam, {"oidc_subject_claim": "preferred_username"})
    browser = Client()
    back = at_the_provider(browser, provider, "u-1", preferred_username="odile", role="admin", roles=["admin"])

    assert Client().get(back).status_code == 403  # Another browser did not start this trip.
    assert browser.get(back).url == "/shared"

    assert "Odile Sample" in words_of(browser.get("/"))
    assert (browser.get("/support").status_code, Person.objects.count(), browser.get(back).status_code) == (403, 1, 403)


def test_a_leaver_cannot_sign_in_and_an_issuer_serves_one_organisation(provider, odile, stranger):
    end_access(odile, reason="Leaves", opened_by=None)
    browser = Client()

    assert "access has been ended" in words_of(browser.get(at_the_provider(browser, provider, "odile")))
    with pytest.raises(Conflict):
        set_issuer(stranger.organisation, url=f"{provider}/", client_id="other", client_secret="secret")
