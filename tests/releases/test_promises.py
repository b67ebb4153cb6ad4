"""What worked with a release still works, and what it stored still opens. Never change a release's files."""

import json
import re
import shutil
import subprocess
from dataclasses import astuple
from datetime import timedelta
from fnmatch import fnmatch
from importlib import import_module
from pathlib import Path
from zipfile import ZipFile

import psycopg
import pytest
from django.conf import settings
from django.utils import timezone
from psycopg.conninfo import make_conninfo

from memoryportal.accounts.impersonation import give_reason
from memoryportal.accounts.principal import Principal
from memoryportal.core.assertions import Reference
from memoryportal.deletion.models import Retained
from memoryportal.localdb.programs import postgres_programs
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.idempotency import drop_keys_of
from memoryportal.memories.models import IdempotencyKey, Investigation, Record, Version
from memoryportal.moved import MOVED
from tests.clients import ok
from tests.installation import Installation, stop_waiting_for_the_disk
from tests.releases.keep import DELETED, SECRET_KEY, names_offered

PLUMBING_THAT_HAS_GONE = {
    "add_postings",
    "copy_rows",
    "deletion",
    "fingerprints_of",
    "pass_guard",
    "remove_import_marks",
}

each_release = pytest.mark.parametrize(
    "release", [path.parent for path in sorted(Path(__file__).parent.glob("*/export.json"))], ids=lambda path: path.name
)


def facts_of(description):
    """What callers may rely on, and what they must send, as two sets of paths into the routes."""
    offered, demanded = set(), set()

    def walk(schema, place, within=()):
        if (name := schema.get("$ref", "").rpartition("/")[2]) and name not in within:
            walk(description["components"]["schemas"][name], place, (*within, name))
        offered.update((*place, "=", str(value)) for value in schema.get("enum", [schema.get("type")]) if value)
        demanded.update((*place, name) for name in schema.get("required", []) if "body" in place[2:3])
        for option in schema.get("anyOf", []):
            walk(option, place, within)
        for name, inner in {**schema.get("properties", {}), "[]": schema.get("items")}.items():
            if inner is not None:
                offered.add((*place, name))
                walk(inner, (*place, name), within)

    for path, methods in description["paths"].items():
        for method, route in methods.items():
            for parameter in route.get("parameters", []):
                walk(parameter["schema"], (method, path, parameter["name"]))
                demanded.update([(method, path, parameter["name"])] * parameter.get("required", False))
            for part, message in {"body": route.get("requestBody", {}), **route["responses"]}.items():
                offered.add((method, path, part))
                for content in message.get("content", {}).values():
                    walk(content["schema"], (method, path, part))
    return offered, demanded


def holds(now, then):
    """A later version may say more, but nothing less or else."""
    if isinstance(then, dict):
        return isinstance(now, dict) and all(name in now and holds(now[name], then[name]) for name in then)
    if isinstance(then, list):
        return isinstance(now, list) and len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_the_committed_description_is_the_served_one(hers):
    assert json.loads((settings.ASSETS / "docs" / "openapi.json").read_text()) == ok(hers.get("/openapi.json"))


@each_release
def test_no_route_field_or_value_has_gone_and_no_more_is_required(release, hers):
    offered_then, demanded_then = facts_of(json.loads((release / "openapi.json").read_text()))
    offered, demanded = facts_of(ok(hers.get("/openapi.json")))

    assert ("post", "/v1/memory", "201", "record", "evidence", "quote") in offered_then
    assert offered_then - offered == set()
    older_places = {fact[:-1] for fact in offered_then}
    assert {fact for fact in demanded - demanded_then if fact[:-1] in older_places} == set()


@each_release
def test_no_command_flag_or_client_name_has_gone(release):
    assert set((release / "names.txt").read_text().splitlines()) - names_offered() == set()


def files_of(release, pattern):
    """From its wheel."""
    with ZipFile(next(release.glob("*.whl"))) as wheel:
        return {name: wheel.read(name) for name in wheel.namelist() if fnmatch(name, pattern)}


@each_release
def test_no_released_migration_has_changed(release):
    then = files_of(release, "memoryportal/*/migrations/*")

    assert "memoryportal/memories/migrations/0002_routines_2_writing.sql" in then
    assert [name for name in then if (settings.ASSETS / name).read_bytes() != then[name]] == []


@each_release
@pytest.mark.parametrize("module", sorted(MOVED))
def test_a_name_that_has_moved_is_still_found_where_it_was(release, module):
    source = b"".join(files_of(release, f"memoryportal/{module.replace('.', '/')}.py").values())
    assert source or release.name != "0.1.0"  # A later release has only the modules that were left.
    names = set(re.findall(r"^(?:def|class) ([A-Za-z]\w*)", source.decode(), re.MULTILINE)) - PLUMBING_THAT_HAS_GONE

    assert [name for name in names if not hasattr(import_module(f"memoryportal.{module}"), name)] == []


def test_two_names_of_the_first_release_still_work_as_they_did(hers, odile):
    body = {"text": "A trial.", "derivation": "inferred", "namespace": "trial"}
    ok(hers.post("/memory", body, headers={"Idempotency-Key": "first"}), 201)

    drop_keys_of(odile, "trial")

    assert not IdempotencyKey.objects.of(odile).exists()
    assert (Retained.values[0], Retained.SAME_WORDING.label) == ("source_conversation", "Same Wording")


def test_a_deletion_is_still_previewed_as_the_first_release_previewed_it(hers, odile, load):
    preview, undoing = (import_module(f"memoryportal.{name}") for name in ("deletion.preview", "transfer.undoing"))
    cited, principal = hers.say("c", 1, "I row, and I live in Leeds."), Principal.operator(odile)
    hers.write("Rows.", evidence=cited), hers.write("Leeds.", key="home", evidence=cited)
    hers.write("Porto.", key="home")
    import_id = load([{"person": "odile", "text": "Sails."}]).import_id

    assert astuple(preview.preview_conversation(principal, "c")) == (1, 2, 1)
    assert (preview.count_conversations(principal), astuple(undoing.preview_undo(principal, import_id))) == (
        1,
        (1, 0, 0),
    )
    matching = RecordFilter(q="Rows")
    seal = preview.find_matches(principal, matching).seal
    import_module("memoryportal.deletion.delete").delete_matching(principal, matching, seal=seal, block_relearning=True)
    assert sorted(hers.texts()) == ["Porto.", "Sails."]


def test_look_ups_still_take_the_first_releases_arguments(hers, odile):
    lookup, visibility, investigations = (
        import_module(f"memoryportal.memories.{name}") for name in ("lookup", "visibility", "investigations")
    )
    hers.write("Leeds.", key="home", evidence={"conversation_id": "c"}), hers.write("Porto.", key="home")
    earlier, principal = Version.objects.of(odile).get(lookup.citing("c")), Principal.operator(odile)

    assert (earlier.text, visibility.show_own(principal, lookup.current_of(earlier)).text) == ("Leeds.", "Porto.")
    Record.objects.of(odile).update(investigated_until=(until := timezone.now() + timedelta(days=1)))
    reason = give_reason("inv_1", about=odile, text="A complaint", ticket=None)
    Investigation.objects.add(
        odile, [Investigation(record_id=earlier.record_id, reason=reason, opened_at=timezone.now(), ends_at=until)]
    )
    assert investigations.timeline_of(Record.objects.of(odile).get()).ends_at == until
    investigations.drop_investigations([earlier.record_id])
    assert not Investigation.objects.of(odile).exists()


def test_guards_and_terms_are_still_found_one_at_a_time(hers, odile):
    guard, index = (import_module(f"memoryportal.memories.{name}") for name in ("guard", "search_index"))
    record = hers.write("Rows the rowing boats.", evidence=hers.say("c", 1, "I row."))
    assert index.corpus_of(Version.objects.of(odile).get()) in index.corpora_of(odile, "user", ["default"])
    assert index.term_frequencies(record["text"]) == {index.term_id("row"): 2, index.term_id("boat"): 1}

    hers.delete(record)

    (mark,) = guard.turn_fingerprints(odile, [Reference("c", 1, None, None), Reference("c", None, None, None)])
    assert list(guard.guarded(odile, [mark, b"no such mark"])) == [mark]
    guard.lift_guard(odile, mark)
    assert guard.guarded(odile, [mark]) == {}


def test_turns_are_still_stored_as_the_first_release_stored_them(hers, odile):
    write = import_module("memoryportal.conversations.write")
    first, second = (write.NewTurn(turn=number, role="user", text="Hello.") for number in (1, 2))

    write.start_conversations(odile, [("c", "Greetings", [first, first])], import_id="imp_1")

    assert write.store_turns(odile, "c", title=None, turns=[first, second], import_id="imp_1") == 1
    assert [(each["title"], len(each["turns"])) for each in hers.export()["conversations"]] == [("Greetings", 2)]


@each_release
def test_its_export_comes_in_whole(release, load, api, odile):
    then = json.loads((release / "export.json").read_text())

    report = load((release / "export.json").read_bytes())

    now, new_ids = api(odile).export(), ("id", "record_id", "supersedes")
    assert report.skipped == 0
    assert holds(now["conversations"], then["conversations"])
    lines = [{name: line[name] for name in line if name not in new_ids} for line in then["records"]]
    assert holds(*(sorted(each, key=lambda line: line["text"]) for each in (now["records"], lines)))


@each_release
@pytest.mark.parametrize("file", ["database.dump", "backup.zip"])
def test_its_database_and_its_backup_open_whole(release, file, tmp_path):
    shutil.copytree(release / "ledger", tmp_path / "home" / "ledger")
    with (
        Installation(tmp_path / "home", preloaded=True, MEMORYPORTAL_SECRET_KEY=SECRET_KEY) as home,
        home.cluster.in_use(),
    ):
        stop_waiting_for_the_disk(home.cluster)
        if file == "backup.zip":
            home.run("restore", release / file, "--yes")
            home.run("migrate", "--check")  # Any other command would finish what the restore had left undone.
        else:
            database = make_conninfo(**home.cluster.address)
            subprocess.run([postgres_programs() / "pg_restore", "-1", "-d", database, release / file], check=True)
        token = home.run("person", "token", "--org", "pellam", "odile")["token"]
        odile = home.start("serve", "--no-worker").client(token)

        now, then = odile.get("/v1/export").json(), json.loads((release / "export.json").read_text())

        for part in ("person", "records", "supersessions", "conversations", "consent_history"):
            assert holds(now[part], then[part]), part
        fixed = ("receipt_id", "requested_at", "requested_by", "primary_deleted", "versions_deleted", "turns_deleted")
        assert holds(now["receipts"], [{name: receipt[name] for name in fixed} for receipt in then["receipts"]])
        assert (
            odile.post("/v1/recall", json={"cue": "ferry"}).json()["records"][0]["text"] == "Prefers ferries to flying."
        )
        assert odile.post("/v1/memory", json={"text": DELETED, "derivation": "inferred"}).json()["code"] == "suppressed"
        home.run("audit", "verify")
        with psycopg.connect(**home.cluster.address) as database:  # Or retention would never take them.
            dated = database.execute("SELECT said_at <= received_at FROM conversations_turn WHERE text IS NOT NULL")
            assert set(dated) == {(True,)}
