"""A request with an idempotency key, while another is in the middle of its transaction, or long after."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F

from memoryportal.db.calls import run_sql
from memoryportal.deletion import carrying_out
from memoryportal.memories import write
from memoryportal.memories.models import IdempotencyKey
from tests.clients import ok, refusal
from tests.installation import eventually

pytestmark = pytest.mark.django_db(transaction=True)
KEY = {"Idempotency-Key": "k"}


@pytest.fixture
def recall_before(hers, monkeypatch):
    """Sends a recall just before that function is called, and goes on once the recall has ended or waits for a lock."""

    def recall():
        try:
            return hers.post("/recall", {"cue": "heron"}, headers=KEY)
        finally:
            connection.close()

    def recall_before(module, name):
        original, answers = getattr(module, name), []

        def after_the_recall(*arguments, **options):
            run_sql("SELECT 1")  # What was sent has then run, and holds its locks.
            answers.append(pool.submit(recall))
            eventually(lambda: answers[0].done() or run_sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
            return original(*arguments, **options)

        monkeypatch.setattr(module, name, after_the_recall)
        return answers

    with ThreadPoolExecutor(1) as pool:
        yield recall_before


def test_a_recall_cannot_take_the_key_of_a_write_under_way(hers, recall_before):
    answers, fact = recall_before(write, "save"), {"text": "Keeps a heron.", "derivation": "stated"}

    written = ok(hers.post("/memory", fact, headers=KEY), 201)

    assert refusal(answers[0].result()) == (422, "key_reused")
    assert ok(hers.post("/memory", fact, headers=KEY), 201)["record"]["id"] == written["record"]["id"]


def test_a_recall_with_an_old_key_and_the_deletion_of_its_namespace_both_end(hers, recall_before):
    hers.write("Keeps a heron.")
    ok(hers.post("/recall", {"cue": "heron"}, headers=KEY))
    IdempotencyKey.objects.for_housekeeping().update(at=F("at") - timedelta(days=8))
    answers = recall_before(carrying_out, "drop_keys_marked")

    receipt = ok(hers.post("/memory/delete", {"namespace": "default"}))

    assert (receipt["primary_deleted"], ok(answers[0].result())["records"]) == (1, [])


def test_a_recall_whose_key_is_too_old_is_answered_and_counted_afresh(hers):
    first = ok(hers.post("/recall", {"cue": "heron"}, headers=KEY))
    hers.write("Keeps a heron.")
    IdempotencyKey.objects.for_housekeeping().update(at=F("at") - timedelta(days=8))

    afresh, repeat = (ok(hers.post("/recall", {"cue": "a heron"}, headers=KEY)) for _ in range(2))

    assert (first["records"], [each["use_count"] for each in repeat["records"]]) == ([], [1])
    assert first["request_id"] != afresh["request_id"] == repeat["request_id"]


def test_a_recall_that_an_earlier_release_answered_is_repeated(hers):
    hers.write("Keeps a heron.")
    ok(hers.post("/recall", {"cue": "heron"}, headers=KEY))
    keys = IdempotencyKey.objects.for_housekeeping()
    keys.update(answer={"scores": [[keys.get().answer["records"][0], 2.5]]})

    (record,) = ok(hers.post("/recall", {"cue": "heron"}, headers=KEY))["records"]

    assert (record["text"], record["score"], record["use_count"]) == ("Keeps a heron.", 2.5, 1)
