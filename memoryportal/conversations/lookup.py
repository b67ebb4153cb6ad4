from collections.abc import Collection, Iterable
from dataclasses import fields
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import F, Q, QuerySet, TextField, Value
from django.db.models.functions import Concat

from memoryportal.accounts.models import Person
from memoryportal.conversations.models import Conversation, Turn, TurnState
from memoryportal.core.assertions import CitedTurn, Place, TurnPlace
from memoryportal.core.deletion_rules import turns_losing_text
from memoryportal.core.errors import no_such_conversation as no_such_conversation
from memoryportal.core.limits import is_conversation_id
from memoryportal.db.calls import call_sql

TURNS_A_PAGE = 200
_OF_A_TURN = [field.name for field in fields(CitedTurn)]


def named(conversations: QuerySet[Conversation], conversation_id: str) -> QuerySet[Conversation]:
    return conversations.filter(external_id=possible_id(conversation_id))


def possible_id(conversation_id: str) -> str:
    if not is_conversation_id(conversation_id):
        raise no_such_conversation()
    return conversation_id


def held_turns(person: Person) -> QuerySet[Turn]:
    """Those that still have their text. Turns have no index by person, so they are reached by conversation."""
    return Turn.objects.of(person).filter(conversation__person=person, state=TurnState.AVAILABLE)


def brought_by(import_id: str) -> tuple[Q, Q]:
    """The turns and the conversations that undoing takes. What was removed here keeps its tombstone."""
    turns = Q(state=TurnState.AVAILABLE) | Q(arrived_removed=True)
    return Q(turns, import_id=import_id), Q(import_id=import_id, deleted_at__isnull=False, receipt_id=None)


def at_places(turns: QuerySet[Turn], places: Iterable[TurnPlace]) -> QuerySet[Turn]:
    """Of one person's turns. It takes one parameter however many places there are."""
    places = list(places)
    names, numbers = {name for name, _ in places}, {number for _, number in places}
    name_and_number = Concat("conversation__external_id", Value("/"), "number", output_field=TextField())
    nearby = turns.filter(conversation__person=F("person"), conversation__external_id__any=names, number__any=numbers)
    return nearby.alias(place=name_and_number).filter(place__any=[f"{name}/{number}" for name, number in places])


def losing_text(
    person: Person,
    *,
    places: Collection[TurnPlace] = (),
    conversations: Collection[str] = (),
    import_id: str | None = None,
) -> QuerySet[Turn]:
    """The turns whose text goes with any of these. A plan lists them, and tombstones.py takes it out."""
    held, keys = held_turns(person), {}
    if touched := {*conversations, *(name for name, _ in places)}:
        rows = held.filter(conversation__external_id__any=touched).values_list(
            "conversation__external_id", "number", "pk"
        )
        keys = {(name, number): key for name, number, key in rows}
    chosen = [Q(pk__any=[keys[place] for place in turns_losing_text(keys, places, conversations)])] if touched else []
    chosen += [brought_by(import_id)[0]] if import_id else []
    return held.filter(reduce(or_, chosen)) if chosen else held.none()


def losing_title(
    person: Person,
    *,
    places: Collection[TurnPlace] = (),
    conversations: Collection[str] = (),
    import_id: str | None = None,
) -> QuerySet[Conversation]:
    """A title is often drawn from the turns, so it goes with any of them, even one that is not held here."""
    chosen = Q(external_id__any={*conversations, *(name for name, _ in places)})
    if import_id:
        chosen |= Q(pk__in=losing_text(person, import_id=import_id).values("conversation"))
    return Conversation.objects.of(person).filter(chosen)


def cited_turns(person: Person, places: Collection[Place]) -> dict[Place, CitedTurn]:
    rows = call_sql("conversations_cited", person.pk, *as_columns(places)) if places else []
    return turns_in(row._asdict() for row in rows)


def as_cited(turn: Turn) -> CitedTurn:
    """The columns that conversations_cited gives, of a row that is in hand. It says nothing of the conversation."""
    columns = {name: getattr(turn, name) for name in ("role", "reported", "said_at", "state", "arrived_removed")}
    return CitedTurn(**columns, is_imported=bool(turn.import_id), turn_has_receipt=bool(turn.receipt_id))


def turns_in(rows: Iterable[dict[str, Any]]) -> dict[Place, CitedTurn]:
    return {(row["conversation"], row["turn"]): CitedTurn(**{name: row[name] for name in _OF_A_TURN}) for row in rows}


def as_columns(places: Collection[Place]) -> tuple[list[str], list[int | None]]:
    return [conversation for conversation, _ in places], [turn for _, turn in places]
