import pytest

from memoryportal.accounts.organisations import change_settings
from memoryportal.operations.models import Event
from tests.clients import ok, refusal, signed_in, tables_containing, words_of


def test_nothing_is_kept_before_consent(user_token):
    newcomer = user_token("new")
    assert ok(newcomer.get("/consent")) == {"state": "undecided", "processors": [], "history": []}

    answer = newcomer.try_write("Quillon")

    assert refusal(answer) == (403, "consent_required")
    assert (Event.objects.get().status, tables_containing("Quillon")) == ("consent_required", set())
    assert ok(newcomer.post("/consent", {"state": "granted"}))["history"][0]["via"] == "assistant"
    assert newcomer.try_write("Quillon").status_code == 201


def test_an_organisation_can_grant_by_default(user_token, pellam):
    change_settings(pellam, {"consent_default": "granted"})

    assert ok(user_token("new").get("/consent"))["state"] == "granted"


@pytest.mark.parametrize(
    ("code", "policy"), [("consent_required", "blocked_consent"), ("storage_inactive", "blocked_storage")]
)
def test_with_memory_off_records_can_still_be_seen_and_deleted(hers, odile, pellam, code, policy):
    first, second = hers.write("One.", key="k"), hers.write("Two.", key="k")
    if code == "consent_required":
        ok(hers.post("/consent", {"state": "withdrawn"}))
    else:
        change_settings(pellam, {"storage": "disabled"})

    for path, body, kind in [
        ("/memory", {"text": "x", "derivation": "stated"}, "submitted_text"),
        (f"/memory/{second['id']}/correct", {"text": "x"}, "submitted_text"),
        (f"/memory/{first['id']}/restore", None, "none"),
        ("/conversations/a/turns", {"turns": [{"turn": 1, "role": "user", "text": "x"}]}, "submitted_text"),
        ("/recall", {"cue": "two"}, "recall_cue"),
        ("/memory/used", {"ids": [first["id"]]}, "none"),
    ]:
        answer = hers.post(path, body)
        assert refusal(answer) == (403, code)
        assert (answer.json()["data_policy"]["private_memory"], answer.json()["data_policy"]["input"]) == (policy, kind)
    assert hers.texts() == ["Two."]
    assert "Two." in words_of(signed_in(odile).get("/"))
    ok(hers.post(f"/memory/{second['id']}/confirm"))
    assert hers.delete(second)["primary_deleted"] == 1


def test_what_the_person_withdrew_only_they_can_grant(hers, odile, load):
    browser = signed_in(odile)
    browser.post("/settings/consent", {"state": "withdrawn"})
    ok(hers.post("/consent", {"state": "withdrawn"}))

    assert refusal(hers.post("/consent", {"state": "granted"})) == (403, "withdrawn_by_person")
    assert load([{"person": "odile", "text": "x"}]).skipped == 1
    browser.post("/settings/consent", {"state": "granted"})
    assert [decision["state"] for decision in ok(hers.get("/consent"))["history"]] == ["granted", "withdrawn"]
