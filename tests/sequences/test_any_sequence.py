"""Drives the server's functions and a plain model through the same random acts, and compares them after each.

The long version: ./run test tests/sequences --steps 100000 -n 0 -s
"""

import json
import sys
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
import time_machine
from django.db import connection, transaction
from django.utils import timezone
from hypothesis import seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from memoryportal.accounts.credentials import BEARER_KINDS, resolve
from memoryportal.accounts.models import Kind, Organisation
from memoryportal.conversations.lookup import held_turns
from memoryportal.core.drafts import Amendment, Draft
from memoryportal.core.errors import Refusal
from memoryportal.core.turns import NewTurns
from memoryportal.deletion.ageing import expire_records, expire_turns, prune, prune_unused, unused_legacy
from memoryportal.deletion.models import Receipt
from memoryportal.deletion.of_conversations import OneConversation, SomeTurns
from memoryportal.deletion.of_records import Matching, Namespace, OneRecord, Selection
from memoryportal.deletion.on_request import PlanChanged, delete, plan_deletion
from memoryportal.deletion.receipts import show_receipts
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.models import Version
from memoryportal.memories.turns import add_turns
from memoryportal.memories.visibility import show_all_own
from memoryportal.memories.write import amend_record, confirm_record, correct_record, restore_version, write_memory
from memoryportal.transfer.everything import Everything
from memoryportal.transfer.importing import Files, import_files
from memoryportal.transfer.undoing import OneImport
from memoryportal.web.origins import origin_of
from memoryportal.web.pages import SESSION_COOKIE
from tests.clients import signed_in
from tests.sequences.deletions import what_it_takes
from tests.sequences.endings import Backup, erase
from tests.sequences.model import Memory, Refused, Said

STEPS_A_RUN = 50
FIRST_DAY = datetime(2030, 1, 1, tzinfo=UTC)
CODES = ["48213", "90577", "31664"]
# Each has one rare word, and the last shares the first's.
TEXTS = [*(f"The code is {code}." for code in CODES), f"The old code was {CODES[0]}."]
CHATS = ["a", "b", "imported"]

texts, derivations = st.sampled_from(TEXTS), st.sampled_from(["stated", "inferred", "unknown"])
places = st.tuples(st.sampled_from(CHATS), st.integers(1, 3))
citations = st.lists(places, max_size=2, unique=True).map(tuple)
lives, times = st.sampled_from([float("inf"), 1, 2]), st.sampled_from([None, None, -1, -2, -3])
choices, flags, mostly = st.integers(0, 59), st.booleans(), st.sampled_from([True, True, True, False])


def one_of(items, choice):
    return items[choice % len(items)]


def evidence(cites):
    return [{"conversation_id": chat, "turn": turn} for chat, turn in cites]


def moment(day):
    return None if day == float("inf") else FIRST_DAY + timedelta(days=day)


class Life(RuleBasedStateMachine):
    def __init__(self, app, portal, folder, seen):
        super().__init__()
        self.app, self.portal, self.person, self.folder, self.seen = app, portal, app.person, folder, seen
        self.memory, self.names = Memory(), (f"writer-{number}" for number in count())
        self.imports, self.receipts, self.on_screen = {}, {}, None
        self.backup, self.leaves = None, False
        self.stack = ExitStack()
        self.stack.enter_context(transaction.atomic())
        self.clock = self.stack.enter_context(time_machine.travel(FIRST_DAY))

    @initialize(stays=mostly)
    def begin(self, stays):
        self.leaves = not stays

    def teardown(self):
        with self.stack:
            try:
                if not sys.exception():
                    self.come_to_an_end()
                connection.check_constraints()
            finally:
                transaction.set_rollback(True)

    def come_to_an_end(self):
        if self.leaves:
            erase(self.app, self.memory)
            self.seen["erasure"] += 1
        if self.backup:
            connection.check_constraints()
            self.seen["backup restored"] += 1
            self.seen["deleted again by a restore"] += self.backup.restore(self.person, self.memory)

    @precondition(lambda self: self.memory.records and not self.backup)
    @rule()
    def back_up(self):
        self.backup = Backup(self.memory)

    def on_both(self, name, on_server, in_model):
        """Both refuse it for the same reason, or neither does."""
        try:
            expected = in_model()
        except Refused as refused:
            with pytest.raises(Refusal) as raised:
                on_server()
            assert raised.value.code == str(refused)
            self.seen[f"{name}: {refused}"] += 1
            return None, None
        self.seen[name] += 1
        return on_server(), expected

    def store(self, principal, text, said, key=None, replacing=None):
        fields = {"text": text, "derivation": said.derivation, "written_by": said.by, "evidence": evidence(said.cites)}
        named = {"supersedes": replacing[-1].id} if replacing else {"key": key}
        draft = Draft(**fields, **named, expires_at=moment(said.until), event_time=said.as_of and moment(said.as_of))
        written, expected = self.on_both(
            "write",
            lambda: write_memory(principal, draft),
            lambda: self.memory.write(text, said, key=draft.key, replacing=replacing),
        )
        if written:
            outcome, version = expected
            version.id = version.id or written.record.id
            assert (written.outcome, written.record.id) == (outcome, version.id)
            self.seen[outcome] += 1

    @rule(place=places, role=st.sampled_from(["user", "assistant"]), code=st.sampled_from([*CODES, "nothing"]))
    def say(self, place, role, code):
        batch = NewTurns(turns=[{"turn": place[1], "role": role, "text": f"It is {code}"}])
        self.on_both(
            "say", lambda: add_turns(self.app, place[0], batch), lambda: self.memory.say(place, role, f"It is {code}")
        )

    @rule(text=texts, derivation=derivations, cites=citations, days=lives, keyed=flags, as_of=times)
    def write(self, text, derivation, cites, days, keyed, as_of):
        said = Said(next(self.names), derivation, cites, self.memory.day + days, as_of=as_of)
        self.store(self.app, text, said, "k" * keyed or None)

    @rule(moves=st.lists(st.tuples(st.sampled_from(TEXTS[:2]), st.integers(-3, -1)), min_size=3, max_size=3))
    def write_out_of_order(self, moves):
        for text, as_of in moves:
            self.write(text, "stated", (), float("inf"), keyed=True, as_of=as_of)

    @precondition(lambda self: self.memory.live)
    @rule(choice=choices, days=lives)
    def amend(self, choice, days):
        version, until = one_of(self.memory.live, choice)[-1], self.memory.day + days
        amendment = Amendment(expires_at=moment(until))
        self.on_both(
            "amend", lambda: amend_record(self.app, version.id, amendment), lambda: self.memory.amend(version, until)
        )

    @precondition(lambda self: self.memory.live)
    @rule(choice=choices, text=st.none() | texts, derivation=derivations, cites=citations)
    def repeat_or_replace(self, choice, text, derivation, cites):
        record, said = one_of(self.memory.live, choice), Said(next(self.names), derivation, cites)
        self.store(self.app, text or record[-1].text, said, replacing=record if text else None)

    @rule(text=texts)
    def type(self, text):
        self.store(self.portal, text, Said("portal", "stated", typed=True))

    @precondition(lambda self: self.memory.live)
    @rule(choice=choices, text=st.none() | texts)
    def confirm_or_correct(self, choice, text):
        record = one_of(self.memory.live, choice)
        id_ = record[-1].id
        changed = correct_record(self.portal, id_, text=text) if text else confirm_record(self.portal, id_)
        version = self.memory.correct(record, text or record[-1].text)
        version.id = version.id or changed.id
        self.seen["correct" if text else "confirm"] += 1

    @precondition(lambda self: any(record[1:] for record in self.memory.live))
    @rule(choice=choices)
    def restore(self, choice):
        record, earlier = one_of([(record, each) for record in self.memory.live for each in record[:-1]], choice)
        restored, version = restore_version(self.portal, earlier.id), self.memory.restore(record, earlier)
        version.id = version.id or restored.id
        self.seen["restore"] += 1

    @rule(
        facts=st.lists(st.tuples(texts, derivations, citations), min_size=1, max_size=2),
        turn=st.integers(1, 3),
        keyed=flags,
        days=lives,
        pinned=flags,
    )
    def import_a_file(self, facts, turn, keyed, days=float("inf"), pinned=False):
        key, until = "k" if keyed else None, self.memory.day + days
        turn_text = getattr(self.memory.turns.get(("imported", turn)), "text", None) or f"It is {CODES[1]}"
        names = [next(self.names) for _ in facts]
        lines = [
            {"type": "conversation", "id": "imported", "turns": [{"turn": turn, "role": "user", "text": turn_text}]}
        ]
        lines += [
            {"id": name, "written_by": name, "text": text, "derivation": derivation, "evidence": evidence(cites)}
            for name, (text, derivation, cites) in zip(names, facts, strict=True)
        ]
        for line in lines[1:]:
            line |= {"key": key, "written_at": timezone.now(), "expires_at": moment(until), "pinned": pinned}
        import_id = self.load(lines).import_id
        self.imports[import_id] = settled = lines[1:]
        if "imported" not in self.memory.deleted_chats:
            self.memory.say(("imported", turn), "user", turn_text, import_id)
        for name, (text, derivation, cites) in zip(names, facts, strict=True):
            try:
                said = Said(name, derivation, cites, until, imported_by=import_id, pinned=pinned)
                _, version = self.memory.write(text, said, key=key)
            except Refused as refused:
                if str(refused) != "suppressed":  # It leaves no mark, so it may come in later.
                    settled[:] = [line for line in settled if line["id"] != name]
                continue
            version.id = version.id or Version.objects.of(self.person).get(external_id=name).public_id
        self.memory.imports_with_rows |= {import_id} if settled else set()
        self.seen["import"] += 1

    @precondition(lambda self: any(self.imports.values()))
    @rule(choice=choices)
    def import_it_again(self, choice):
        assert self.load(one_of(list(filter(None, self.imports.values())), choice)).imported == 0

    @precondition(lambda self: any(record[-1].key for record in self.memory.live))
    @rule(first=texts, more=st.lists(texts, max_size=1))
    def import_over_the_key(self, first, more):
        self.import_a_file([(text, "stated", ()) for text in (first, *more)], turn=1, keyed=True)

    @precondition(lambda self: any(record[-1].said[0].imported_by for record in self.memory.records if record[1:]))
    @rule(choice=choices, at_once=mostly)
    def undo_what_replaced_something(self, choice, at_once):
        ids = [record[-1].said[0].imported_by for record in self.memory.records if record[1:]]
        self.ask(OneImport(one_of(list(filter(None, ids)), choice)), at_once)

    @rule(text=texts, days=lives, pinned=flags, confirms=flags, at_once=mostly)
    def import_repeat_and_undo(self, text, days, pinned, confirms, at_once):
        self.import_a_file([(text, "inferred", ())], turn=1, keyed=False, pinned=pinned)
        self.write(text, "inferred", (), days, keyed=False, as_of=None)
        for choice, record in enumerate(self.memory.live):
            if confirms and record[-1].text == text:
                self.confirm_or_correct(choice, None)
        self.ask(OneImport(list(self.imports)[-1]), at_once)

    def load(self, lines):
        (self.folder / "lines").write_text("\n".join(json.dumps(line, default=datetime.isoformat) for line in lines))
        return import_files(
            self.person.organisation, Files([self.folder / "lines"], owner=self.person.subject), skip_invalid=True
        )

    @rule(sweeps=flags)
    def wait_a_day(self, sweeps):
        self.memory.day += 1
        self.clock.shift(timedelta(days=1))
        if sweeps:
            expire_records(timezone.now())
            expired = [record for record in self.memory.records if record[-1].until <= self.memory.day]
            self.memory.remove(expired)
            self.seen["expiry"] += bool(expired)

    @precondition(lambda self: self.memory.records)
    @rule(days=st.integers(1, 2), kind=st.sampled_from(["unused", "turns", "legacy"]), repeated=st.none() | texts)
    def apply_retention_tomorrow(self, days, kind, repeated):
        self.wait_a_day(sweeps=False)
        if repeated:
            self.write(repeated, "unknown", (), float("inf"), keyed=False, as_of=None)
        memory, now, pellam = self.memory, timezone.now(), Organisation.objects.filter(pk=self.person.organisation_id)
        earlier = list(Receipt.objects.of(self.person).values_list("pk", flat=True))
        records, turns = [], []
        if kind == "turns":
            pellam.update(conversation_days=days)
            expire_turns(now)
            turns = memory.expire_turns(days)
        elif kind == "unused":
            pellam.update(unused_days=days, pruned_on=None)
            prune_unused(now)
            records = memory.unused(days)
        else:
            prune(unused_legacy(pellam.get(), unused_days=days, now=now))
            leads = [(record, *memory.lead(record[-1])) for record in memory.unused(days)]
            records = [record for record, said, place in leads if said.derivation == "unknown" and not place]
        memory.remove(records)
        issued = Receipt.objects.of(self.person).exclude(pk__any=earlier)
        counts = [(receipt.primary_deleted, receipt.turns_deleted) for receipt in issued]
        assert counts == [(len(records), len(turns))] * bool(records or turns)
        self.seen[f"retention of {kind}"] += len(counts)

    @precondition(lambda self: self.memory.records)
    @rule(choice=choices, kind=st.integers(0, 2), guard=flags, more=flags, at_once=mostly)
    def ask_to_delete_one(self, choice, kind, guard, more, at_once):
        version, held = one_of(self.memory.versions, choice), sorted(self.memory.held_turns)
        earlier = [each for record in self.memory.records for each in record[:-1]] or [version]
        requests = [
            OneRecord(version.id, guard, with_cited_turns=more),
            OneRecord(version.id, guard, turns=[one_of(held, choice)] if held else []),
            OneRecord(one_of(earlier, choice).id, guard, only_this_version=True, with_cited_turns=more),
        ]
        self.ask(requests[kind], at_once)

    @precondition(lambda self: self.memory.records)
    @rule(choice=choices, kind=st.integers(0, 8), guard=flags, more=flags, at_once=mostly)
    def ask_to_delete_more(self, choice, kind, guard, more, at_once):
        versions, held = self.memory.versions, sorted(self.memory.held_turns)
        turn = one_of(held, choice) if held else None
        requests = [
            *[OneConversation(one_of(CHATS, choice), more)] * 2,
            *[self.imports and OneImport(one_of(list(self.imports), choice))] * 2,
            turn and SomeTurns(turn[0], [turn[1]]),
            Selection([one_of(versions, choice).id, one_of(versions, choice // 2).id], guard),
            Matching(RecordFilter(q=one_of(CODES, choice)), guard),
            Namespace("default", guard),
            Everything(more, guard),
        ]
        self.ask(requests[kind], at_once)

    def ask(self, request, at_once):
        memory = self.memory
        if request and (takes := what_it_takes(memory, request)):
            plan = plan_deletion(self.portal, request)
            shown = {each.id for each in plan.versions}, {*plan.turns, *plan.held_turns}
            assert shown == ({each.id for each in takes.going}, takes.all_turns(memory))
            assert (plan.target.returning_guarded, len(plan.target.unpinned)) == takes.warnings
            self.on_screen = request, plan.seal, *shown, takes.warnings, len(takes.records)
            self.seen["losing a file's pin"] += takes.unpinned
            self.seen["reverting"] += plan.reverting
            self.seen["without return"] += plan.without_return if takes.import_id else 0
            self.seen["reverting to guarded words"] += plan.target.returning_guarded
            if at_once:
                self.confirm_the_deletion()

    @precondition(lambda self: self.on_screen)
    @rule()
    def confirm_the_deletion(self):
        (request, seal, shown_versions, shown_turns, warned_of, records), self.on_screen = self.on_screen, None
        if not (takes := what_it_takes(self.memory, request)):
            return
        versions, turns = {each.id for each in takes.going}, takes.all_turns(self.memory)
        try:
            receipt = delete(self.portal, request, seal=seal)
        except PlanChanged:
            # Two of the records may have become one.
            assert (versions, turns, takes.warnings, len(takes.records)) != (
                shown_versions,
                shown_turns,
                warned_of,
                records,
            )
            self.seen["asked again"] += 1
            return
        assert versions <= shown_versions and turns <= shown_turns
        assert all(now <= then for now, then in zip(takes.warnings, warned_of, strict=True))
        assert (receipt.primary_deleted, receipt.memories_kept or 0) == (len(takes.records), len(takes.kept))
        assert receipt.turns_deleted == len(takes.text_of_turns(self.memory))
        assert receipt.primary_deleted + receipt.versions_deleted == len(versions)
        self.remember(receipt.receipt_id, takes)
        self.memory.remove(takes.records, takes.versions, takes.turns, takes.chats, takes.guard, takes.import_id)
        if takes.import_id:
            self.memory.withdraw(takes.import_id)
            del self.imports[takes.import_id]
        self.seen[f"delete {receipt.kind}"] += 1

    def remember(self, receipt_id, takes):
        """Where the words stand as they are deleted."""
        memory, going = self.memory, takes.going
        codes = [code for code in CODES if takes.searches and any(code in each.text for each in going)]
        others = [each for each in memory.versions if each not in going]
        twins = [each for each in others if each.text in {gone.text for gone in going}]
        cited = {chat for each in going for chat, _ in each.cites} - set(takes.chats)
        if takes.import_id:
            cited &= {chat for chat, _ in memory.held_turns - takes.text_of_turns(memory)}
        marks = {each.text for each in going} | {at for whole in takes.records for each in whole for at in each.cites}
        self.receipts[receipt_id] = {
            "kept": {each for record in takes.kept for each in record},
            "guards": marks if takes.guard else set(),
            "cited": cited,
            "turns": {at for at in memory.held_turns if any(code in memory.turns[at].text for code in codes)},
            "twins": twins,
            "others": [each for each in others if each not in twins and any(code in each.text for code in codes)],
        }

    @invariant()
    def holds_what_the_model_holds_and_nothing_that_was_deleted(self):
        keys = Version.objects.of(self.person).values_list("pk", flat=True)
        shown = {record.id: record for record in show_all_own(self.portal, keys, None)}
        assert shown.keys() == {version.id for version in self.memory.versions}
        assert set(held_turns(self.person).values_list("conversation__external_id", "number")) == self.memory.held_turns
        assert len({record.record_id for record in shown.values()}) == len(self.memory.records)
        for record in self.memory.records:
            assert [shown[each.id].is_current for each in record] == [each is record[-1] for each in record]
            assert len({shown[each.id].record_id for each in record}) == 1
            assert (shown[record[-1].id].pinned, shown[record[-1].id].key) == (record[-1].pinned, record[-1].key)
            for version in record:
                self.check_origin(shown[version.id], version)
        self.seen["steps"] += 1

    def check_origin(self, line, version):
        """No line pairs a derivation with another write's quote."""
        lead, place = self.memory.lead(version)
        assert (line.text, line.expires_at, line.assertion_count) == (
            version.text,
            moment(version.until),
            len(version.said),
        )
        assert (line.derivation, line.written_by, line.evidence and line.evidence[:2]) == (
            lead.derivation,
            lead.by,
            place,
        )
        assert sorted(quote[:2] for quote in line.all_evidence) == sorted(version.cites)
        for quote in line.all_evidence:
            claims = {said.derivation for said in version.said if quote[:2] in said.cites}
            turn = self.memory.turns.get(quote[:2])
            assert quote.derivation in claims and quote.quote == (turn and turn.text)
            label = origin_of(line, quote, self.portal).label
            assert (label == "You said") == (quote.derivation == "stated" and bool(turn) and turn.role == "user")
            assert (label == "Inferred") == (quote.derivation == "inferred")

    @invariant()
    def receipts_say_what_is_retained(self):
        memory, newest = self.memory, list(self.receipts)[-3:]
        rows = Receipt.objects.of(self.person).filter(public_id__any=newest).prefetch_related("stages")
        for receipt in show_receipts(self.portal, list(rows)) if newest else []:
            then, held = self.receipts[receipt.receipt_id], {chat for chat, _ in memory.held_turns}
            expected = {
                "operational_history": True,
                "memories": then["kept"] & set(memory.versions),
                "source_conversation": then["cited"] & held or then["cited"] - memory.chats_heard_of,
                "other_conversations": {chat for chat, _ in then["turns"] & memory.held_turns} - then["cited"],
                "relearn_guard": then["guards"] & memory.guards.keys(),
                "same_wording": set(then["twins"]) & set(memory.versions),
                "other_memories": set(then["others"]) & set(memory.versions),
            }
            assert set(receipt.retained) - {"database_files"} == {what for what, stays in expected.items() if stays}
            assert receipt.status != "needs_attention", "something was left in the index"
            self.seen.update(f"retained {what}" for what in receipt.retained)


@pytest.mark.django_db(transaction=True)
def test_the_server_does_as_the_model_does(hers, odile, tmp_path, request):
    app = resolve(hers.secret, BEARER_KINDS)
    portal = resolve(signed_in(odile).cookies[SESSION_COOKIE].value, [Kind.SESSION])
    seen, runs = Counter(), count(request.config.getoption("first_seed"))

    while seen["steps"] < request.config.getoption("steps"):
        machine = seed(next(runs))(lambda: Life(app, portal, tmp_path, seen))
        run_state_machine_as_test(machine, settings=settings(max_examples=12, stateful_step_count=STEPS_A_RUN))

    print(json.dumps(seen, indent=1, sort_keys=True))
    assert {"duplicate", "superseded", "correct", "restore", "import", "write: suppressed", "delete record"} <= set(
        seen
    )
