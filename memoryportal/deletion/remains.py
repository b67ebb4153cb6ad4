"""Looks up which of a receipt's places and guards are still held. core/retained.py says what that comes to."""

from collections.abc import Collection, Sequence

from memoryportal.accounts.models import Person
from memoryportal.core.deletion_rules import ConversationState
from memoryportal.core.retained import Held, Places, StillHeld
from memoryportal.core.retained import in_order as in_order
from memoryportal.db.calls import call_sql
from memoryportal.ledger.models import Entry
from memoryportal.memories.models import Guard


def still_held(person: Person, receipts: Sequence[Places]) -> list[StillHeld]:
    """For several of one person's receipts, in one query."""
    held = _look_up(person, receipts)
    return [held.among(places) for places in receipts]


def guards_of(person: Person, receipt_ids: Collection[str]) -> tuple[dict[str, list[bytes]], set[bytes]]:
    """Those that each deletion raised, which only the ledger lists, and those of them that are held now."""
    entries = Entry.objects.filter(public_id__any=receipt_ids).values_list("public_id", "facts__deletion__guards")
    raised = {id_: list(map(bytes.fromhex, marks or ())) for id_, marks in entries}
    held = Guard.objects.of(person).filter(fingerprint__any={mark for marks in raised.values() for mark in marks})
    return raised, set(map(bytes, held.values_list("fingerprint", flat=True)))


def _look_up(person: Person, receipts: Sequence[Places]) -> Held:
    names = {name for each in receipts for name in (*each.cited, *each.titles)}
    turns = {place for each in receipts for place in each.turns}
    ids = {id_ for each in receipts for id_ in (*each.versions, *each.twins, *each.kept)}
    if not (names or turns or ids):
        return Held({}, set(), set())
    places = [name for name, _ in turns], [number for _, number in turns]
    (row,) = call_sql("deletion_look_up", person.pk, list(names), *places, list(ids))
    states = {name: ConversationState(**row.conversations.get(name, {})) for name in names}
    return Held(states, set(map(tuple, row.turns)), set(row.versions))
