"""The tests that take `app` run against both the real server and the offline fixture."""

import asyncio
import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from io import BytesIO

import httpx
import pytest
from django.db import connection
from django.utils import timezone

from memoryportal.accounts.keys import revoke_key
from memoryportal.accounts.models import Credential
from memoryportal.cli.main import main
from memoryportal.client import (
    AsyncClient,
    Client,
    Conflict,
    Forbidden,
    Gone,
    Invalid,
    MemoryOff,
    NotFound,
    OfflinePortal,
    Pinned,
    Suppressed,
    Unauthenticated,
    Unavailable,
)

SOURCE = {"type": "sensor_or_device_input", "id": "=gauge «7» \\ 🦩"}


@pytest.fixture(params=["server", "fixture"])
def portal(request, served):
    return OfflinePortal() if request.param == "fixture" else None


@pytest.fixture
def app(portal, served):
    return portal.client() if portal else served


@pytest.fixture
def her(app):
    person = app.acting_for("odile")
    person.set_consent("granted")
    return person


def say(person, turn, text):
    person.add_turns("c", [{"turn": turn, "role": "user", "text": text}])
    return {"conversation_id": "c", "turn": turn}


def test_write_recall_and_read(her, app, portal):
    written = her.write(
        "Keeps a heron.", derivation="stated", evidence=say(her, 1, "My heron!"), source=SOURCE, data=[1]
    )
    her.write("Drinks tea.", derivation="inferred")

    (hit,) = her.recall("a heron?").records

    assert (written.outcome, hit.id, hit.use_count, hit.evidence.quote) == (
        "created",
        written.record.id,
        1,
        "My heron!",
    )
    assert (her.get(hit.id).source.as_sent(), hit.data) == (SOURCE, [1])
    assert her.write("keeps a HERON", derivation="inferred").outcome == "duplicate"
    assert list(app.acting_for("bram").records()) == []
    assert written.data_policy.operational_record == ("not_recorded" if portal else "retained_redacted")
    assert bool(her.usage().charges) == (portal is None)


def test_versions(her):
    first = her.write("Lives in Leeds.", derivation="stated", key="home").record
    second = her.write("Lives in Porto.", derivation="inferred", key="home")
    assert (second.outcome, second.record.updated_from.text) == ("superseded", first.text)
    with pytest.raises(Conflict):
        her.write("Lives in Oslo.", derivation="stated", supersedes=first.id)

    her.correct(second.record.id, "Lives in Ghent.")

    assert [version.text for version in her.get(first.id).versions] == ["Lives in Porto.", "Lives in Leeds."]
    with pytest.raises(Pinned):
        her.write("Lives in Oslo.", derivation="inferred", key="home")


def test_deletion_and_the_guard(her):
    cited = say(her, 1, "My heron!")
    record = her.write("Keeps a heron.", derivation="stated", evidence=cited, idempotency_key="k").record

    receipt = her.delete(record.id)

    assert (receipt.primary_deleted, her.delete(record.id).receipt_id) == (
        1,
        her.receipt(receipt.receipt_id).receipt_id,
    )
    with pytest.raises(NotFound):
        her.get(record.id)
    with pytest.raises(Gone):
        her.write("Keeps a heron.", derivation="stated", evidence=cited, idempotency_key="k")
    with pytest.raises(Suppressed):
        her.write("Has a bird.", derivation="inferred", evidence=cited)
    assert her.write("Keeps a heron.", derivation="stated", evidence=say(her, 2, "I do!")).outcome == "created"


def test_paging_and_namespaces(her):
    for number in range(5):
        her.write(f"Fact {number}.", derivation="stated", namespace="acme" if number else "acme-corp")

    assert [record.text for record in her.records(limit=2)] == [f"Fact {number}." for number in (4, 3, 2, 1, 0)]
    assert her.delete_many(namespace="acme").primary_deleted == 4
    assert her.namespaces().namespaces == ["acme-corp"]


def test_typed_errors(app, her):
    for error, action in [
        (Forbidden, lambda: app.recall("x")),
        (Unauthenticated, lambda: app.with_token("mp_user_no").recall("x")),
        (Invalid, lambda: her.write(" ", derivation="stated")),
        *((NotFound, lambda id_=id_: her.delete(id_)) for id_ in ("..", "", "a/b")),
    ]:
        with pytest.raises(error):
            action()
    with pytest.raises(MemoryOff) as refused:
        app.acting_for("bram").write("x", derivation="stated")
    assert refused.value.data_policy["private_memory"] == "blocked_consent"


def test_bad_fields_are_refused_and_secrets_redacted(her):
    first = her.write("One.", derivation="stated", metadata={"apiKey": "s3cret", "tone": "dry"}).record
    assert first.metadata == {"apiKey": "[redacted]", "tone": "dry"}
    for fields in (
        {"source": {"type": "hearsay"}},
        {"key": "k", "supersedes": first.id},
        {"idempotency_key": ""},
        {"idempotency_key": "a\n"},
        {"data": float("nan")},
    ):
        with pytest.raises(Invalid):
            her.write("Two.", derivation="stated", **fields)


def test_the_async_client(app, her, portal, key):
    async def use():
        async with portal.async_client() if portal else AsyncClient(app.url, key.secret) as client:
            person = await client.acting_for("odile")
            await asyncio.gather(*(person.write(text, derivation="stated") for text in "abc"))
            return {record.text async for record in person.records(limit=2)}

    assert asyncio.run(use()) == set("abc")


class LosesFirstAnswer(httpx.HTTPTransport):
    lost = False

    def handle_request(self, request):
        response = super().handle_request(request)
        if not self.lost:
            self.lost = response.read()
            raise httpx.ReadError("The connection broke.")
        return response


def test_a_retry_reuses_its_key_and_what_has_none_is_not_repeated(served, hers):
    def flaky():
        return Client(served.url, hers.secret, transport=LosesFirstAnswer())

    written = flaky().write("Once.", derivation="stated")
    with pytest.raises(Unavailable):
        flaky().used([written.record.id])

    her = served.with_token(hers.secret)
    assert (written.outcome, her.get(written.record.id).use_count) == ("created", 1)
    assert [(used.operation, used.count) for used in her.usage().usage] == [("recall", 1), ("write", 1)]


def test_it_imports_without_django():
    code = "import sys, memoryportal.client; sys.exit('django' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_source_survives_the_command_line(served, hers, monkeypatch, capfd):
    def run(*arguments):
        with pytest.raises(SystemExit) as exit_:
            main(["memory", *arguments, "--json"])
        return exit_.value.code or json.loads(capfd.readouterr().out)

    monkeypatch.setenv("MEMORYPORTAL_TOKEN", hers.secret)
    record = run("write", "Keeps a heron.", "--source-type", SOURCE["type"], "--source-id", SOURCE["id"])["record"]

    assert (
        run("list")["records"]
        == [record]
        == [{name: value for name, value in hers.record(record).items() if name not in ("versions", "assertions")}]
    )
    assert [run(*command)["records"][0]["source"] for command in (["list"], ["recall", "heron"], ["export"])] == [
        SOURCE
    ] * 3
    assert run("delete", record["id"])["primary_deleted"] == 1
    assert "deleted" in run("write", "Keeps a heron.")


@pytest.mark.parametrize("sends", ["recall", "export"])
def test_acting_for_renews_its_token_until_the_key_is_revoked(served, key, odile, sends):
    def run_out():
        Credential.objects.filter(kind="user").update(expires_at=timezone.now())

    async def program():
        async with AsyncClient(served.url, key.secret) as app:
            person = await app.acting_for("odile")
            await asyncio.to_thread(lambda: (run_out(), connection.close()))
            return (await person.recall("x")).records

    person = served.acting_for("odile")
    call = (lambda: person.export(BytesIO())) if sends == "export" else (lambda: person.recall("x"))
    run_out()
    call()
    assert Credential.objects.filter(kind="user", expires_at__gt=timezone.now()).count() == 1
    assert asyncio.run(program()) == []

    revoke_key(odile.organisation, name="assistant")
    with pytest.raises(Unauthenticated):
        call()


def test_messages_batches_and_amendments(her):
    stored = her.add_turns("chat", [{"role": "system", "content": "Be kind."}, {"role": "user", "content": "Hi"}])
    results = her.write_many([{"text": "Rows.", "derivation": "stated", "metadata": {"n": n}} for n in (1, 2)]).results

    amended = her.amend(results[0].record.id, metadata={"n": 3}, expires_at=None).record

    assert (stored.turns, her.add_messages("chat", "Bye").turns) == ([1], [2])
    assert ([each.outcome for each in results], results[1].ignored) == (["created", "duplicate"], ["metadata"])
    assert (amended.metadata, amended.expires_at) == ({"n": 3}, None)


def test_a_repeat_adds_an_assertion_and_the_persons_own_words_lead(her):
    soon = datetime.now(UTC) + timedelta(days=1)
    first = her.write("Is vegan.", derivation="inferred", evidence=say(her, 1, "Oat milk?"), expires_at=soon).record
    her.add_turns("c", [{"turn": 2, "role": "assistant", "text": "Are you vegan?"}])
    her.write("Is vegan.", derivation="stated", evidence=[{"conversation_id": "c", "turn": turn} for turn in (2, 3)])
    assert her.get(first.id).derivation == "inferred"

    say(her, 3, "Yes I am.")

    record = her.get(first.id)
    assert (record.derivation, record.evidence.quote, record.expires_at) == ("stated", "Yes I am.", None)
    assert [(each.turn, each.derivation) for each in record.more_evidence] == [(1, "inferred"), (2, "stated")]
    assert [each.derivation for each in record.assertions] == ["stated", "inferred"]
    assert her.get(first.id, evidence_limit=0).more_evidence == []


@pytest.mark.parametrize("its_key", ["home", None])
def test_a_restore_guards_the_wording_that_it_displaces(her, its_key):
    first = her.write("Lives in Leeds.", derivation="stated", key="home").record
    rejected = {"derivation": "stated", "evidence": say(her, 1, "Porto!")}
    her.write("Lives in Porto.", key="home", **rejected)

    her.restore(first.id)

    with pytest.raises(Suppressed):
        her.write("Lives in Porto.", key=its_key, **rejected)
    her.write("Lives in Porto.", key="home", derivation="stated", evidence=say(her, 2, "Porto, really."))
    assert [record.text for record in her.records()] == ["Lives in Porto."]


@pytest.mark.parametrize("whole", [True, False])
def test_nothing_is_learned_from_deleted_turns_alone(her, whole):
    cited = say(her, 1, "Words.")
    her.write("An old fact.", derivation="inferred")
    receipt = her.delete_conversation("c") if whole else her.delete_turns("c", [1])

    for text in ("An old fact.", "A new fact."):
        with pytest.raises(Suppressed):
            her.write(text, derivation="stated", evidence=cited)
    also = [cited, {"conversation_id": "d", "turn": 1}]
    assert (receipt.turns_deleted, her.write("A new fact.", derivation="stated", evidence=also).outcome) == (
        1,
        "created",
    )


def test_a_correction_confirms_merges_or_is_refused(her):
    kept, other = (her.write(text, derivation="inferred").record for text in ("Lives in Porto.", "Lives in Leeds."))

    assert her.correct(kept.id, "Lives in Porto.").record.confirmed_at
    with pytest.raises(Invalid):
        her.correct(kept.id, "\u200b")
    assert her.correct(other.id, "Lives in Porto.").record.id == kept.id
    assert [record.id for record in her.records()] == [kept.id]


def test_turns_go_with_a_record_under_one_receipt(her):
    record = her.write("A fact.", derivation="stated", evidence=say(her, 1, "One.")).record
    second, _ = say(her, 2, "Two."), say(her, 3, "Three.")

    receipt = her.delete(record.id, evidence="delete", turns=[second])

    assert (receipt.turns_deleted, "source_conversation" in receipt.retained) == (2, True)


@pytest.mark.parametrize("merged", [False, True])
def test_a_records_lasting_id_deletes_it_after_its_first_version_has_gone(her, merged):
    first = her.write("Lives in Leeds.", derivation="stated", evidence=say(her, 1, "Leeds.")).record
    second = her.write("Lives in York.", derivation="stated", supersedes=first.id).record
    her.delete_conversation("c", memories="delete")
    if merged:
        her.correct(second.id, her.write("Lives in Porto.", derivation="stated").record.text)

    receipt = her.delete(first.record_id)

    assert (receipt.primary_deleted, list(her.records())) == (1, [])
    assert her.delete_many(ids=[second.id]).receipt_id == receipt.receipt_id


def test_a_chat_that_was_never_sent_is_retained_whatever_is_deleted_here(her):
    record = her.write("A fact.", derivation="stated", evidence={"conversation_id": "theirs", "turn": 1}).record

    assert "source_conversation" in her.delete(record.id, evidence="delete").retained


def test_a_replay_shows_records_as_they_are_now(her):
    first = her.write("Lives in Leeds.", derivation="stated", idempotency_key="w")
    recalled = her.recall("lives", idempotency_key="r")

    her.correct(first.record.id, "Lives in Porto.")

    again = her.recall("lives", idempotency_key="r", limit=10)
    assert [(each.text, each.use_count) for each in again.records] == [("Lives in Porto.", 1)]
    rewritten = her.write("Lives in Leeds.", derivation="stated", idempotency_key="w", scope="user")
    assert (rewritten.outcome, rewritten.record.id, rewritten.record.is_current) == ("created", first.record.id, False)
    assert (again.request_id, rewritten.request_id) == (recalled.request_id, first.request_id)
    with pytest.raises(Invalid, match="another body"):
        her.recall("lives", idempotency_key="w")
    her.write("Has a pet.", derivation="stated", data=1, idempotency_key="d")
    with pytest.raises(Invalid, match="another body"):
        her.write("Has a pet.", derivation="stated", data=True, idempotency_key="d")


def test_each_item_of_a_batch_is_replayed_by_itself(her):
    def send(*texts):
        drafts = [{"text": text, "derivation": "stated", "namespace": text.lower()} for text in texts]
        return her.write_many(drafts, idempotency_key="k").results

    her.delete(send("Rows", "Swims", "Runs")[0].record.id)
    her.delete_many(namespace="runs")

    results = send("Rows", "Swims", "Runs", "Skis")

    assert [each.outcome or each.error.code for each in results] == ["deleted", "created", "created", "created"]
    assert [each.text for each in her.records()] == ["Skis", "Runs", "Swims"]


def test_a_receipt_says_what_is_retained_now(her, portal):
    def retained():
        # The fixture keeps no trails and has no stores.
        return [each for each in her.receipt(id_).retained if each not in ("operational_history", "database_files")]

    record = her.write("Likes tea.", derivation="stated", evidence=say(her, 1, "Yes.")).record
    twin = her.write("likes TEA", derivation="stated", namespace="other").record
    id_ = her.delete(record.id).receipt_id
    assert retained() == ["source_conversation", "same_wording", "relearn_guard"]
    held = her.receipt(id_).still_held
    assert (held.cited_conversations, held.records) == (["c"], [twin.id])

    her.delete_conversation("c")
    her.delete(twin.id)

    assert retained() == ["relearn_guard"]


def test_a_receipt_stops_listing_memories_that_stayed_once_they_have_gone(her):
    record = her.write("Likes tea.", derivation="stated", evidence=say(her, 1, "Yes.")).record
    id_ = her.delete_conversation("c").receipt_id
    her.correct(record.id, "Likes green tea.")
    assert "memories" in her.receipt(id_).retained

    her.delete(record.id)

    assert ("memories" in her.receipt(id_).retained, her.receipt(id_).memories_kept) == (False, 1)


def test_a_receipt_stops_claiming_a_block_that_has_been_lifted(her):
    id_ = her.delete(her.write("Likes tea.", derivation="inferred").record.id).receipt_id
    assert "relearn_guard" in her.receipt(id_).retained

    her.write("Likes tea.", derivation="stated", evidence=say(her, 1, "I like tea."))

    assert "relearn_guard" not in her.receipt(id_).retained


def test_turns_that_went_with_their_conversation_are_not_deleted_again(her):
    cited = say(her, 1, "Words.")
    record = her.write("A fact.", derivation="stated", evidence=cited).record
    receipts = [her.delete(record.id).receipt_id, her.delete_conversation("c").receipt_id]

    assert [her.delete(record.id, turns=turns).receipt_id for turns in ([], [cited])] == receipts


def test_an_expired_record_can_be_deleted(her):
    past = datetime.now(UTC) - timedelta(days=1)
    one, other = (her.write(text, derivation="stated", expires_at=past).record for text in ("One.", "Other."))
    assert list(her.records()) == []

    assert (her.delete(one.id).primary_deleted, her.delete_many(ids=[other.id]).primary_deleted) == (1, 1)


def test_deleting_turns_again_gives_the_newest_receipt_that_took_any(her):
    say(her, 1, "One."), say(her, 2, "Two.")
    first, second = (her.delete_turns("c", turns).receipt_id for turns in ([1], [1, 2]))

    assert [her.delete_turns("c", turns).receipt_id for turns in ([1], [2, 1])] == [first, second]
    assert her.delete_conversation("c").receipt_id == her.delete_turns("c", [1]).receipt_id


def test_deleting_a_chat_again_gives_its_newest_receipt(her):
    her.write("A fact.", derivation="stated", evidence={"conversation_id": "theirs", "turn": 1})
    kept, gone, *repeats = (her.delete_conversation("theirs", memories=how) for how in ["keep", "delete"] * 2)

    assert ("memories" in kept.retained, gone.primary_deleted) == (True, 1)
    assert [each.receipt_id for each in repeats] == [gone.receipt_id] * 2


def test_a_batch_heeds_the_evidence_limit_and_history_says_what_it_ignored(her):
    cited = [say(her, 1, "One."), say(her, 2, "Two.")]
    (result,) = her.write_many([{"text": "Rows.", "derivation": "stated", "evidence": cited}], evidence_limit=0).results
    assert result.record.more_evidence == []

    her.write("Lives in Porto.", derivation="stated", key="home")
    old = {"derivation": "stated", "key": "home", "event_time": datetime(2020, 1, 1, tzinfo=UTC)}
    her.write("Lives in Leeds.", metadata={"n": 1}, **old)
    again = her.write("Lives in Leeds.", metadata={"n": 2}, **old)
    assert (again.outcome, again.ignored) == ("history", ["metadata"])


def test_a_cited_conversation_reads_as_deleted_once_its_last_turn_is(her):
    say(her, 1, "One."), say(her, 2, "Two.")
    record = her.write("A fact.", derivation="inferred", evidence={"conversation_id": "c"}).record
    states = []
    for turn in (1, 2):
        her.delete_turns("c", [turn])
        states.append(her.get(record.id).evidence.state)

    assert states == ["available", "deleted"]


def test_a_second_deletion_that_takes_turns_still_names_the_source_and_can_be_retried(her):
    record = her.write("The code is 4821.", derivation="stated", evidence=say(her, 1, "Code 4821")).record
    other = say(her, 2, "4821, ok")
    first = her.delete(record.id)

    second, retried = (her.delete(record.id, turns=[other]) for _ in range(2))

    assert (second.turns_deleted, "source_conversation" in second.retained) == (1, True)
    assert first.receipt_id != second.receipt_id == retried.receipt_id


def test_a_duplicate_says_that_its_data_was_ignored(her):
    answers = [her.write("Has a car.", derivation="stated", data={"doors": doors}) for doors in (3, 3, 5)]

    assert [each.ignored for each in answers] == [[], [], ["data"]]
