from datetime import timedelta

import pytest
from django.utils import timezone
from standardwebhooks.webhooks import Webhook

from memoryportal.accounts.organisations import change_settings
from memoryportal.alerts.delivery import deliver_due, prune_deliveries
from memoryportal.alerts.models import Anomaly, Delivery
from memoryportal.alerts.rules import raise_anomalies
from memoryportal.deletion.models import Stage
from memoryportal.deletion.stages import run_stage
from memoryportal.deletion.stores import add_webhook
from tests.clients import Api, ok, signed_in, words_of
from tests.factories import PersonFactory
from tests.other_stores import RecordingWebhook


@pytest.fixture
def receiver():
    with RecordingWebhook() as server:
        yield server


def found():
    raise_anomalies(timezone.now())
    return list(Anomaly.objects.values_list("rule", "count"))


def guess(times):
    for _ in range(times):
        Api("mp_user_guess").get("/memory")


def test_staff_opening_many_people(api, support, pellam):
    staff, (*nine, tenth) = api(support), PersonFactory.create_batch(10, organisation=pellam)
    for person in nine * 2:
        staff.impersonate(person.subject)
    assert found() == []

    staff.impersonate(tenth.subject)

    assert found() == found() == [("staff_opened_many", 10)]


def test_mass_deletion_by_an_application(hers, load):
    load([{"person": "odile", "text": f"Fact {number}."} for number in range(99)])
    ok(hers.post("/memory/delete", {"all": True}))
    assert found() == []

    hers.delete(hers.write("One more."))

    assert found() == [("mass_deletion", 100)]


def test_a_failing_store(hers, pellam, receiver):
    receiver.status = 500
    add_webhook(pellam, "notes", url=receiver.url)
    hers.delete(hers.write("One."))
    job = Stage.objects.get(store="notes").job_id
    for _ in range(2):
        run_stage(job)
    assert found() == []

    run_stage(job)

    assert found() == [("failing_store", 1)]


def test_an_alert_is_signed_retried_shown_and_pruned_only_once_finished(pellam, admin, receiver, inbox):
    receiver.status = 500
    change_settings(pellam, {"alert_webhook": receiver.url, "alert_email": "security@pellam.example"})
    guess(19)
    assert found() == []
    guess(1)
    assert found() == [("failed_credentials", 20)]

    deliver_due(timezone.now())
    prune_deliveries(timezone.now() + timedelta(days=91))
    assert [message["To"] for message in inbox] == ["security@pellam.example"]
    assert Delivery.objects.get().status == "pending"
    receiver.status = 204
    deliver_due(timezone.now() + timedelta(minutes=1))

    assert [attempt["error"] for attempt in Delivery.objects.get().attempts] == ["the webhook answered 500", None]
    assert Webhook(pellam.signing_secret).verify(*receiver.requests[-1])["rule"] == "failed_credentials"
    assert "Delivered · 2 attempts" in words_of(signed_in(admin).get("/admin/operations"))
