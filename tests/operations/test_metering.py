from datetime import timedelta
from decimal import Decimal

import pytest
import time_machine
from django.test import Client
from django.utils import timezone

from memoryportal.accounts.keys import create_key
from memoryportal.accounts.models import Kind
from memoryportal.memories.models import IdempotencyKey, Version
from memoryportal.operations.models import Charge, Event, Usage
from memoryportal.operations.totals import roll_up
from tests.clients import Api, at_once, ok, refusal, signed_in, tables_containing, words_of

FACT = {"text": "Keeps a heron.", "derivation": "stated"}
PRICES = {"environment": "live", "currency": "eur", "write": "0.1", "recall": "0.000001", "export": "0", "delete": "0"}


def once(api, path, body, key="k"):
    return api.post(path, body, headers={"Idempotency-Key": key})


def charges(api):
    return {
        (each["operation"], each["pricing_version"]): (each["quantity"], Decimal(each["amount"]))
        for each in ok(api.get("/usage"))["charges"]
    }


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("path", "body"), [("/memory", FACT), ("/recall", {"cue": "tea"})])
def test_twenty_simultaneous_requests_with_one_key_are_done_and_charged_once(hers, path, body):
    tea = hers.write("Drinks tea.")

    answers = at_once(*[lambda: once(Api(hers.secret), path, body)] * 20)

    assert len({(answer.status_code, answer["X-Request-Id"], answer.json()["request_id"]) for answer in answers}) == 1
    request_id = answers[0]["X-Request-Id"]
    assert [model.objects.filter(request_id=request_id).count() for model in (Event, Usage, Charge)] == [20, 1, 1]
    assert (Version.unscoped.count(), hers.record(tea)["use_count"]) == ((2, 0) if path == "/memory" else (1, 1))


def test_a_key_is_one_persons_in_one_namespace_for_one_body_and_a_week(hers, his, user_token):
    first = ok(once(hers, "/memory", FACT), 201)

    assert refusal(once(hers, "/memory", {**FACT, "text": "Other."})) == (422, "key_reused")
    assert ok(once(his, "/memory", FACT), 201)["request_id"] != first["request_id"]
    assert ok(once(hers, "/memory", {**FACT, "namespace": "n"}), 201)["request_id"] != first["request_id"]
    with time_machine.travel(timedelta(days=8)):
        assert ok(once(user_token("odile"), "/memory", FACT))["outcome"] == "duplicate"


def test_a_replay_brings_nothing_deleted_back(hers):
    record = ok(once(hers, "/memory", FACT), 201)["record"]
    assert len(ok(once(hers, "/recall", {"cue": "heron"}, "r"))["records"]) == 1

    hers.delete(record, relearn="allow")

    assert once(hers, "/memory", FACT).status_code == 410
    assert ok(once(hers, "/recall", {"cue": "heron"}, "r"))["records"] == []


def test_every_request_leaves_an_event_without_text_and_only_accepted_ones_a_charge(hers):
    hers.recall("Cueword", metadata={"a": "Metaword"})
    hers.post("/memory", {"text": "Refusedword"})
    hers.export()
    hers.post("/memory/mem_0/delete")
    ok(hers.post("/consent", {"state": "withdrawn"}))
    blocked = hers.try_write("Refusedword")

    events = ok(hers.get("/operations"))["events"]

    assert [(event["operation"], event["status"], event["consent"]) for event in reversed(events)] == [
        ("recall", "ok", "granted"),
        ("write", "invalid", "granted"),
        ("export", "ok", "granted"),
        ("delete", "not_found", "granted"),
        ("write", "consent_required", "withdrawn"),
    ]
    assert (events[0]["request_id"], events[0]["model"]) == (blocked["X-Request-Id"], "not_invoked")
    assert charges(hers) == {("recall", "0"): (1, 0), ("export", "0"): (1, 0)}
    assert not any(map(tables_containing, ["Cueword", "Metaword", "Refusedword"]))


def test_prices_are_exact_and_versioned_and_their_sums_survive_the_roll_up(hers, admin):
    browser = signed_in(admin)
    hers.write("Free.")
    assert browser.post("/admin/prices", PRICES).status_code == 302
    paid = [hers.try_write(f"Paid {number}.") for number in range(3)][-1]
    expected = {("write", "0"): (1, 0), ("write", "1"): (3, Decimal("0.3"))}
    assert charges(hers) == expected
    assert "0.100000 EUR" in words_of(browser.get("/admin/operations", {"request": paid["X-Request-Id"]}))

    roll_up(timezone.now() + timedelta(days=91))

    assert (Event.objects.count(), Charge.objects.count(), charges(hers)) == (0, 0, expected)
    assert "0.300000 EUR" in words_of(browser.get("/admin/operations"))


def test_deleting_a_namespace_takes_its_keys_and_leaves_its_neighbour_and_the_trails(hers):
    for namespace in ("acme", "acme-corp"):
        for text in ("Before.", "After."):
            ok(once(hers, "/memory", {**FACT, "text": text, "key": "k", "namespace": namespace}, text), 201)

    ok(hers.post("/memory/delete", {"namespace": "acme"}))

    export = hers.export()
    assert [line["namespace"] for line in export["records"]] == ["acme-corp"] * 2
    assert (len(export["supersessions"]), IdempotencyKey.unscoped.count()) == (1, 2)
    assert (charges(hers)["write", "0"][0], sum(event["namespace"] == "acme" for event in export["operations"])) == (
        4,
        3,
    )


def test_metrics_need_their_own_key(hers, key, pellam):
    hers.write("One.")
    scraper = Api(create_key(pellam, name="prometheus", kind=Kind.METRICS).secret)

    assert [api.client.get("/metrics").status_code for api in (Api(None), key, hers)] == [401, 403, 403]
    assert b'memoryportal_requests_5m{operation="write",status="created"} 1.0' in scraper.client.get("/metrics").content


@pytest.mark.parametrize(("model", "status"), [(None, "not_deployed"), ("a-model", "available")])
def test_the_registry_follows_the_configuration(db, settings, model, status):
    settings.SEMANTIC_MODEL = model

    listed = {each["name"]: each for each in ok(Api(None).get("/capabilities"))["capabilities"]}

    assert listed["semantic_recall"]["status"] == status
    assert all(bool(each["required_before_promotion"]) == (each["status"] != "available") for each in listed.values())
    assert "control_plane_only" in words_of(Client().get("/capabilities"))
