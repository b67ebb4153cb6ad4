from contextlib import nullcontext
from datetime import timedelta
from uuid import uuid4

import pytest
import redis
import time_machine
from standardwebhooks.webhooks import Webhook

from memoryportal.accounts.keys import create_key
from memoryportal.cli.main import app as command
from memoryportal.core.errors import Invalid
from memoryportal.db.calls import run_sql
from memoryportal.deletion import stores
from memoryportal.deletion.stores.kind import RemoteKind
from memoryportal.deletion.stores.registry import KINDS, REMOTE_KINDS
from tests.clients import Api, ok, refusal, refusing_rows, signed_in, words_of
from tests.installation import free_port
from tests.other_stores import running_valkey


@pytest.fixture
def hers(odile, api):
    """A token that does not expire while a test travels in time."""
    return api(odile)


def stage(api, receipt, store):
    return next(each for each in ok(api.get(f"/receipts/{receipt['receipt_id']}"))["derived"] if each["store"] == store)


def add_vectors(organisation, vectors, column="memory_id", match="id"):
    return stores.add_postgres(
        organisation, "vectors", url=vectors.url, table="public.Embeddings", column=column, match=match
    )


def test_a_cache_is_emptied_before_the_answer_and_the_subject_is_literal(pellam, user_token, valkey):
    stores.add_redis(pellam, "cache", url=valkey.url, pattern="answers:{subject}:*")
    odd = user_token("a*[b]?\\")
    ok(odd.post("/consent", {"state": "granted"}))
    others = {"answers:aXb!\\:1", "answers:abc:1", "other:a*[b]?\\:1"}
    valkey.mset(dict.fromkeys([*others, *(f"answers:a*[b]?\\:{n}" for n in range(2500))], "cached"))

    receipt = odd.delete(odd.write("Keeps a heron."))

    assert receipt["derived"][1] | {"job_id": ""} == {
        "store": "cache", "status": "purged", "basis": "verified", "removed": 2500, "job_id": ""
    }  # fmt: skip
    assert set(valkey.keys()) == others


def test_a_shared_record_empties_everyones_cache(pellam, hers, valkey):
    stores.add_redis(pellam, "cache", url=valkey.url, pattern="answers:{subject}:*")
    valkey.mset({"answers:odile:1": "x", "answers:bram:1": "x", "sessions:bram": "x"})

    hers.delete(hers.write("Ours.", scope="org"))

    assert valkey.keys() == ["sessions:bram"]


def test_a_cache_is_not_purged_while_keys_can_be_read_back(pellam, hers, valkey, work, monkeypatch):
    stores.add_redis(pellam, "cache", url=valkey.url, pattern="answers:{subject}")
    valkey.set("answers:odile", "x")
    with monkeypatch.context() as patch:
        patch.setattr(redis.Redis, "unlink", lambda *_: 0)
        receipt = hers.delete(hers.write("Keeps a heron."))
    assert stage(hers, receipt, "cache")["status"] == "queued"

    with time_machine.travel(timedelta(seconds=9)):
        work()

    assert (stage(hers, receipt, "cache")["status"], valkey.keys()) == ("purged", [])


@pytest.mark.parametrize("pattern", ["answers:*", "{subject}:*", "*{subject}*"])
def test_a_pattern_that_could_match_everything_is_refused(pellam, pattern):
    with pytest.raises(Invalid, match="--pattern"):
        stores.add_redis(pellam, "cache", url="redis://127.0.0.1:1", pattern=pattern)


def test_every_versions_rows_leave_the_vector_table(pellam, hers, vectors, work):
    add_vectors(pellam, vectors)
    records = [hers.write("One.", key="k"), hers.write("Two.", key="k"), hers.write("Kept.")]
    for record in records:
        vectors.add(record["id"], record["text"])
    receipt = hers.delete(records[1])
    assert (stage(hers, receipt, "vectors")["status"], len(vectors.bodies())) == ("queued", 3)

    work()

    done = stage(hers, receipt, "vectors")
    assert (done["status"], done["basis"], done["removed"], vectors.bodies()) == ("purged", "verified", 2, ["Kept."])


def test_rows_are_found_by_each_id_the_application_gave(pellam, hers, vectors, work):
    add_vectors(pellam, vectors, column="row_id", match="external_id")
    rows = [str(uuid4()).upper() for _ in range(3)]
    for row, body in zip(rows, ("first", "duplicate", "kept"), strict=True):
        vectors.add(None, body, row)
    record = hers.write("One.", external_id=rows[0])
    for external_id in (rows[1], "'; DROP TABLE x; --"):
        ok(hers.try_write("One.", external_id=external_id))

    receipt = hers.delete(record)
    work()

    assert (vectors.bodies(), "rows_without_id" in receipt["retained"]) == (["kept"], False)


def test_one_write_without_an_id_is_admitted_to(pellam, hers, vectors):
    add_vectors(pellam, vectors, column="row_id", match="external_id")
    record = hers.write("One.")
    ok(hers.try_write("One.", external_id=str(uuid4())))

    assert "rows_without_id" in hers.delete(record)["retained"]


def test_a_kind_of_store_is_one_class_and_one_registration(pellam, hers, work, monkeypatch):
    class Folder(RemoteKind):
        name, flags, asked = "folder", ("folder",), []

        def declare(self, flags):
            return {"address": flags["folder"]}

        def purge(self, store, order, stage, *, seconds):
            self.asked.append((store.address, order.record_ids))
            return 1

    for registry in (KINDS, REMOTE_KINDS):
        monkeypatch.setitem(registry, "folder", Folder())
    monkeypatch.setattr("memoryportal.cli.stores.ready", nullcontext)
    command(["store", "add", "--org", "pellam", "notes", "--folder", "/notes"], standalone_mode=False)
    record = hers.write("One.")

    receipt = hers.delete(record)
    work()

    assert (stage(hers, receipt, "notes")["status"], Folder.asked) == ("purged", [("/notes", [record["id"]])])


def test_with_no_id_to_look_for_the_receipt_claims_no_purge(pellam, hers, vectors):
    add_vectors(pellam, vectors, column="row_id", match="external_id")

    receipt = hers.delete(hers.write("One."))

    assert "vectors" not in [each["store"] for each in receipt["derived"]]
    assert "rows_without_id" in receipt["retained"]


@pytest.mark.parametrize(
    "obstacle",
    [
        'CREATE RULE keep AS ON DELETE TO "Embeddings" DO INSTEAD NOTHING',
        'ALTER TABLE "Embeddings" RENAME memory_id TO other',
        'ALTER TABLE "Embeddings" ALTER memory_id TYPE text[] USING ARRAY[memory_id]',
        'ALTER TABLE "Embeddings" ENABLE ROW LEVEL SECURITY',
    ],
)
def test_rows_that_stay_or_are_hidden_are_never_called_purged(pellam, hers, vectors, work, obstacle):
    vectors.run('DROP ROLE IF EXISTS app; CREATE ROLE app LOGIN; GRANT ALL ON "Embeddings" TO app')
    url = vectors.url.replace("user=memoryportal", "user=app")
    store = stores.add_postgres(pellam, "vectors", url=url, table="Embeddings", column="memory_id", match="id")
    assert stores.trouble_with(store) is None
    record = hers.write("One.")
    vectors.add(record["id"], "stays")
    vectors.run(obstacle)

    receipt = hers.delete(record)
    work()

    assert (stage(hers, receipt, "vectors")["status"], vectors.bodies()) == ("queued", ["stays"])
    assert stores.describe_stores(pellam)[0]["error"]


def test_a_webhook_gets_a_signed_call_with_ids_and_no_text(pellam, hers, webhook, work):
    secret = stores.add_webhook(pellam, "notes", url=webhook.url).options["secret"]
    first, second = hers.write("One.", key="k", external_id="row-1"), hers.write("Two.", key="k", external_id="row-2")
    receipt = hers.delete(second)

    work()

    done = stage(hers, receipt, "notes")
    assert Webhook(secret).verify(*webhook.requests[0]) == {
        "type": "memory.deleted",
        "receipt_id": receipt["receipt_id"],
        "job_id": done["job_id"],
        "subject": "odile",
        "record_ids": sorted([first["id"], second["id"]]),
        "external_ids": ["row-1", "row-2"],
    }
    assert (done["status"], done["basis"]) == ("purged", "acknowledged")


def test_a_webhook_is_not_told_whose_shared_record_an_admin_deleted(pellam, hers, admin, api, webhook, work):
    stores.add_webhook(pellam, "notes", url=webhook.url)
    api(admin).delete(hers.write("Ours.", scope="org"))

    work()

    assert webhook.calls[0]["subject"] is None


def test_after_202_each_call_must_be_completed(pellam, hers, key, stranger, webhook, work, load):
    stores.add_webhook(pellam, "notes", url=webhook.url)
    load([{"person": "odile", "text": f"Fact {number}"} for number in range(1001)])
    webhook.status = 202
    receipt = ok(hers.post("/memory/delete", {"all": True}))
    work()
    first, second = (f"/deletion-jobs/{call['job_id']}/complete" for call in webhook.calls)
    assert [len(call["record_ids"]) for call in webhook.calls] == [1000, 1]

    foreign = Api(create_key(stranger.organisation, name="other").secret)
    assert refusal(foreign.post(first)) == refusal(key.post(second.replace("-1/", "-2/"))) == (404, "not_found")
    files = stage(hers, receipt, "database_files")["job_id"]
    assert refusal(key.post(f"/deletion-jobs/{files}/complete")) == (404, "not_found")
    assert [ok(key.post(first))["status"] for _ in range(2)] == ["queued", "queued"]
    assert ok(key.post(second))["status"] == stage(hers, receipt, "notes")["status"] == "purged"


@pytest.mark.parametrize("status", [500, 302, 201, 202, None])
def test_a_store_fails_after_three_days_and_can_be_retried(pellam, hers, odile, webhook, work, status):
    store = stores.add_webhook(pellam, "notes", url=webhook.url if status else f"http://127.0.0.1:{free_port()}/")
    webhook.status = status
    receipt = hers.delete(hers.write("One."))
    page = f"/receipts/{receipt['receipt_id']}"
    for later in (timedelta(), timedelta(seconds=9), timedelta(days=2, hours=23)):
        with time_machine.travel(later):
            work()
    assert (stage(hers, receipt, "notes")["status"], len(webhook.calls)) == ("queued", {202: 1, None: 0}.get(status, 3))

    with time_machine.travel(timedelta(days=3, seconds=1)):
        work()

    failed, browser = ok(hers.get(page)), signed_in(odile)
    assert (failed["status"], failed["gone_everywhere_by"]) == ("needs_attention", None)
    assert "We could not remove the copies there" in words_of(browser.get(page))
    webhook.status, store.address = 200, webhook.url
    store.save()
    browser.post(f"{page}/retry")
    work()
    assert stage(hers, receipt, "notes")["status"] == "purged"


def test_a_receipt_says_since_when_a_store_has_been_failing(pellam, hers, odile, webhook, work):
    stores.add_webhook(pellam, "notes", url=webhook.url)
    webhook.status = 500
    with time_machine.travel("2026-03-03 12:00Z") as clock:
        receipt = hers.delete(hers.write("One."))
        work()
        clock.shift(timedelta(days=1))
        work()

        page = words_of(signed_in(odile).get(f"/receipts/{receipt['receipt_id']}"))

    assert stage(hers, receipt, "notes")["failing_since"].startswith("2026-03-03T12:00")
    assert "Removing some copies keeps failing." in page
    assert "has been failing since 3 March 2026" in page


@pytest.mark.parametrize(
    ("path", "body", "told"),
    [
        ("/conversations/a/delete", None, {"conversation_ids": ["a"]}),
        ("/conversations/a/turns/delete", {"turns": [1]}, {"turns": [{"conversation_id": "a", "turn": 1}]}),
    ],
)
def test_a_webhook_is_told_of_conversations_and_turns(pellam, hers, webhook, work, path, body, told):
    stores.add_webhook(pellam, "notes", url=webhook.url)
    hers.say("a", 1, "Words.")
    receipt = ok(hers.post(path, body))

    work()

    (call,) = webhook.calls
    assert call == call | told | {"subject": "odile", "record_ids": []}
    assert stage(hers, receipt, "notes")["status"] == "purged"


def test_a_retried_erasure_never_calls_a_store_without_the_subject(pellam, hers, api, admin, webhook, work):
    stores.add_webhook(pellam, "notes", url=webhook.url)
    hers.write("One.")
    webhook.status = 500
    receipt = ok(api(admin).post("/people/erase", {"subject": "odile", "reason": "She asked", "shared": "delete"}))
    page = f"/receipts/{receipt['receipt_id']}"
    work()
    with time_machine.travel(timedelta(days=3, seconds=1)):
        work()
    webhook.status, pages = 204, signed_in(admin)
    assert "We could not remove the copies there" in words_of(pages.get(page))

    pages.post(f"{page}/retry")
    work()

    assert [call["subject"] for call in webhook.calls] == ["odile"] * 3
    assert "Reported as removed" in words_of(pages.get(page))


def test_removing_a_store_fails_its_queued_stages(pellam, hers, webhook, work):
    stores.add_webhook(pellam, "notes", url=webhook.url)
    receipt = hers.delete(hers.write("One."))

    stores.remove_store(pellam, "notes")
    work()

    assert (stage(hers, receipt, "notes")["status"], webhook.calls) == ("failed", [])


@pytest.mark.django_db(transaction=True)
def test_a_deletion_that_rolls_back_leaves_no_job(pellam, hers, webhook, work):
    stores.add_webhook(pellam, "notes", url=webhook.url)
    record = hers.write("One.")

    with refusing_rows("audit_accessentry"):
        assert hers.post(f"/memory/{record['id']}/delete").status_code == 500

    assert (run_sql("SELECT FROM procrastinate_jobs"), hers.texts()) == ([], ["One."])


def test_a_webhook_that_is_gone_fails_at_once_and_one_that_asks_for_time_gets_it(pellam, hers, webhook, work):
    stores.add_webhook(pellam, "notes", url=webhook.url)
    webhook.status, webhook.headers = 429, {"Retry-After": "1800"}
    receipt = hers.delete(hers.write("One."))
    work()
    with time_machine.travel(timedelta(minutes=29)):
        work()
    assert len(webhook.calls) == 1

    webhook.status = 410
    with time_machine.travel(timedelta(minutes=31)):
        work()
    assert (len(webhook.calls), stage(hers, receipt, "notes")["status"]) == (2, "failed")


def test_a_cluster_is_refused_and_never_called_purged(pellam, hers, tmp_path):
    with running_valkey(tmp_path, "--cluster-enabled", "yes", "--cluster-port", str(free_port())) as node:
        with pytest.raises(Invalid, match="cluster"):
            stores.add_redis(pellam, "cache", url=node.url, pattern="a:{subject}:*")
        stores.add_redis(pellam, "cache", url=f"redis://127.0.0.1:{free_port()}", pattern="a:{subject}:*")
        stores.list_stores(pellam).update(address=node.url)

        assert stage(hers, hers.delete(hers.write("One.")), "cache")["status"] == "failed"
