import re
import zipfile
from datetime import datetime, timedelta

import pytest
import time_machine
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from memoryportal.accounts.holds import place_hold, release_hold
from memoryportal.accounts.identities import claim_names
from memoryportal.accounts.keys import create_key, revoke_key
from memoryportal.accounts.models import Person, Role
from memoryportal.accounts.people import add_person, get_person
from memoryportal.accounts.principal import Principal
from memoryportal.core.errors import Conflict, Invalid
from memoryportal.db.calls import run_sql
from memoryportal.db.routines import routines_are_current
from memoryportal.deletion.models import Stage
from memoryportal.deletion.stores import add_webhook
from memoryportal.departures.access import end_access, restore_access
from memoryportal.ledger.folder import copy_out, segment_names
from memoryportal.recovery.archive import our_models
from memoryportal.recovery.ledger_sync import sync_with_ledger
from memoryportal.recovery.restore import restore
from tests.clients import Api, ok, refusal, signed_in, tables_containing, words_of
from tests.installation import files_containing
from tests.other_stores import RecordingWebhook

pytestmark = pytest.mark.django_db(transaction=True)


def test_what_was_deleted_or_revoked_stays_so_and_the_rest_is_whole(hers, odile, pellam, backup, settings):
    odd = hers.write("Tab\t, newline\n, \\N and 🦩 stay.", data={"b": 1.0, "a": None}, evidence=hers.say("b", 1, "\\."))
    hers.recall("newline")
    doomed = hers.write("Keeps Quillon.", evidence=hers.say("a", 1, "Quillon!", title="Quillon"))
    hers.say("c", 1, "More Quillon")
    old_key, browser, kept = Api(create_key(pellam, name="old").secret), signed_in(odile), hers.record(odd)
    file = backup()

    assert "other_conversations" in hers.delete(doomed, evidence="delete")["retained"]
    ok(hers.post("/conversations/c/delete"))
    receipt = hers.delete(doomed)
    revoke_key(pellam, name="old")
    hers.write("Written after the backup.")

    assert restore(file).replayed == 3

    assert (hers.texts(), hers.record(odd), tables_containing("Quillon")) == ([odd["text"]], kept, set())
    assert old_key.post("/tokens", {"subject": "odile"}).status_code == browser.get("/").status_code == 401
    again = hers.delete(doomed)
    for field in ("receipt_id", "requested_at", "requested_by", "primary_deleted", "retained", "still_held"):
        assert again[field] == receipt[field]
    assert "backups" in receipt["retained"]
    assert refusal(hers.try_write("Keeps Quillon.")) == (409, "suppressed")
    assert hers.recalled("newline") == [odd["text"]]
    assert hers.write("New rows get new keys.")
    assert files_containing("Quillon", settings.LEDGER) == files_containing("odile", settings.LEDGER) == set()
    assert restore(file).replayed == 3


def test_demotions_withdrawals_and_cleared_guards_are_replayed(hers, odile, admin, pellam, backup):
    hers.delete(hers.write("Keeps a heron."))
    file = backup()
    add_person(pellam, "odile", role=Role.ADMIN)
    add_person(pellam, "ansel", role=Role.SUPPORT)
    signed_in(odile).post("/settings/guards/clear")
    signed_in(odile).post("/settings/consent", {"state": "withdrawn"})

    restore(file)

    assert dict(Person.objects.values_list("subject", "role")) == {"ansel": "support", "odile": "member"}
    assert refusal(hers.post("/consent", {"state": "granted"})) == (403, "withdrawn_by_person")
    signed_in(odile).post("/settings/consent", {"state": "granted"})
    assert hers.write("Keeps a heron.")


def test_someone_newer_than_the_backup_keeps_their_guards(key, user_token, backup, load):
    file = backup()
    load([{"person": "newcomer", "text": "Keeps a heron."}])
    newcomer = user_token("newcomer")
    newcomer.delete(ok(newcomer.get("/memory"))["records"][0])

    restore(file)

    assert load([{"person": "newcomer", "text": "Keeps a heron."}]).suppressed == 1
    assert len(ok(user_token("newcomer").get("/receipts"))["receipts"]) == 1


def test_a_deleted_version_that_was_current_in_the_backup_does_not_return(hers, backup):
    hers.write("Oldest.", key="k")
    deleted = [hers.write("Quillon.", key="k"), hers.write("Quillon alone.", key="other")]
    file = backup()
    for record in deleted:
        hers.write("Newest.", key=record["key"])
        hers.delete(record, only_this_version=True)

    restore(file)

    assert (hers.recalled("oldest"), hers.texts(), tables_containing("Quillon")) == (["Oldest."], ["Oldest."], set())


def test_other_stores_are_asked_again(hers, pellam, backup, work):
    with RecordingWebhook() as webhook:
        add_webhook(pellam, "notes", url=webhook.url)
        before, after = hers.write("One."), hers.write("Two.")
        hers.delete(before)
        file = backup()
        hers.delete(after)

        restore(file)
        work()

    assert sorted(call["record_ids"][0] for call in webhook.calls) == sorted([before["id"], after["id"]])


@pytest.fixture
def upgrade(settings):
    """Installs a later release and migrates to it. Afterwards the schema is today's again."""

    def upgrade():
        settings.MIGRATION_MODULES = {"recovery": "tests.recovery.next_release"}
        MigrationExecutor(connection).migrate([("recovery", "0001_shout")])

    yield upgrade
    MigrationExecutor(connection).migrate([("recovery", None)])


def whole_database():
    tables = [model._meta.db_table for model in our_models()]
    return {
        "migrations": set(run_sql("SELECT app, name FROM django_migrations")),
        "columns": set(
            run_sql(
                """SELECT relname, attname, format_type(atttypid, atttypmod), attnotnull, attstattarget
                   FROM pg_stat_user_tables JOIN pg_attribute ON attrelid = relid
                   WHERE attnum > 0 AND NOT attisdropped"""
            )
        ),
        "indexes": set(run_sql("SELECT indexdef FROM pg_indexes WHERE schemaname = current_schema()")),
        **{table: set(run_sql(f"SELECT row::text FROM {table} row")) for table in tables},
    }


def test_a_backup_of_an_older_schema_comes_back_as_an_upgrade_would_have_left_it(hers, backup, upgrade):
    hers.write("Earlier.", key="k")
    kept = hers.write("Kept.", key="k", data={"a": 1}, evidence=hers.say("a", 1, "Keep it."))
    hers.delete(hers.write("Deleted."))
    copy_out()
    file = backup()
    upgrade()
    upgraded = whole_database()
    run_sql("UPDATE memories_version SET text = 'Changed since.', shouted = ''")

    restore(file)

    marks = dict.fromkeys(("audit_seal", "audit_accessentry", "accounts_installation"))  # Of the backup and restore.
    assert whole_database() | marks == upgraded | marks
    assert run_sql("SELECT action FROM audit_accessentry ORDER BY id")[-2:] == [("delete",), ("restore",)]
    assert sorted(run_sql("SELECT shouted FROM memories_version")) == [("EARLIER.",), ("KEPT.",)]
    assert routines_are_current()
    assert (hers.recalled("kept"), hers.record(kept)["evidence"]["quote"]) == (["Kept."], "Keep it.")


@pytest.mark.parametrize("damage", ["cut", "flipped", "no zip"])
def test_a_damaged_backup_changes_nothing(hers, backup, damage):
    hers.write("Before.")
    file = backup()
    hers.write("After.")
    content, middle = file.read_bytes(), zipfile.ZipFile(file).getinfo("memories_version").header_offset + 120
    flipped = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
    file.write_bytes({"cut": content[:-200], "flipped": flipped, "no zip": b"Dear diary"}[damage])

    with pytest.raises(Invalid, match="not a whole"):
        restore(file)

    assert hers.texts() == ["After.", "Before."]


def test_a_changed_ledger_stops_a_restore(hers, backup, settings):
    record = hers.write("One.")
    file = backup()
    receipt = hers.delete(record)
    copy_out()
    Stage.objects.update(status="purged")
    (segment,) = settings.LEDGER.glob("*.ledger")
    segment.write_text(segment.read_text().replace(record["id"], "mem_" + "0" * 24))

    with pytest.raises(Conflict, match="damaged"):
        restore(file)

    assert hers.texts() == []
    stages = ok(hers.get(f"/receipts/{receipt['receipt_id']}"))["derived"]
    assert {each["store"]: each["status"] for each in stages}["database_files"] == "queued"


def test_a_backup_replaces_only_a_backup(backup):
    file = backup()
    assert backup() == file
    file.write_text("Dear diary")

    with pytest.raises(Conflict, match="is no backup"):
        backup()

    assert file.read_text() == "Dear diary"


def test_a_lost_ledger_file_is_written_again_from_the_database(hers, backup, settings):
    receipt = hers.delete(hers.write("One."))
    copy_out()
    (settings.LEDGER / segment_names().pop()).unlink()

    sync_with_ledger()

    assert files_containing(receipt["receipt_id"], settings.LEDGER)


def test_a_cancelled_departure_and_an_undone_import_stay_so(hers, odile, admin, load, backup):
    line = {"person": "odile", "text": "Keeps Quillon."}
    chat = {
        "type": "conversation",
        "person": "odile",
        "id": "c",
        "turns": [{"turn": 1, "role": "user", "text": "Quillon"}],
    }
    imported = load([chat, line])
    end_access(odile, reason="Leaves", opened_by=None)
    file = backup()
    restore_access(odile)
    ok(hers.post("/memory/delete", {"import_id": imported.import_id}))

    restore(file)

    assert (hers.texts(), tables_containing("Quillon")) == ([], set())
    assert load([chat, line]).imported == 1


def test_a_hold_and_its_release_survive_an_older_backup(hers, odile, backup):
    operator, record = Principal.operator_of(odile.organisation), hers.write("Kept.")
    before = backup()
    place_hold(operator, odile, reason="Tribunal")
    copy_out()

    restore(before)
    assert hers.post(f"/memory/{record['id']}/delete").status_code == 409

    during = backup()
    release_hold(operator, odile)
    copy_out()
    restore(during)
    assert hers.post(f"/memory/{record['id']}/delete").status_code == 200


def test_a_cleared_namespaces_idempotency_keys_stay_free(hers, backup):
    def write():
        body = {"text": "A trial.", "derivation": "inferred", "namespace": "trial"}
        return hers.post("/memory", body, headers={"Idempotency-Key": "first"}).status_code

    assert write() == 201
    file = backup()
    ok(hers.post("/memory/delete", {"namespace": "trial"}))
    copy_out()

    restore(file)

    assert write() == 201


@pytest.mark.parametrize("linked", ["before", "after"])
def test_a_hold_that_a_second_account_inherited_survives_an_older_backup(odile, pellam, user_token, backup, linked):
    operator = Principal.operator_of(pellam)
    place_hold(operator, odile, reason="Tribunal")
    if linked == "before":
        claim_names(odile, ["odilia"])
        file = backup()
        user_token("odilia")
    else:
        user_token("odilia")
        file = backup()
        with transaction.atomic():
            claim_names(odile, ["odilia"])
    copy_out()

    restore(file)

    second = user_token("odilia")
    ok(second.post("/consent", {"state": "granted"}))
    record = second.write("Kept.")
    assert second.post(f"/memory/{record['id']}/delete").status_code == 409
    # The ledger has no links, so one that is newer than the backup is lost, and that account is released by itself.
    release_hold(operator, odile if linked == "before" else get_person(pellam, "odilia"))
    assert second.post(f"/memory/{record['id']}/delete").status_code == 200


def test_a_replayed_erasure_is_in_the_log_again_with_its_ticket(hers, admin, api, backup):
    hers.write("Hers.")
    staff, file = api(admin), backup()
    erasure = {"subject": "odile", "shared": "delete", "reason": "Left", "ticket": "E-1"}
    receipt = ok(staff.post("/people/erase", erasure))["receipt_id"]
    copy_out()

    restore(file)

    browser = signed_in(admin)
    assert re.search("Ansel Specimen.*Erased the person", words_of(browser.get("/admin/log", {"ticket": "E-1"})))
    assert browser.get(f"/admin/receipts/{receipt}/signed").json()["ticket"] == "E-1"


def test_a_withdrawn_processor_is_in_the_consent_history_again(hers, backup):
    ok(hers.post("/consent", {"state": "granted", "processors": ["Heron Models", "Stoat Labs"]}))
    file = backup()
    before = ok(hers.post("/consent", {"state": "granted", "processors": ["Stoat Labs"]}))
    copy_out()

    restore(file)

    after = ok(hers.get("/consent"))
    assert (after["processors"], len(after["history"])) == (["Stoat Labs"], len(before["history"]))
    assert after["history"][0] | {"at": None} == before["history"][0] | {"at": None}


def test_a_replay_goes_back_to_the_version_that_the_undoing_chose(hers, load, backup):
    soon = timezone.now() + timedelta(hours=1)
    hers.write("Leeds.", key="home", expires_at=soon.isoformat())
    line = {"person": "odile", "key": "home"}
    moved = load([line | {"text": text, "event_time": timezone.now().isoformat()} for text in ("Leeds.", "York.")])
    hers.delete(hers.write("Leeds."))
    file = backup()
    ok(hers.post("/memory/delete", {"import_id": moved.import_id}))
    before = hers.export()["records"]

    with time_machine.travel(soon + timedelta(hours=1)):
        restore(file)

    assert (hers.export()["records"], hers.texts()) == (before, ["Leeds."])
    assert datetime.fromisoformat(before[0]["expires_at"]) - soon < timedelta(seconds=1)


def test_a_replay_adds_no_decision_that_changes_nothing(hers, backup):
    before = ok(hers.post("/consent", {"state": "granted"}))
    file = backup()
    for processors in (["Heron Models"], []):
        ok(hers.post("/consent", {"state": "granted", "processors": processors}))
    copy_out()

    restore(file)

    assert ok(hers.get("/consent"))["history"] == before["history"]


def test_a_replayed_erasure_keeps_what_it_kept_whatever_the_time(hers, admin, api, backup):
    soon = timezone.now() + timedelta(hours=1)
    hers.write("The Quillon rota.", scope="org", expires_at=soon.isoformat())
    staff, file = api(admin), backup()
    ok(staff.post("/people/erase", {"subject": "odile", "shared": "keep", "reason": "Left"}))
    copy_out()

    with time_machine.travel(soon + timedelta(hours=1)):
        restore(file)

    assert tables_containing("Quillon") == {"memories_version"}  # Until its expiry, which gives a receipt.


def test_a_backup_whose_evidence_is_all_from_an_upgrade_is_restored(hers, backup):
    hers.write("Keeps a heron.", evidence=hers.say("c", 1, "My heron."))
    run_sql("UPDATE memories_evidence SET id = -version_id")

    restore(backup())

    hers.write("Keeps an egret.", evidence=hers.say("c", 2, "My egret."))
    assert [each["evidence"]["quote"] for each in ok(hers.get("/memory"))["records"]] == ["My egret.", "My heron."]


def test_a_replayed_undoing_gives_back_what_the_backup_had_before_the_import(hers, load, backup):
    hers.write("Leeds.", key="home")
    moved = load([{"person": "odile", "key": "home", "text": "York.", "event_time": timezone.now().isoformat()}])
    hers.delete(hers.write("Leeds."))
    file = backup()
    hers.write("Bern.", key="home")
    ok(hers.post("/memory/delete", {"import_id": moved.import_id}))

    restore(file)

    assert hers.texts() == ["Leeds."]


def test_a_replayed_undoing_keeps_what_its_receipt_kept_and_claims_no_origin_for_it(hers, load, backup):
    imported = load([{"person": "odile", "text": "York.", "derivation": "stated"}]).import_id
    file = backup()
    ok(hers.try_write("York."))
    receipt = ok(hers.post("/memory/delete", {"import_id": imported}))

    restore(file)

    (kept,) = ok(hers.get("/memory"))["records"]
    assert (receipt["memories_kept"], kept["derivation"]) == (1, "unknown")
