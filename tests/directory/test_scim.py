import httpx2
import pytest

from memoryportal.accounts.keys import create_key
from memoryportal.accounts.models import Kind
from memoryportal.accounts.organisations import change_settings
from memoryportal.accounts.people import add_person
from memoryportal.departures.access import open_case_of
from tests.clients import ok, signed_in


def patch(**operation):
    return {"Operations": [operation]}


@pytest.mark.parametrize(
    ("method", "body"),
    [
        ("PATCH", patch(op="Replace", path="active", value="False")),
        ("PATCH", patch(op="replace", path="active", value=False)),
        ("PATCH", patch(op="replace", value={"active": False})),
        ("PUT", {"userName": "odile", "active": False}),
    ],
)
def test_deactivation_ends_access_opens_a_case_and_erases_nothing(scim, hers, odile, method, body):
    hers.write("Keeps a heron.")

    assert ok(scim(method, f"/{odile.public_id}", body))["active"] is False

    assert (hers.get("/memory").status_code, bool(open_case_of(odile))) == (401, True)
    assert ok(scim("GET", filter='userName eq "ODILE"'))["Resources"][0]["active"] is False
    ok(scim("PATCH", f"/{odile.public_id}", patch(op="replace", value={"active": True})))
    assert (hers.texts(), open_case_of(odile)) == (["Keeps a heron."], None)


def test_delete_only_deactivates(scim, hers, odile, admin, api):
    hers.write("Keeps a heron.")

    assert (scim("DELETE", f"/{odile.public_id}").status_code, scim("GET", f"/{odile.public_id}").status_code) == (
        204,
        404,
    )

    assert api(admin).impersonate("odile").texts() == ["Keeps a heron."]


def test_one_human_is_one_person_and_gets_no_role(scim, pellam, odile):
    change_settings(pellam, {"scim_subject_attribute": "externalId"})
    emails = [{"type": "work", "value": "o@pellam.example"}]
    user = {
        "userName": "o.sample",
        "externalId": "odile",
        "emails": emails,
        "password": "x",
        "roles": [{"value": "admin"}],
    }

    created = scim("POST", body=user)

    odile.refresh_from_db()
    assert (ok(created, 201)["id"], created["Content-Type"]) == (odile.public_id, "application/scim+json")
    assert (odile.role, odile.password, odile.email_signs_in) == ("member", "", False)
    assert ok(scim("POST", body=user), 409)["scimType"] == "uniqueness"
    filters = ['externalId eq "odile"', 'emails[type eq "work"].value eq "o@pellam.example"', 'userName eq "nobody"']
    assert [ok(scim("GET", filter=each))["totalResults"] for each in filters] == [1, 1, 0]
    assert ok(scim("GET", filter="title pr"), 400)["scimType"] == "invalidFilter"


def test_it_changes_no_staff_address_removes_no_last_admin_and_cancels_no_admins_case(scim, admin, odile):
    moved = patch(op="add", path='emails[type eq "work"].value', value="new@pellam.example")
    signed_in(admin).post(f"/admin/people/{odile.public_id}/departure", {"reason": "Leaves"})

    assert "emails" not in ok(scim("PATCH", f"/{admin.public_id}", moved))
    assert scim("DELETE", f"/{admin.public_id}").status_code == 409
    assert ok(scim("PUT", f"/{odile.public_id}", {"userName": "odile", "active": True}))["active"] is False


@pytest.mark.parametrize("slip", [{"userName": "bram"}, {"emails": [{"value": "no address"}]}])
def test_a_slip_in_another_attribute_does_not_keep_a_leaver_in(scim, odile, hers, slip):
    ok(scim("POST", body={"userName": "bram"}), 201)

    assert ok(scim("PUT", f"/{odile.public_id}", {"userName": "odile", "active": False, **slip}))["active"] is False
    assert hers.get("/memory").status_code == 401


def test_an_address_in_other_letter_case_still_signs_in(scim, pellam):
    person = add_person(pellam, "odile", email="odile@pellam.example")

    ok(scim("PUT", f"/{person.public_id}", {"userName": "odile", "emails": [{"value": "Odile@Pellam.example"}]}))

    person.refresh_from_db()
    assert person.email_signs_in


def test_scim2_tester_finds_nothing(live_server, pellam):
    from scim2_client.engines.httpx2 import SyncSCIMClient  # Seconds, which only this test's process need spend.
    from scim2_tester import Status, check_server

    headers = {"Authorization": f"Bearer {create_key(pellam, name='tester', kind=Kind.SCIM).secret}"}
    with httpx2.Client(base_url=f"{live_server.url}/scim/v2", headers=headers, trust_env=False) as http:
        results = check_server(SyncSCIMClient(http))

    good = (Status.SUCCESS, Status.COMPLIANT, Status.ACCEPTABLE, Status.SKIPPED)
    faults = [f"{each.title}: {each.reason}" for each in results if each.status not in good]
    assert not faults, "\n".join(faults)
    assert len(results) > 40


def test_what_entra_and_okta_document(scim, pellam):
    enterprise = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User"
    user = {
        "schemas": ["urn:ietf:params:scim:schemas:core:2.0:User", enterprise],
        "externalId": "0a21",
        "userName": "Odile@pellam.example",
        "active": True,
        "emails": [{"primary": True, "type": "work", "value": "odile@pellam.example"}],
        "meta": {"resourceType": "User"},
        "name": {"familyName": "Sample", "givenName": "Odile"},
        "roles": [],
        "groups": [],
        "password": "discarded",
        enterprise: {"department": "Maps"},
    }
    path = "/" + ok(scim("POST", "/", user), 201)["id"]
    operations = [
        {"op": "Replace", "path": "name.familyName", "value": "Example"},
        {"op": "Add", "path": 'emails[type eq "home"].value', "value": "o@home.example"},
        {"op": "Add", "path": f"{enterprise}:manager", "value": "7"},
        {"op": "Add", "path": 'phoneNumbers[type eq "work"].value', "value": "1"},
        {"op": "replace", "value": {"name.givenName": "Odilia", "title": "Surveyor", "active": None}},
        {"op": "replace", "value": {'emails[type eq "home"].value': "odile@home.example"}},
        {"op": "Remove", "path": "externalId"},
    ]

    changed = ok(scim("PATCH", path, {"Operations": operations}))

    person = pellam.person_set.get()
    assert changed["name"] == {"familyName": "Example", "givenName": "Odilia"}
    assert [each["value"] for each in changed["emails"]] == ["odile@pellam.example", "odile@home.example"]
    assert (person.name, person.email, person.status) == ("Odilia Example", "odile@pellam.example", "active")
    assert not {"externalId", "active"} & changed.keys()
    found = ok(
        scim("GET", filter='userName eq "odile@pellam.example" and name.givenName sw "O"', attributes="userName")
    )
    assert [set(each) for each in found["Resources"]] == [{"schemas", "id", "userName"}]
