"""Looks up which of a receipt's places are still held. core/retained.py says what that comes to."""

from collections.abc import Sequence

from memoryportal.accounts.models import Person
from memoryportal.core.deletion_rules import ConversationState
from memoryportal.core.retained import Held, Places, StillHeld
from memoryportal.core.retained import in_order as in_order
from memoryportal.db.calls import call_sql


def still_held(person: Person, receipts: Sequence[Places]) -> list[StillHeld]:
    """For several of one person's receipts, in one query."""
    held = _look_up(person, receipts)
    return [held.among(places) for places in receipts]


def _look_up(person: Person, receipts: Sequence[Places]) -> Held:
    names = {name for each in receipts for name in (*each.cited, *each.titles)}
    turns = {place for each in receipts for place in each.turns}
    ids = {id_ for each in receipts for id_ in (*each.versions, *each.twins)}
    if not (names or turns or ids):
        return Held({}, set(), set())
    places = [name for name, _ in turns], [number for _, number in turns]
    (row,) = call_sql("deletion_look_up", person.pk, list(names), *places, list(ids))
    states = {name: ConversationState(**row.conversations.get(name, {})) for name in names}
    return Held(states, set(map(tuple, row.turns)), set(row.versions))
