from datetime import timedelta

import pytest
from django.utils import timezone

from tests.clients import Api, at_once, ok, refusal, signed_in

SUPPRESSED = (409, "suppressed")
HERON = "Keeps a heron."


@pytest.fixture
def source(hers):
    """The turn that a deleted record cited."""
    turn = hers.say("a", 1, "My heron is hungry.")
    hers.delete(hers.write(HERON, evidence=turn))
    return turn


def later():
    return (timezone.now() + timedelta(seconds=5)).isoformat()


def test_the_wording_and_the_turn_are_guarded_in_every_namespace(hers, source):
    assert refusal(hers.try_write("keeps a HERON", namespace="other")) == SUPPRESSED
    assert refusal(hers.try_write("Owns a large bird.", evidence=source, derivation="stated")) == SUPPRESSED


def test_a_reworded_fact_from_another_turn_gets_through(hers, source):
    assert hers.try_write("Owns a large bird.", evidence=hers.say("a", 2, "It ate.")).status_code == 201


def test_a_guard_is_one_persons(his, source):
    assert his.try_write(HERON, evidence=source).status_code == 201


def test_relearning_can_be_allowed(hers):
    hers.delete(hers.write(HERON), relearn="allow")

    assert hers.try_write(HERON).status_code == 201


def test_it_yields_when_the_person_says_it_again(hers, source):
    again = hers.say("b", 1, "I do keep a heron.")

    assert refusal(hers.try_write(HERON, evidence=again)) == SUPPRESSED
    assert hers.try_write(HERON, evidence=again, derivation="stated").status_code == 201


@pytest.mark.parametrize("turn", [{"role": "assistant"}, {"reported": True}, {"at": "2020-01-01T00:00:00Z"}])
def test_it_holds_against_a_turn_that_is_not_the_person_speaking_now(hers, source, turn):
    again = hers.say("b", 1, "A heron.", **turn)

    assert refusal(hers.try_write(HERON, evidence=again, derivation="stated", event_time=later())) == SUPPRESSED


def test_it_holds_against_a_turn_received_earlier_or_imported(hers, load):
    early = hers.say("b", 1, "A heron.", at=later())
    hers.delete(hers.write(HERON))
    load([{"type": "conversation", "person": "odile", "id": "c", "turns": [{"turn": 1, "role": "user", "text": "Hi"}]}])

    for turn in (early, {"conversation_id": "c", "turn": 1}):
        assert refusal(hers.try_write(HERON, evidence=turn, derivation="stated")) == SUPPRESSED


def test_a_turn_held_elsewhere_needs_to_be_unguarded_and_later(hers):
    old, new = ({"conversation_id": "far", "turn": turn} for turn in (1, 2))
    hers.delete(hers.write(HERON, evidence=old))

    assert refusal(hers.try_write(HERON, evidence=new, derivation="stated")) == SUPPRESSED
    assert refusal(hers.try_write(HERON, evidence=old, derivation="stated", event_time=later())) == SUPPRESSED
    assert hers.try_write(HERON, evidence=new, derivation="stated", event_time=later()).status_code == 201


def test_it_yields_to_typing_in_the_portal_but_not_to_a_tokens_correction(hers, odile, source):
    other = hers.write("Keeps a cat.")
    assert refusal(hers.post(f"/memory/{other['id']}/correct", {"text": HERON})) == SUPPRESSED

    signed_in(odile).post("/memories/add", {"text": HERON})

    assert HERON in hers.texts()


def test_a_correction_guards_the_wording_only_until_it_is_restored(hers):
    turn = hers.say("a", 1, "My heron is hungry.")
    first = hers.write(HERON, evidence=turn)
    ok(hers.post(f"/memory/{first['id']}/correct", {"text": "Keeps a stork."}))

    assert refusal(hers.try_write(HERON)) == SUPPRESSED
    assert hers.try_write("Feeds a bird.", evidence=turn).status_code == 201
    ok(hers.post(f"/memory/{first['id']}/restore"))
    assert hers.try_write(HERON, namespace="other").status_code == 201


@pytest.mark.django_db(transaction=True)
def test_it_holds_when_writes_race_the_deletion(hers):
    for attempt in range(10):
        text = f"Keeps heron number {attempt}."
        record = hers.write(text)

        writes = [lambda text=text: Api(hers.secret).try_write(text)] * 4
        *answers, _ = at_once(*writes, lambda record=record: Api(hers.secret).delete(record))

        assert {answer.status_code for answer in answers} <= {200, 409}
    assert hers.texts() == []


def test_an_applications_correction_that_joins_another_record_lifts_no_guard(hers):
    deleted, _, other = hers.write(HERON), hers.write(HERON, namespace="b"), hers.write("Likes tea.", namespace="b")
    hers.delete(deleted)

    ok(hers.post(f"/memory/{other['id']}/correct", {"text": HERON}))

    assert (hers.texts(), refusal(hers.try_write(HERON))) == ([HERON], SUPPRESSED)


def test_a_receipt_claims_a_block_only_while_one_of_its_guards_stands(hers, odile):
    cited, bare = (
        hers.delete(hers.write(text, evidence=at)) for text, at in ((HERON, hers.say("a", 1, "Hi")), ("Rows.", []))
    )

    def claims():
        return [
            "relearn_guard" in ok(hers.get(f"/receipts/{each['receipt_id']}"))["retained"] for each in (cited, bare)
        ]

    assert claims() == [True, True]
    for turn, text in enumerate((HERON, "Rows."), start=2):
        hers.write(text, derivation="stated", evidence=hers.say("a", turn, text))
    assert claims() == [True, False]  # The first one's turn is still guarded.
    signed_in(odile).post("/settings/guards/clear")
    assert claims() == [False, False]


def test_a_receipt_tells_the_person_where_to_lift_its_block(hers, her_pages):
    receipt = hers.delete(hers.write(HERON))

    assert b'href="/settings#guards"' in her_pages.get(f"/receipts/{receipt['receipt_id']}").content
