from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memoryportal.accounts.models import Organisation
from memoryportal.accounts.principal import Principal
from memoryportal.deletion.ageing import expire_turns
from memoryportal.deletion.on_request import PlanChanged, delete, plan_deletion
from memoryportal.transfer.undoing import OneImport, undo_import
from tests.clients import ok, refusal, signed_in, tables_containing, words_of
from tests.transfer.test_import import CITED, LINES, TURN, exported

GAP = {"turn": 2, "role": "user", "state": "deleted"}


def undo(api, import_id):
    return ok(api.post("/memory/delete", {"import_id": import_id}))


def chat(name, *turns, **fields):
    return {"type": "conversation", "person": "odile", "id": name, "turns": turns, **fields}


def test_what_was_typed_elsewhere_outlasts_the_undoing_of_a_repeat(load, hers):
    load([exported("Rows.", None, assertions=[{"typed": True, "expires_at": "2020-01-01"}])])
    repeat = load([{"person": "odile", "id": "again", "text": "Rows."}])

    ok(hers.post("/memory/delete", {"import_id": repeat.import_id}))

    assert hers.texts() == ["Rows."]


def moves(load, *texts):
    now, line = timezone.now(), {"person": "odile", "key": "home", "derivation": "stated"}
    times = [(now + timedelta(microseconds=later)).isoformat() for later in range(len(texts))]
    return load([line | {"text": text, "event_time": at} for text, at in zip(texts, times, strict=True)]).import_id


@pytest.mark.parametrize("relearn", ["block", "allow"])
def test_undoing_an_import_loses_no_record_to_the_deletion_of_another(load, hers, odile, relearn):
    hers.write("Leeds.", key="home")
    moved = moves(load, "York.", "Hull.")
    hers.delete(hers.write("Leeds."), relearn=relearn)
    asked = words_of(signed_in(odile).get(f"/import/{moved}/undo"))

    receipt = ok(hers.post("/memory/delete", {"import_id": moved}))

    assert (hers.texts(), receipt["primary_deleted"], receipt["memories_kept"]) == (["Leeds."], 0, 1)
    assert ("words that you have deleted or corrected elsewhere" in asked) == (relearn == "block")


@pytest.mark.parametrize("repeated_first", [[], ["Leeds."]])
def test_undoing_an_import_does_not_revive_what_has_expired(load, hers, odile, repeated_first):
    hers.write("Leeds.", key="home", expires_at=(timezone.now() + timedelta(hours=1)).isoformat())
    moved = moves(load, *repeated_first, "York.")

    with time_machine.travel(timezone.now() + timedelta(hours=2)):
        receipt = undo_import(Principal.operator(odile), moved)

    assert (hers.export()["records"], receipt.primary_deleted, receipt.memories_kept) == ([], 1, 0)


def test_undoing_an_import_does_not_go_back_past_a_deleted_correction(load, hers):
    corrected = ok(hers.post(f"/memory/{hers.write('Leeds.', key='home')['id']}/correct", {"text": "Hull."}))["record"]
    moved = moves(load, "York.")
    hers.delete(corrected, only_this_version=True)

    receipt = ok(hers.post("/memory/delete", {"import_id": moved}))

    assert (hers.export()["records"], receipt["primary_deleted"]) == ([], 1)


def test_undoing_says_what_stays_of_the_import_and_counts_a_memory_that_loses_its_quote(load, hers, odile):
    imported = load([LINES[1], {"person": "odile", "text": "Has a bank.", "data": {"iban": "XX00"}}]).import_id
    repeated = ok(hers.try_write("Has a bank."))["record"]
    hers.write("Asks about rents.", evidence=CITED)
    browser = signed_in(odile)
    asked = words_of(browser.get(f"/import/{imported}/undo"))

    receipt = ok(hers.post("/memory/delete", {"import_id": imported}))

    assert (receipt["memories_kept"], hers.record(repeated)["data"]) == (2, {"iban": "XX00"})
    for page in (asked, words_of(browser.get(f"/receipts/{receipt['receipt_id']}"))):
        assert "attached data that came with the import stay" in page


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("meanwhile", ["a guard", "a repeat that lapses"])
def test_two_imports_can_be_undone_in_either_order(load, hers, odile, order, meanwhile):
    hers.write("Leeds.", key="home")
    imports = [moves(load, "York.")]
    if meanwhile == "a guard":
        hers.delete(hers.write("Leeds."))
    else:
        ok(hers.try_write("York.", key="home", expires_at=(timezone.now() + timedelta(hours=1)).isoformat()))
    imports.append(moves(load, "Hull."))

    with time_machine.travel(timezone.now() + timedelta(hours=2)):
        for place in order:
            undo_import(Principal.operator(odile), imports[place])

    assert [each["text"] for each in hers.export()["records"]] == ["Leeds."]


def test_undoing_asks_again_if_what_returns_has_been_deleted_meanwhile(load, hers, odile):
    hers.write("Leeds.", key="home")
    request, principal = OneImport(moves(load, "York.")), Principal.operator(odile)
    seal = plan_deletion(principal, request).seal
    hers.delete(hers.write("Leeds."))

    with pytest.raises(PlanChanged):
        delete(principal, request, seal=seal)

    assert hers.texts() == ["York."]


@pytest.mark.parametrize("confirmed_here", [False, True])
def test_a_confirmation_that_only_the_import_claimed_goes_with_it(load, hers, odile, confirmed_here):
    imported = load([{"person": "odile", "text": "York.", "key": "home", "confirmed_at": "2024-02-01"}]).import_id
    record = ok(hers.try_write("York.", key="home"))["record"]
    if confirmed_here:
        ok(hers.post(f"/memory/{record['id']}/confirm"))

    asked = words_of(signed_in(odile).get(f"/import/{imported}/undo"))

    undo(hers, imported)

    kept = hers.record(record)
    assert ("only according to the file" in asked) != confirmed_here
    assert (bool(kept.get("confirmed_at")), bool(kept.get("pinned"))) == (confirmed_here, confirmed_here)
    assert hers.try_write("Hull.", key="home", derivation="inferred").status_code == (409 if confirmed_here else 201)


@pytest.mark.parametrize("confirmed", [False, True])
def test_undoing_does_not_shorten_the_life_of_what_was_confirmed(load, hers, confirmed):
    imported = load([{"person": "odile", "text": "York."}]).import_id
    record = ok(hers.try_write("York.", expires_at=(timezone.now() + timedelta(days=1)).isoformat()))["record"]
    if confirmed:
        ok(hers.post(f"/memory/{record['id']}/confirm"))

    undo(hers, imported)

    assert (hers.record(record)["expires_at"] is None, hers.record(record)["derivation"]) == (confirmed, "inferred")


def test_a_memory_that_another_import_keeps_is_not_said_to_have_been_written_here(load, hers, odile):
    first, _ = (load([{"person": "odile", "id": name, "text": "York."}]).import_id for name in "ab")

    asked = words_of(signed_in(odile).get(f"/import/{first}/undo"))

    assert "One memory stays, because it does not rest on this import alone." in asked


@pytest.mark.parametrize("own_title", [None, "Hers"])
def test_an_import_that_brings_no_turn_gives_no_title(load, hers, own_title):
    hers.say("c", 1, TURN["text"], title=own_title)

    load([chat("c", TURN, title="The file's")])

    assert ok(hers.get("/conversations/c"))["title"] == own_title


@pytest.mark.parametrize("own_title", [None, "Hers"])
def test_an_imports_title_replaces_none_and_no_title_outlasts_its_turns(load, hers, odile, own_title):
    hers.say("c", 5, "Later.", title=own_title)
    imported = load([chat("c", TURN, title="The file's")]).import_id
    assert ok(hers.get("/conversations/c"))["title"] == (own_title or "The file's")
    assert "loses the imported messages, and its title" in words_of(signed_in(odile).get(f"/import/{imported}/undo"))

    undo(hers, imported)

    assert ok(hers.get("/conversations/c"))["title"] is None
    hers.say("c", 5, "Later.", title="Again")
    assert ok(hers.get("/conversations/c"))["title"] == "Again"


def test_no_title_is_held_beside_nothing_but_gaps(load, hers):
    load([chat("c", GAP), {"person": "odile", "text": "Rows."}])

    hers.say("c", GAP["turn"], "Ignored.", title="Zanzibar")

    assert tables_containing("Zanzibar") == set()


def test_a_title_that_the_application_repeated_goes_with_the_last_turn(load, hers):
    imported = load([chat("c", TURN, title="Zanzibar")]).import_id
    hers.say("c", 1, TURN["text"], title="Zanzibar")

    undo(hers, imported)

    assert tables_containing("Zanzibar") == set()


def test_a_turn_that_expired_here_is_not_taken_again_after_its_import_is_undone(load, hers, pellam):
    imported = load([chat("c", TURN), {"person": "odile", "text": "Rows."}]).import_id
    Organisation.objects.filter(pk=pellam.pk).update(conversation_days=1)
    expire_turns(timezone.now())

    undo(hers, imported)

    assert ok(hers.post("/conversations/c/turns", {"turns": [TURN]}))["stored"] == 0


def test_an_import_whose_turns_have_all_been_deleted_has_nothing_left_to_undo(load, hers):
    imported = load([chat("c", TURN)]).import_id
    ok(hers.post("/conversations/c/turns/delete", {"turns": [1]}))

    assert hers.post("/memory/delete", {"import_id": imported}).status_code == 404


def test_the_tombstones_that_came_in_a_file_go_with_it(load, hers):
    imported = load([chat("c", TURN, GAP), chat("d", GAP, deleted=True), chat("e", deleted=True)]).import_id
    assert refusal(hers.try_write("Rows.", evidence={"conversation_id": "c", "turn": 2})) == (409, "suppressed")

    undo(hers, imported)

    for name in "cde":
        assert hers.write(f"Rows {name}.", evidence=hers.say(name, 2, "I row."))["evidence"]["quote"] == "I row."
    assert hers.post("/memory/delete", {"import_id": imported}).status_code == 404


def test_a_file_of_nothing_but_tombstones_can_be_undone(load, hers):
    undo(hers, load([chat("e", deleted=True)]).import_id)

    hers.say("e", 1, "I row.")


@pytest.mark.parametrize("deleting", ["turns/delete", "delete"])
def test_what_was_deleted_here_stays_deleted_when_its_import_is_undone_and_made_again(load, hers, deleting):
    lines = [chat("c", TURN), {"person": "odile", "text": "Rows."}]
    imported = load(lines).import_id
    ok(hers.post(f"/conversations/c/{deleting}", {"turns": [1]} if deleting != "delete" else {}))

    undo(hers, imported)
    load(lines, skip_invalid=True)

    assert (hers.texts(), TURN["text"] in str(hers.export())) == (["Rows."], False)


def test_a_conversation_goes_with_the_last_of_the_imports_that_filled_it(load, hers):
    imports = [load([chat("c", TURN | {"turn": number})]).import_id for number in (1, 2)]

    for import_id in imports:
        undo(hers, import_id)

    assert hers.get("/conversations/c").status_code == 404


def test_deleting_everything_keeps_shut_a_conversation_that_came_in_deleted(load, hers):
    imported = load([chat("e", GAP, deleted=True), {"person": "odile", "text": "Rows."}]).import_id
    ok(hers.post("/memory/delete", {"all": True, "conversations": "delete"}))

    undo(hers, imported)

    assert hers.post("/conversations/e/turns", {"turns": [TURN]}).status_code == 410


def test_a_files_gap_goes_though_the_turn_beside_it_was_deleted_here(load, hers):
    imported = load([chat("c", TURN, GAP)]).import_id
    ok(hers.post("/conversations/c/turns/delete", {"turns": [1]}))

    undo(hers, imported)

    sent = [TURN, TURN | {"turn": 2}]
    assert ok(hers.post("/conversations/c/turns", {"turns": sent}))["stored"] == 1
    assert [turn["state"] for turn in ok(hers.get("/conversations/c"))["turns"]] == ["deleted", "available"]


@pytest.mark.parametrize(("then", "left"), [([], []), (["Hull."], ["Leeds.", "York.", "Hull."])])
def test_a_wording_that_an_import_only_repeated_ends_as_it_would_have_without_it(load, hers, odile, then, left):
    hers.write("Leeds.", key="home")
    hers.write("York.", key="home", expires_at=(timezone.now() + timedelta(hours=1)).isoformat())
    repeated = moves(load, "York.")
    for text in then:
        hers.write(text, key="home")

    with time_machine.travel(timezone.now() + timedelta(hours=2)):
        undo_import(Principal.operator(odile), repeated)

    assert [each["text"] for each in hers.export()["records"]] == left


def test_what_returns_in_place_of_a_deleted_version_is_what_was_last_so(load, hers):
    for text, month in [("Leeds.", 1), ("Leeds.", 5), ("Porto.", 3)]:
        hers.try_write(text, key="home", event_time=f"2024-0{month}-01T00:00:00Z")
    replaced = hers.write("Hull.", key="home")
    moved = moves(load, "York.")
    hers.delete(replaced, only_this_version=True)

    undo(hers, moved)

    assert hers.texts() == ["Leeds."]


def test_the_gaps_of_a_conversation_that_was_deleted_here_are_not_the_imports(load, hers):
    imported = load([chat("c", TURN, GAP)]).import_id
    ok(hers.post("/conversations/c/delete", {}))

    assert hers.post("/memory/delete", {"import_id": imported}).status_code == 404
