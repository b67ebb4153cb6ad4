from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from memoryportal.db.calls import run_sql
from memoryportal.deletion.stores import add_retention
from tests.clients import indexed_terms, ok, refusal, refusing_rows, signed_in, tables_containing, words_of


def test_deleting_a_record_leaves_its_text_in_no_table(hers):
    first = hers.write("Keeps a heron called Quillon.", key="pet", metadata={"name": "Quillon"}, data=["Quillon"])
    hers.write("Keeps a stork called Quillon.", key="pet")
    hers.recall("Quillon")
    assert tables_containing("Quillon") == {"memories_version"}
    assert indexed_terms()

    receipt = hers.delete(first)

    assert tables_containing("Quillon") == set()
    assert not indexed_terms()
    assert (receipt["primary_deleted"], receipt["versions_deleted"]) == (1, 1)
    assert hers.get(f"/memory/{first['id']}").status_code == 404


def test_the_receipt_separates_what_was_checked_from_what_was_declared(hers, odile, pellam, settings, work):
    settings.SCRUB_AT = None
    add_retention(pellam, "backups", days=90)
    add_retention(pellam, "traces", days=30)
    record = hers.write("Keeps a heron.", evidence=hers.say("a", 1, "My heron."))

    assert hers.delete(record)["status"] == "in_progress"  # Until it is in the ledger.
    work()
    receipt = hers.delete(record)

    in_30, in_90 = (str(timezone.now().date() + timedelta(days=days)) for days in (30, 90))
    assert receipt["derived"] == [
        {"store": "search_index", "status": "purged", "basis": "verified"},
        {"store": "traces", "status": "aged_out_by", "basis": "declared", "date": in_30},
        {"store": "backups", "status": "aged_out_by", "basis": "declared", "date": in_90},
    ]
    assert (receipt["status"], receipt["gone_everywhere_by"]) == ("ageing_out", None)  # The files have no date.
    assert receipt["requested_by"] == odile.public_id
    assert receipt["retained"] == ["source_conversation", "relearn_guard", "operational_history", "database_files"]
    assert receipt["data_policy"]["deletion"] == {"private_memory_removed": True, "operational_history_retained": True}
    assert hers.delete(record) == receipt == ok(hers.get(f"/receipts/{receipt['receipt_id']}"))
    assert ok(hers.get("/receipts"))["receipts"] == [receipt]


def test_the_last_date_is_the_longest_retention(hers, pellam):
    add_retention(pellam, "backups", days=90)
    add_retention(pellam, "traces", days=30)

    receipt = hers.delete(hers.write("Keeps a heron."))

    assert receipt["gone_everywhere_by"] == str(timezone.now().date() + timedelta(days=90))


def test_a_receipt_is_complete_once_its_dates_have_passed(odile, api, pellam, settings, work):
    settings.SCRUB_AT = None
    add_retention(pellam, "backups", days=90)
    hers = api(odile)
    receipt = hers.delete(hers.write("Keeps a heron."))
    work()

    with time_machine.travel(timedelta(days=90)):
        assert ok(hers.get(f"/receipts/{receipt['receipt_id']}"))["status"] == "complete"


@pytest.mark.parametrize(("scope", "table"), [("org", "memories_posting"), ("user", "memories_unfiledpostings")])
def test_the_search_index_is_really_checked(hers, scope, table):
    run_sql("CREATE FUNCTION keep_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'")
    run_sql(f"CREATE TRIGGER stuck BEFORE DELETE ON {table} FOR EACH ROW EXECUTE FUNCTION keep_row()")

    receipt = hers.delete(hers.write("Keeps a heron.", scope=scope))

    assert (receipt["status"], receipt["derived"][0]["status"]) == ("needs_attention", "failed")


@pytest.mark.parametrize("scope", ["user", "org"])
@pytest.mark.parametrize(("route", "body"), [("turns/delete", {"turns": [1]}), ("delete", {})])
@pytest.mark.parametrize(("is_stuck", "status"), [(False, "purged"), (True, "failed")])
def test_the_search_index_is_checked_for_a_deleted_turns_words(hers, scope, route, body, is_stuck, status):
    hers.write("Keeps a bird.", scope=scope, evidence=hers.say("c", 1, "My heron is called Quillon."))
    if is_stuck:
        run_sql("CREATE OR REPLACE FUNCTION memories_index(stale bigint[], added jsonb) RETURNS void RETURN NULL")
        run_sql("CREATE OR REPLACE FUNCTION memories_index_unfiled(added jsonb) RETURNS void RETURN NULL")

    receipt = ok(hers.post(f"/conversations/c/{route}", body))

    assert (receipt["derived"][0]["status"], bool(hers.recalled("Quillon"))) == (status, is_stuck)


@pytest.mark.django_db(transaction=True)
def test_without_its_receipt_nothing_is_deleted(hers):
    record = hers.write("Keeps a heron.")

    with refusing_rows("deletion_stage"):
        assert refusal(hers.post(f"/memory/{record['id']}/delete")) == (500, "server_error")

    assert hers.recalled("heron") == ["Keeps a heron."]


def test_one_earlier_version_can_go_alone(hers):
    first, second = hers.write("Quillon one.", key="k"), hers.write("Two.", key="k")
    only = {"only_this_version": True}
    assert refusal(hers.post(f"/memory/{second['id']}/delete", only)) == (409, "already_current")

    receipt = hers.delete(first, **only)

    record = hers.record(second)
    assert (receipt["primary_deleted"], receipt["versions_deleted"]) == (0, 1)
    assert (record["versions"], record["updated_from"], record["record_id"]) == ([], None, first["id"])
    assert tables_containing("Quillon") == set()
    assert hers.delete(first, **only) == receipt


def test_the_lasting_id_still_deletes_a_record_whose_first_version_is_gone(hers):
    first, _ = hers.write("One.", key="k"), hers.write("Two.", key="k")
    hers.delete(first, only_this_version=True)

    assert hers.delete(first)["primary_deleted"] == 1
    assert hers.texts() == []


def test_one_foreign_id_refuses_a_selection(hers, his):
    mine, kept = hers.write("Mine."), hers.write("Kept.")
    for foreign in (his.write("His.")["id"], his.write("Ours.", scope="org")["id"], "mem_x"):
        assert refusal(hers.post("/memory/delete", {"ids": [mine["id"], foreign]})) == (404, "not_found")

    receipt = ok(hers.post("/memory/delete", {"ids": [mine["id"], mine["id"]]}))

    assert (receipt["primary_deleted"], hers.texts(scope="user")) == (1, [kept["text"]])
    assert ok(hers.post("/memory/delete", {"ids": [mine["id"]]})) == receipt


def test_a_namespace_is_matched_exactly_and_guards_nothing(hers):
    for namespace in ("acme", "acme-corp", "Acme", "ac_e"):
        hers.write(f"In {namespace}.", namespace=namespace)

    ok(hers.post("/memory/delete", {"namespace": "acme"}))

    assert hers.texts() == ["In ac_e.", "In Acme.", "In acme-corp."]
    assert hers.try_write("In acme.", namespace="acme").status_code == 201


@pytest.mark.django_db(transaction=True)
def test_everything_is_all_of_ones_own_in_a_fixed_number_of_statements(hers, his, load):
    his.write("His.")
    his.write("Ours.", scope="org")
    counts = []
    for size in (5, 10_000):
        cited = [[{"conversation_id": f"c{size}-{n % 500}", "turn": turn} for turn in (1, 2)] for n in range(size)]
        load([{"person": "odile", "text": f"Quillon {size} {n}", "evidence": cited[n]} for n in range(size)])
        with CaptureQueriesContext(connection) as queries:
            receipt = ok(hers.post("/memory/delete", {"all": True, "conversations": "delete"}))
        assert receipt["primary_deleted"] == size
        counts.append(len(queries))

    assert counts[0] == counts[1]
    assert tables_containing("Quillon") == set()
    assert his.texts() == ["Ours.", "His."]


def test_a_deleted_conversation_leaves_its_memories_without_quotes(hers):
    record = hers.write("Keeps a heron.", evidence=hers.say("a", 1, "Quillon is hungry.", title="Quillon"))

    receipt = ok(hers.post("/conversations/a/delete"))

    evidence = hers.record(record)["evidence"]
    assert (receipt["memories_kept"], receipt["turns_deleted"]) == (1, 1)
    assert (evidence["state"], evidence["quote"], evidence["deep_link"]) == ("deleted", None, None)
    assert tables_containing("Quillon") == set()
    assert ok(hers.post("/conversations/a/delete")) == receipt
    again = {"turns": [{"turn": 2, "role": "user", "text": "Hello"}]}
    assert refusal(hers.post("/conversations/a/turns", again)) == (410, "conversation_deleted")


def test_a_conversation_can_take_its_memories_but_not_what_replaced_them(hers):
    turn = hers.say("a", 1, "Hello")
    hers.write("Quillon one.", evidence=[{"conversation_id": "b"}, turn])
    hers.write("Quillon two.", evidence=turn, key="k")
    hers.write("From elsewhere.", key="k")

    receipt = ok(hers.post("/conversations/a/delete", {"memories": "delete"}))

    assert (receipt["primary_deleted"], receipt["versions_deleted"], receipt["memories_kept"]) == (1, 1, 0)
    assert (hers.texts(), tables_containing("Quillon")) == (["From elsewhere."], set())


def test_deleting_a_conversation_held_elsewhere_marks_its_evidence(hers):
    record = hers.write("Keeps a heron.", evidence={"conversation_id": "far", "turn": 1})

    ok(hers.post("/conversations/far/delete"))

    assert hers.record(record)["evidence"]["state"] == "deleted"
    assert refusal(hers.post("/conversations/never-cited/delete")) == (404, "not_found")


@pytest.mark.parametrize("history", [True, False])
def test_an_admin_deletes_a_shared_record_without_learning_whose(hers, odile, admin, api, history):
    if history:
        hers.write("Earlier.", scope="org", key="k")
    record = hers.write("Wrong.", scope="org", key="k", evidence=hers.say("a", 1, "Hi") if history else None)
    moderator = api(admin)
    assert refusal(moderator.post(f"/memory/{record['id']}/delete", {"evidence": "delete"})) == (403, "forbidden")

    copy = moderator.delete(record)

    (original,) = ok(hers.get("/receipts"))["receipts"]
    assert (original["requested_by"], original["versions_deleted"]) == (admin.public_id, int(history))
    assert (copy["versions_deleted"], "source_conversation" in copy["retained"]) == (0, False)
    assert moderator.delete(record) == copy
    assert odile.public_id not in moderator.get("/access-log").content.decode()
    assert "delete" not in [entry["action"] for entry in ok(hers.get("/access-log"))["entries"]]


def test_a_receipt_admits_that_the_same_words_remain_elsewhere(hers, odile):
    first, second = hers.write("Keeps a heron."), hers.write("keeps a heron", namespace="other")

    receipt = hers.delete(first)

    assert "same_wording" in receipt["retained"]
    assert "The same words remain" in words_of(signed_in(odile).get(f"/receipts/{receipt['receipt_id']}"))
    assert "same_wording" not in hers.delete(second)["retained"]


def test_no_date_is_given_while_the_disk_keeps_a_copy(hers, odile, pellam, settings, work):
    settings.SCRUB_AT = None
    add_retention(pellam, "backups", days=30)

    receipt = hers.delete(hers.write("Keeps a heron."))
    work()

    assert ("database_files" in receipt["retained"], receipt["gone_everywhere_by"]) == (True, None)
    assert "Some copies remain" in words_of(signed_in(odile).get("/receipts"))


def test_a_conversation_that_was_imported_as_deleted_gets_one_receipt(hers, load):
    load([{"type": "conversation", "person": "odile", "id": "old", "deleted": True, "turns": []}])

    first, second = (ok(hers.post("/conversations/old/delete"))["receipt_id"] for _ in range(2))

    assert first == second


def test_an_admins_own_receipt_does_not_take_over_a_colleagues_conversations(hers, admin, api):
    record, moderator = hers.write("Wrong.", scope="org", evidence=hers.say("a", 1, "Hi")), api(admin)
    ok(moderator.post("/consent", {"state": "granted"}))
    moderator.delete(record)

    own = moderator.delete(record, turns=[moderator.say("b", 1, "Mine.")])

    assert (own["turns_deleted"], "source_conversation" in own["retained"]) == (1, False)
