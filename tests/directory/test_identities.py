"""Nobody gets into another human's account, and a leaver keeps none, however people join, rename and leave."""

import random
from dataclasses import dataclass, field

import pytest

from memoryportal.accounts.holds import place_hold, release_hold
from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.core.errors import OnHold
from memoryportal.departures.erasure import ErasureRequest, erase_subject
from tests.clients import Api, ok
from tests.directory.test_scim import patch

NAMES = ("ada", "bo", "cy")


def erase(pellam, subject):
    erase_subject(Principal.operator_of(pellam), ErasureRequest(subject=subject, shared="delete", reason="Left"))


def test_a_new_hire_never_gets_the_leavers_account(scim, pellam, hers, odile):
    hers.write("Keeps a heron.")
    hire, path = {"userName": "odile", "externalId": "2"}, f"/{odile.public_id}"
    ok(scim("POST", body={**hire, "externalId": "1"}), 201)
    ok(scim("PATCH", path, patch(op="replace", path="active", value=False)))
    assert scim("PUT", path, {**hire, "active": True}).status_code == 409
    scim("DELETE", path)

    assert [scim("POST", body=body).status_code for body in (hire, {"userName": "odile"})] == [409, 409]
    assert hers.get("/memory").status_code == 401
    erase(pellam, "odile")
    assert scim("POST", body={**hire, "externalId": "1"}).status_code == 409
    assert ok(scim("POST", body=hire), 201)["id"] != odile.public_id


def test_letter_case_makes_no_twin_and_two_that_fit_are_refused(scim, user_token, odile):
    assert ok(scim("POST", body={"userName": "Odile"}), 201)["id"] == odile.public_id
    user_token("bo"), user_token("Bo")

    assert "letter case" in ok(scim("POST", body={"userName": "BO"}), 409)["detail"]


@dataclass
class Human:
    id: str
    external_id: str
    names: list
    state: str = "here"
    tokens: list = field(default_factory=list)


@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_of_joining_renaming_and_leaving(scim, key, pellam, seed):
    chance, humans, owners = random.Random(seed), [], {}

    def spelt(name):
        return chance.choice([name, name.title()])

    def mint(name):
        return key.post("/tokens", {"subject": spelt(name)})

    for step in range(60):
        act, name = (
            chance.choice(["join", "use", "use", "rename", "leave", "delete", "return", "erase"]),
            chance.choice(NAMES),
        )
        human = chance.choice([each for each in humans if each.state != "erased"] or [None])
        path = human and f"/{human.id}"
        if act == "join":
            answer = scim("POST", body={"userName": spelt(name), "externalId": str(step)})
            is_free = not any(name in each.names for each in humans if each.state != "erased")
            assert answer.status_code == (201 if is_free else 409)
            humans += [Human(answer.json()["id"], str(step), [name])] if is_free else []
        elif human is None:
            continue
        elif act == "use" and human.state == "here" and (answer := mint(chance.choice(human.names))).status_code != 410:
            assert owners.setdefault(ok(answer, 201)["person"], human) is human
            human.tokens.append(Api(answer.json()["token"]))
        elif act == "rename" and human.state == "here":
            renamed = scim("PATCH", path, patch(op="replace", path="userName", value=spelt(name)))
            human.names += [name] if renamed.status_code == 200 else []
        elif act in ("leave", "return") and human.state != "deleted":
            ok(scim("PATCH", path, patch(op="replace", path="active", value=act == "return")))
            human.state = "here" if act == "return" else "left"
        elif act == "delete":
            scim("DELETE", path)
            human.state = "deleted"
        elif act == "erase" and human.state == "deleted":
            accounts = {human.id, *(account for account, owner in owners.items() if owner is human)}
            for subject in Person.objects.filter(public_id__in=accounts).values_list("subject", flat=True):
                erase(pellam, subject)
            human.state = "erased"
        for each in humans:
            assert {token.get("/consent").status_code for token in each.tokens[-2:]} <= {
                200 if each.state == "here" else 401
            }
            assert each.state in ("here", "erased") or {mint(name).status_code for name in each.names} <= {403, 410}
    assert humans


@pytest.mark.parametrize("order", ["hold rename use", "rename use hold", "use hold rename"])
def test_a_hold_covers_every_account_of_the_human(scim, pellam, odile, user_token, order):
    steps = {
        "hold": lambda: place_hold(Principal.operator_of(pellam), odile, reason="Tribunal"),
        "rename": lambda: ok(scim("PUT", f"/{odile.public_id}", {"userName": "odilia"})),
        "use": lambda: user_token("odilia"),
    }
    for step in order.split():
        steps[step]()

    with pytest.raises(OnHold):
        erase(pellam, "odilia")
    release_hold(Principal.operator_of(pellam), odile)
    erase(pellam, "odilia")
