import csv
import io

import pytest

from memoryportal.accounts.models import Person, Role
from memoryportal.deletion.stores import add_retention
from tests.clients import at_once, content_of, signed_in, words_of
from tests.factories import PersonFactory


def test_the_log_is_filtered_and_downloads_as_text(hers, support, admin, stranger, api):
    hers.write("Keeps a heron.")
    api(support).impersonate("odile", reason="=cmd()").texts()
    api(stranger).texts(), hers.texts()

    download = content_of(signed_in(admin).get("/admin/log.csv", {"action": "list", "actor": "sunniva"}))

    (row,) = csv.DictReader(io.StringIO(download.decode("utf-8-sig")))
    assert (row["subject_name"], row["records_returned"], row["reason"]) == ("Odile Sample", "1", "'=cmd()")
    assert stranger.public_id.encode() not in content_of(signed_in(admin).get("/admin/log.csv"))


def test_outcomes_are_hidden_below_five_people(pellam, admin, api):
    browser = signed_in(admin)
    for deletion in (None, None, "delete-everything", "{id}/delete", "{id}/delete"):
        assert "Too few visitors" in words_of(browser.get("/admin/outcomes"))
        person = PersonFactory(organisation=pellam)
        record, visitor = api(person).write("A fact."), signed_in(person)
        visitor.get("/")
        if deletion:
            visitor.post(f"/memories/{deletion.format(**record)}")

    assert "Deleted some things 2 40% Deleted everything 1 20% Deleted nothing 2 40%" in words_of(
        browser.get("/admin/outcomes")
    )


def test_stores_warn_until_retentions_are_declared(pellam, admin):
    browser = signed_in(admin)
    assert words_of(browser.get("/admin/stores")).count("No retention is declared") == 2

    add_retention(pellam, "backups", days=9), add_retention(pellam, "traces", days=9)

    assert "No retention is declared" not in words_of(browser.get("/admin/stores"))


def test_an_admin_cannot_change_who_someone_is(pellam, admin):
    given = {"sharing": "off", "oidc_subject_claim": "name", "sign_in_url": "https://elsewhere.example"}

    signed_in(admin).post("/admin/settings", given)

    pellam.refresh_from_db()
    assert (pellam.sharing, pellam.oidc_subject_claim, pellam.sign_in_url) == ("off", "sub", None)


@pytest.mark.parametrize(("step", "body"), [("role", {"role": "member"}), ("departure", {"reason": "Leaves"})])
def test_the_last_admin_stays(admin, step, body):
    assert "This is the last admin" in words_of(signed_in(admin).post(f"/admin/people/{admin.public_id}/{step}", body))


def test_two_admins_cannot_remove_each_other_at_once(transactional_db, pellam, admin):
    other = PersonFactory(organisation=pellam, role=Role.ADMIN)
    first, second = signed_in(admin), signed_in(other)

    at_once(
        lambda: first.post(f"/admin/people/{other.public_id}/role", {"role": "member"}),
        lambda: second.post(f"/admin/people/{admin.public_id}/role", {"role": "member"}),
    )

    assert Person.objects.filter(role=Role.ADMIN).count() == 1
