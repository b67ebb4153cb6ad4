"""Support's and admins' regular work, with the second tab and the slip."""

import json
import re

import pytest
from django.test import Client

from memoryportal.accounts.people import add_person
from memoryportal.departures.mentions import mention_finder
from tests.clients import OpenForm, content_of, ok, refusal, signed_in, viewing, words_of


def link_on(page):
    return re.search(r"/export/\w+", page.content.decode())[0]


def test_an_access_request_is_answered_without_a_departure(hers, odile, admin, support):
    hers.say("a", 1, "Uncited."), viewing(support, odile).get("/")
    browser, address = signed_in(admin), f"/admin/people/{odile.public_id}"
    revoked = link_on(browser.post(f"{address}/access-request", {"reason": "Asked"}))
    OpenForm(browser, address, "Revoke").send()
    link = link_on(browser.post(f"{address}/access-request", {"reason": "Asked", "ticket": "A-1"}))

    assert (Client().post(revoked).status_code, browser.post(link).status_code) == (410, 403)
    export = json.loads(content_of(signed_in(odile).post(link)))
    assert export["conversations"][0]["turns"][0]["text"] == "Uncited."
    assert "Sunniva Example" in {row["actor_name"] for row in export["access_log"]}
    told = words_of(browser.get("/admin/log", {"ticket": "A-1"}))
    assert re.search("Downloaded a copy.*Made a link to download.*Took up an access request", told)
    assert ("in a viewing" in told, Client().post(link).status_code, hers.get("/memory").status_code) == (
        False,
        410,
        200,
    )


def test_policy_is_set_beside_counts_and_an_old_tab_undoes_nothing(hers, pellam, admin):
    hers.write("The wifi password is hunter22x.")
    browser = signed_in(admin)
    page = words_of(browser.get("/admin/settings"))
    assert "May be a password or code (stored now: 1)" in page and "hunter" not in page

    browser.post("/admin/settings", {"refuse": ["", "secret", "legal"], "was_refuse": ""})
    old_tab = browser.post("/admin/settings", {"refuse": "", "was_refuse": "", "name": "New", "was_name": "Pellam"})

    assert (old_tab.status_code, b'value="secret" checked' in old_tab.content) == (409, True)
    assert refusal(hers.try_write("My PIN is 4821.")) == (422, "refused_by_policy")
    assert "refuse: – → secret,legal" in words_of(browser.get("/admin/log", {"staff_only": "on"}))


def test_people_are_listed_with_their_figures(hers, admin):
    hers.write("One.", evidence=hers.say("a", 1, "One!"))

    assert "Memory is on · Memories: 1 · Conversations: 1 · Last active" in words_of(
        signed_in(admin).get("/admin/people")
    )


@pytest.mark.parametrize("words", ["Zo <zoe@pellam.example>", "Müller, Zoë", "zoe muller", "{id}.", "(z-1)", "0a21"])
def test_staff_find_a_person_as_tickets_name_them(pellam, support, odile, words):
    zoe = add_person(pellam, "z-1", name="Zoë Müller", email="zoe@pellam.example")
    pellam.person_set.filter(pk=zoe.pk).update(scim_external_id="0a21")

    found = words_of(signed_in(support).get("/support", {"q": words.format(id=zoe.public_id)}))

    assert ("Zoë Müller" in found, "Odile" in found) == (True, False)


@pytest.mark.parametrize(
    ("name", "mentions", "others"),
    [
        ("Bo Li", ["Ask Bo.", "li, bo signs", "Li’s desk"], ["Boats, a list and bo staffs"]),
        ("Zoë Müller", ["Zoe Muller signs", "ask MÜLLER", "zoe knows"], ["A zoetrope"]),
        (
            "Will Mark",
            ["Ask Will.", "Mark signs", "will mark did"],
            ["We will ship", "Mark the date.", "Will it rain?"],
        ),
        ("Ada van der Berg", ["Berg signs", "Ask ada"], ["The van is red", "Van keys are here", "der Plan"]),
        ("李明", ["请问李明吧"], ["明天"]),
    ],
)
def test_a_departure_finds_mentions_and_no_flood(name, mentions, others):
    assert list(filter(mention_finder(name, also=["", "7"]), [*mentions, *others, "Room 7"])) == mentions


def test_erase_saves_the_ticks_lists_the_records_and_carries_out_only_those(hers, his, odile, admin):
    own, mention = hers.write("Maps are upstairs.", scope="org"), his.write("Odile has the key.", scope="org")
    browser = signed_in(admin)
    case = browser.post(f"/admin/people/{odile.public_id}/departure", {"reason": "Leaves"}).url
    asked = browser.post(f"{case}/decide", {own["id"]: "keep", mention["id"]: "delete", "erase": ""})
    confirmation = OpenForm(browser, asked.url, "Erase for good")
    assert re.search("to delete: 1 Odile has the key.*their author: 1 Maps are upstairs", confirmation.words)

    browser.post(f"{case}/decide", {own["id"]: "delete"})
    assert "have changed" in words_of(browser.post(asked.url, {"seal": confirmation.inputs[1]["value"]}))
    browser.post(f"{case}/decide", {own["id"]: "keep"}), browser.post(asked.url)

    assert "Deleted a colleague’s shared record" in words_of(browser.get("/admin/log"))
    assert "Maps are upstairs." in words_of(browser.get("/support", {"q": own["id"]}, follow=True))


def test_nobody_steps_down_for_an_admin_who_cannot_get_in(odile, admin):
    browser = signed_in(admin)
    promoted = browser.post(f"/admin/people/{odile.public_id}/role", {"role": "admin"}, follow=True)
    step_down = (f"/admin/people/{admin.public_id}/role", {"role": "member"})

    assert ("They cannot use it yet" in words_of(promoted), browser.post(*step_down).status_code) == (True, 409)
    assert "role: member → admin" in words_of(browser.get("/admin/log"))
    signed_in(odile)
    assert browser.post(*step_down).status_code == 302


def test_an_old_tab_ends_only_its_own_viewing(odile, bram, support):
    browser = viewing(support, odile)
    old_tab = OpenForm(browser, "/", "End viewing")
    browser.post(f"/support/view-as/{bram.public_id}", {"reason": "R"})

    assert "You are viewing as Bram" in words_of(old_tab.send())


def test_an_investigation_is_linked_and_can_be_ended(hers, odile, support):
    address, browser = f"/memories/{hers.write('One.')['id']}", viewing(support, odile)
    browser.post(f"{address}/investigate", {"reason": "R"})

    assert f"{address}#investigation".encode() in signed_in(odile).get("/who-looked").content
    assert "Start an investigation" in words_of(
        OpenForm(browser, address, "End the investigation and drop the list").send()
    )


def test_the_log_is_filtered_by_a_keys_name_and_operations_are_summed(hers, admin):
    hers.write("One."), hers.recall("one"), ok(hers.get("/memory"))
    browser = signed_in(admin)

    assert re.search("Saw one memory.*Made a key", words_of(browser.get("/admin/log", {"actor": "Assistant"})))
    assert re.search("recall 1 0 .* write 1 0 .* Total 2 0", words_of(browser.get("/admin/operations")))
