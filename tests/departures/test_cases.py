import json
import re

import psycopg
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from memoryportal.accounts.keys import create_key
from memoryportal.accounts.models import Role
from memoryportal.accounts.people import add_person
from memoryportal.deletion.erased_subjects import forget_erased_subjects
from memoryportal.deletion.stores import add_webhook
from memoryportal.departures.models import Case
from memoryportal.memories.models import Version
from tests.clients import Api, content_of, ok, refusal, signed_in, tables_containing, words_of
from tests.installation import Shop, words_on_disk
from tests.other_stores import RecordingWebhook

ERASE = {"subject": "odile", "shared": "keep", "reason": "Left"}


@pytest.fixture
def browser(admin):
    return signed_in(admin)


def begin(browser, person):
    return browser.post(f"/admin/people/{person.public_id}/departure", {"reason": "Leaves"}).url


def test_a_case_ends_access_at_once_and_can_be_cancelled(hers, key, odile, browser):
    session = signed_in(odile)
    assert "Nothing is held under this account" in words_of(browser.get(f"/admin/people/{odile.public_id}/departure"))
    hers.write("Keeps a heron.")

    case = begin(browser, odile)

    assert (hers.get("/memory").status_code, session.get("/").status_code) == (401, 401)
    assert refusal(key.post("/tokens", {"subject": "odile"})) == (403, "deactivated")
    assert "Private memories 1 Shared records 0" in words_of(browser.get(case))
    browser.post(f"{case}/cancel")
    assert (hers.texts(), session.get("/").status_code) == (["Keeps a heron."], 401)
    assert browser.post(f"{case}/erase").status_code == 409


def test_the_erasures_page_counts_what_its_receipt_does(hers, odile, browser, settings, tmp_path):
    settings.UPLOADS = tmp_path
    hers.write("Keeps a heron.", evidence=hers.say("a", 1, "A heron!"))
    expired = hers.write("Is away.")
    Version.objects.of(odile).filter(public_id=expired["id"]).update(expires_at=timezone.now())
    hers.say("emptied", 1, "Soon gone.")
    ok(hers.post("/conversations/emptied/turns/delete", {"turns": [1]}))
    signed_in(odile).post("/import", {"files": SimpleUploadedFile("list.csv", b"text\nLikes figs.\n")})
    case = begin(browser, odile)

    assert "Private memories 2 Shared records 0 Conversations 1" in words_of(browser.get(f"{case}/erase"))
    browser.post(f"{case}/erase")

    receipt = words_of(browser.get(f"/receipts/{Case.objects.get().receipt_id}"))
    assert "2 memories were removed straight away. The words of one message were removed. An upload" in receipt


def test_the_leavers_link_gives_their_full_copy_once(hers, odile, browser):
    hers.say("uncited", 1, "Only mine.")
    (path,) = re.findall(r"/export/mp_\w+", browser.post(f"{begin(browser, odile)}/export-link").content.decode())
    leaver = Client()

    assert leaver.get(path).status_code == 200
    assert json.loads(content_of(leaver.post(path)))["conversations"][0]["turns"][0]["text"] == "Only mine."
    assert leaver.post(path).status_code == 410


def test_shared_records_are_decided_one_by_one_or_together(hers, his, odile, browser):
    hers.write("Earlierword.", scope="org", key="Keyword")
    origin = {
        "evidence": hers.say("Chatword", 1, "Turnword"),
        "metadata": {"a": "Noteword"},
        "written_by": "Writerword",
    }
    kept = hers.write("Reprints are digital.", scope="org", key="Keyword", **origin)
    hers.write("Holds the spare key.", scope="org")
    his.write("Ask odile first.", scope="org"), his.write("Crocodile clips are upstairs.", scope="org")
    case = begin(browser, odile)

    browser.post(f"{case}/decide", {kept["id"]: "keep"})
    assert "1 of 3 decided" in words_of(browser.get(case))
    assert browser.post(f"{case}/erase").status_code == 409
    browser.post(f"{case}/decide", {"all": "delete"})
    page = browser.post(f"{case}/erase", follow=True)

    assert sorted(his.texts()) == ["Crocodile clips are upstairs.", "Reprints are digital."]
    assert his.recalled("reprints") == ["Reprints are digital."]
    assert [
        word for word in ("Earlier", "Key", "Chat", "Turn", "Note", "Writer") if tables_containing(f"{word}word")
    ] == []
    receipt, colleagues = re.findall(r"/receipts/del_\w+", page.content.decode())
    assert "One person erased" in words_of(browser.get(receipt))
    assert (his.get(receipt).status_code, ok(his.get(colleagues))["primary_deleted"]) == (404, 1)
    browser.post(f"/memories/{kept['id']}/delete")
    assert his.texts() == ["Crocodile clips are upstairs."]


def test_nothing_brings_an_erased_person_back(hers, key, pellam, load, user_token):
    lines = [{"person": "odile", "text": "Keeps a heron."}]
    load(lines)
    eraser = Api(create_key(pellam, name="hr", may_erase=True).secret)

    receipt = ok(eraser.post("/people/erase", ERASE))

    assert (receipt["primary_deleted"], ok(eraser.post("/people/erase", ERASE))) == (1, receipt)
    assert (hers.try_write("Back.").status_code, refusal(key.post("/tokens", {"subject": "odile"}))) == (
        401,
        (410, "erased"),
    )
    assert (load(lines).skipped, tables_containing("heron"), tables_containing("odile")) == (1, set(), set())
    add_person(pellam, "odile")
    assert (user_token("odile").texts(), hers.get("/memory").status_code) == ([], 401)


def test_a_key_erases_members_only(pellam, support):
    eraser = Api(create_key(pellam, name="hr", may_erase=True).secret)

    assert refusal(eraser.post("/people/erase", {**ERASE, "subject": "sunniva"}))[0] == 403


def test_the_subject_is_kept_until_the_stores_have_been_told(hers, pellam, admin, api, work):
    with RecordingWebhook() as webhook:
        add_webhook(pellam, "notes", url=webhook.url)
        hers.write("Keeps a heron.")
        ok(api(admin).post("/people/erase", ERASE))
        assert tables_containing("odile") == {"accounts_person"}

        work(), forget_erased_subjects()

    assert (webhook.calls[0]["subject"], tables_containing("odile")) == ("odile", set())


def test_after_an_erasure_and_a_scrub_no_file_holds_a_word_of_theirs_even_after_a_restore(installation, tmp_path):
    shop = Shop(installation, "--no-worker")
    words = ["Zsubject", "Zname", "Zaddress", "Zrecord", "Zturn", "Zspace", "Ztoken", "Zreason"]
    shop.run("person", "add", "Zsubject", "--name", "Zname", "--email", "Zaddress@example.org")
    shop.run("person", "token", "Zsubject", "--name", "Ztoken")
    leaver = shop.server.acting_for("Zsubject", shop.key)
    leaver.post("/v1/conversations/Zsubject-1/turns", json={"turns": [{"turn": 1, "role": "user", "text": "Zturn"}]})
    fact = {"derivation": "stated", "evidence": {"conversation_id": "Zsubject-1", "turn": 1}}
    for more in ({"text": "Zrecord", "namespace": "Zspace"}, {"text": "Stays shared.", "scope": "org"}):
        leaver.post("/v1/memory", json=fact | more).raise_for_status()
    with psycopg.connect(**installation.cluster.address, autocommit=True) as database:
        database.execute("ANALYZE")
    installation.run("backup", tmp_path / "before.zip")

    def on_disk():
        return words_on_disk(words, installation.home, shop.server.log)

    assert on_disk() == words[:-1]
    receipt = shop.run("person", "erase", "Zsubject", "--shared", "keep", "--reason", "Zreason", "--yes")
    assert (receipt["primary_deleted"], receipt["turns_deleted"], receipt["memories_kept"]) == (1, 1, 1)
    for before_the_scrub in ([], [("restore", tmp_path / "before.zip", "--yes")]):
        for command in [*before_the_scrub, ("scrub",)]:
            installation.run(*command)
        assert (on_disk(), shop.texts(), leaver.get("/v1/memory").status_code) == ([], ["Stays shared."], 401)
    assert len(installation.run("audit", "verify")["known_gaps"]) == 1


def link_in(browser, case):
    return re.findall(r"/export/mp_\w+", browser.post(f"{case}/export-link").content.decode())[0]


def test_the_leavers_link_is_no_good_to_signed_in_staff(odile, browser):
    path = link_in(browser, begin(browser, odile))

    assert (browser.post(path).status_code, Client().post(path).status_code) == (403, 200)


@pytest.mark.parametrize("how", ["demoted", "deactivated"])
def test_what_staff_began_ends_for_good_with_their_role(pellam, odile, bram, admin, api, browser, how):
    path, viewing = link_in(browser, begin(browser, odile)), api(admin).impersonate("bram")
    other = signed_in(add_person(pellam, "second", role=Role.ADMIN))

    if how == "demoted":
        for role in (Role.MEMBER, Role.ADMIN):
            add_person(pellam, admin.subject, role=role)
    else:
        other.post(f"{begin(other, admin)}/cancel")

    assert (Client().post(path).status_code, viewing.get("/memory").status_code) == (410, 401)


@pytest.mark.parametrize("ending", ["cancel", "erase"])
def test_closing_a_case_ends_its_review(hers, odile, browser, ending):
    hers.write("Keeps a heron.")
    case = begin(browser, odile)
    browser.post(f"{case}/review")
    assert "heron" in words_of(browser.get("/"))

    browser.post(f"{case}/{ending}")

    assert "Nothing is remembered about you" in words_of(browser.get("/"))
    assert browser.get(f"{case}/erase").url == case


def test_the_erasures_page_names_the_stores_that_are_told(hers, odile, pellam, browser):
    add_webhook(pellam, "vector-db", url="http://127.0.0.1:9/hook")
    hers.write("Keeps a heron.")

    assert "remove their copies: vector-db" in words_of(browser.get(f"{begin(browser, odile)}/erase"))
