"""A request with an idempotency key, while another is in the middle of its transaction."""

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
