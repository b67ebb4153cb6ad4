import re
from datetime import timedelta
from urllib.parse import urlsplit

import httpx
import pytest
import time_machine
from django.test import Client

from memoryportal.accounts.models import Person
from memoryportal.accounts.organisations import change_settings
from memoryportal.accounts.people import add_person
from memoryportal.accounts.single_sign_on import redirect_address, set_issuer, unbind
from memoryportal.audit.models import AccessEntry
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


def link_in(message):
    return re.search(r"http\S+", message.get_content())[0]


def test_a_forgotten_password_is_replaced_by_mail_and_ends_a_lock_out(with_password, key, odile, inbox, work):
    add_person(odile.organisation, "odile", email=LOGIN["address"])
    ok(key.post("/tokens", {"subject": "bram", "email": "bram@pellam.example"}), 201)
    assert [Client().post("/sign-in", {**LOGIN, "password": "wrong"}).status_code for _ in range(6)][-1] == 429
    pages = {
        words_of(Client().post("/reset-password", {"address": f"{name}@pellam.example"}))
        for name in ("odile", "bram", "nobody")
    }
    work()

    assert (len(pages), [message["To"] for message in inbox]) == (1, [LOGIN["address"]])
    browser, new = signed_in_by(link_in(inbox[0])), {**LOGIN, "password": "an egret at the weir"}
    with time_machine.travel(timedelta(minutes=31)):
        assert "over 30 minutes old" in words_of(browser.post("/settings/password", new))
    assert browser.post("/settings/password", new).status_code == Client().post("/sign-in", new).status_code == 302
    looked = words_of(browser.get("/who-looked?own"))
    assert "someone asked to reset the password" in looked and "Set a password" in looked


def test_an_address_signs_in_once_its_own_asker_has_opened_its_mail(odile, bram, inbox, work):
    hers = signed_in(odile)
    hers.post("/settings/password", LOGIN), Client().post("/reset-password", LOGIN), work()
    (link,) = (urlsplit(link_in(message)).path for message in inbox)

    assert (signed_in(bram).post(link).status_code, Client().post("/sign-in", LOGIN).status_code) == (403, 401)
    assert (hers.post(link).status_code, Client().post("/sign-in", LOGIN).status_code) == (302, 302)


def test_an_address_that_no_mail_could_confirm_gets_none_and_blocks_nobody(with_password, bram, inbox, work):
    Client().post("/reset-password", LOGIN), work()
    add_person(bram.organisation, "bram", email=LOGIN["address"])

    assert (inbox, Client().post("/sign-in", LOGIN).status_code) == ([], 401)


def test_the_operator_is_told_when_mail_fails(odile, inbox, settings, work, caplog):
    settings.EMAIL_HOST_PASSWORD = "wrong"
    signed_in(odile).post("/settings/password", LOGIN)

    with pytest.raises(OSError):
        work()
    assert "check MEMORYPORTAL_EMAIL_URL" in caplog.text and LOGIN["address"] not in caplog.text


def test_one_address_and_password_in_two_organisations_asks_which(with_password, stranger):
    signed_in(stranger).post("/settings/password", LOGIN)
    browser = Client()

    assert "several organisations" in words_of(browser.post("/sign-in", LOGIN))
    browser.post("/sign-in", {**LOGIN, "organisation": stranger.organisation.slug})
    assert browser.get("/admin/people").status_code == 200


def test_settings_say_why_an_applications_link_sets_no_password(hers):
    browser = signed_in_by(ok(hers.post("/portal-links"), 201)["url"])

    assert "such a link cannot set a password" in words_of(browser.get("/settings"))


@pytest.fixture
def provider(pellam, monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    from oidc_provider_mock import run_server_in_thread

    with run_server_in_thread() as server:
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


def signs_in(provider, sub, **claims):
    browser = Client()
    return browser.get(at_the_provider(browser, provider, sub, **claims)).status_code == 302


def test_a_name_opens_only_the_account_that_its_first_sign_in_was_bound_to(provider, pellam, odile):
    change_settings(pellam, {"oidc_subject_claim": "preferred_username"})
    tries = [("u-1", "odile"), ("u-2", "odile"), ("u-1", "renamed")]

    assert [signs_in(provider, sub, preferred_username=name) for sub, name in tries] == [True, False, True]
    assert (unbind(odile), AccessEntry.objects.latest("pk").details["fields"]) == (True, ["sign_in"])
    assert (signs_in(provider, "u-2", preferred_username="odile"), Person.objects.count()) == (True, 1)


@pytest.mark.parametrize(
    ("options", "claims", "is_admitted"),
    [
        ({}, {"email_verified": True}, False),
        ({"admits_anyone": True}, {}, False),
        ({"admits_anyone": True, "trusts_email": True}, {}, True),
        ({"admits_anyone": True, "trusts_email": True}, {"email_verified": False}, False),
        ({"domains": ["Pellam.example"]}, {"email_verified": True}, True),
        ({"domains": ["llam.example"]}, {"email_verified": True}, False),
    ],
)
def test_a_newcomer_needs_a_verified_address_and_to_be_admitted(provider, pellam, options, claims, is_admitted):
    set_issuer(pellam, url=provider, client_id="portal", client_secret="secret", **options)
    change_settings(pellam, {"oidc_subject_claim": "email"})

    assert signs_in(provider, "u-1", email="new@pellam.example", **claims) == is_admitted == Person.objects.exists()


def test_two_tabs_both_sign_in_and_a_provider_that_is_down_is_named(provider, pellam, odile):
    browser = Client()
    tabs = [at_the_provider(browser, provider, "odile") for _ in range(2)]
    assert [browser.get(back).status_code for back in tabs] == [302, 302]

    set_issuer(pellam, url=f"http://localhost:{free_port()}", client_id="portal", client_secret="secret")
    assert "sign-in service is not answering" in words_of(browser.get("/sso", {"organisation": "pellam"}))


@pytest.mark.parametrize("method", ["client_secret_basic", "client_secret_post"])
def test_a_client_is_known_by_whichever_way_it_was_registered_for(provider, pellam, odile, method, monkeypatch, caplog):
    monkeypatch.setattr("secrets.token_urlsafe", lambda *_: "a+b/c=%41")
    wanted = {"redirect_uris": [redirect_address(pellam)], "token_endpoint_auth_method": method}
    client = httpx.post(f"{provider}/oauth2/clients", json=wanted, trust_env=False).json()
    set_issuer(pellam, url=provider, client_id=client["client_id"], client_secret=client["client_secret"])

    assert (client["client_secret"], signs_in(provider, "odile")) == ("a+b/c=%41", True)
    set_issuer(pellam, url=provider, client_id=client["client_id"], client_secret="wrong")
    assert (signs_in(provider, "odile"), "invalid_client" in caplog.text) == (False, True)
