from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memoryportal.accounts.holds import place_hold
from memoryportal.accounts.organisations import change_settings
from memoryportal.accounts.people import lock_person
from memoryportal.accounts.principal import Principal
from memoryportal.deletion.ageing import expire_turns, prune, unused_legacy
from memoryportal.deletion.tasks import expire
from tests.clients import ok, signed_in, tables_containing, words_of


def ago(days):
    return (timezone.now() - timedelta(days=days)).isoformat()


def test_an_expired_record_is_deleted_with_a_receipt_and_no_guard(hers):
    hers.write("Quillon visits today.", expires_at=ago(0))
    hers.write("Stays.", expires_at=ago(-1))
    assert tables_containing("Quillon") == {"memories_version"}

    expire(0), expire(0)

    (receipt,) = ok(hers.get("/receipts"))["receipts"]
    assert (receipt["primary_deleted"], receipt["requested_by"], tables_containing("Quillon")) == (1, None, set())
    assert hers.try_write("Quillon visits today.").status_code == 201


def test_old_turns_expire_and_their_memories_say_so(hers, odile, pellam, stranger, api):
    old = hers.say("a", 1, "Quillon", at=ago(32), title="Quillon")
    hers.say("a", 2, "Recent", at=ago(29))
    api(stranger).say("a", 1, "Strangerword", at=ago(400))
    record = hers.write("A fact.", evidence=old)
    change_settings(pellam, {"conversation_days": "30"})

    expire(0)

    assert [turn["state"] for turn in ok(hers.get("/conversations/a"))["turns"]] == ["expired", "available"]
    assert (hers.record(record)["evidence"]["state"], tables_containing("Quillon")) == ("expired", set())
    assert "The message that it came from has expired." in words_of(signed_in(odile).get("/"))
    assert tables_containing("Strangerword") == {"conversations_turn"}


@pytest.mark.parametrize("at", [None, "2090-01-01T00:00:00Z"])
def test_a_turn_with_no_time_or_a_future_one_ages_from_its_arrival(hers, pellam, at):
    hers.say("a", 1, "Quillon", at=at)
    change_settings(pellam, {"conversation_days": "30"})

    expire_turns(timezone.now() + timedelta(days=29))
    assert tables_containing("Quillon") == {"conversations_turn"}
    expire_turns(timezone.now() + timedelta(days=32))
    assert tables_containing("Quillon") == set()


def test_a_hold_that_is_placed_during_a_sweep_saves_only_that_person(hers, odile, pellam, api, stranger, monkeypatch):
    hers.write("Quillon visits.", expires_at=ago(0)), api(stranger).write("Strangerword.", expires_at=ago(0))

    def lock_after_a_hold(person):
        place_hold(Principal.operator_of(pellam), odile, reason="A dispute")
        return lock_person(person)

    monkeypatch.setattr("memoryportal.deletion.ageing.lock_person", lock_after_a_hold)
    expire(0)

    assert (tables_containing("Quillon"), tables_containing("Strangerword")) == ({"memories_version"}, set())


@pytest.mark.parametrize(
    ("line", "now", "in_181_days"),
    [
        ({"last_used_at": ago(181)}, True, True),
        ({"last_used_at": ago(179)}, False, True),
        ({"written_at": ago(900)}, False, True),
        ({"written_at": ago(900), "use_count": 5}, False, True),
        ({"written_at": ago(900), "use_count": 0}, True, True),
        ({"last_used_at": ago(900), "confirmed_at": ago(900)}, False, False),
        ({"last_used_at": ago(900), "derivation": "inferred"}, False, False),
        ({"last_used_at": ago(900), "evidence": {"conversation_id": "a"}}, False, False),
    ],
)
def test_which_records_are_unused_legacy(load, pellam, line, now, in_181_days):
    load([{"person": "odile", "text": "Old.", **line}])

    times = (timezone.now(), timezone.now() + timedelta(days=181))
    assert [unused_legacy(pellam, unused_days=180, now=time).exists() for time in times] == [now, in_181_days]


def test_pruning_gives_each_person_one_receipt_and_spares_what_was_retrieved(load, pellam, odile, bram, api):
    hers, his = api(odile), api(bram)
    load([{"person": who, "text": text} for who in ("odile", "bram") for text in ("heron", "stork")])
    with time_machine.travel(timedelta(days=100)):
        hers.recall("heron")

    assert prune(unused_legacy(pellam, unused_days=180, now=timezone.now() + timedelta(days=200))) == 3

    assert [[r["primary_deleted"] for r in ok(each.get("/receipts"))["receipts"]] for each in (hers, his)] == [[1], [2]]
    assert (hers.texts(), his.try_write("stork").status_code) == (["heron"], 201)
