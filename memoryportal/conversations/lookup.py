from collections.abc import Collection, Iterable
from functools import reduce
from operator import or_

from django.db.models import F, QuerySet, TextField, Value
from django.db.models.functions import Concat

from memoryportal.accounts.models import Person
from memoryportal.conversations.models import Conversation, Turn, TurnState
from memoryportal.core import deletion_rules
from memoryportal.core.assertions import TurnPlace
from memoryportal.core.errors import NotFound
from memoryportal.core.limits import is_conversation_id

TURNS_A_PAGE = 200


def named(conversations: QuerySet[Conversation], conversation_id: str) -> QuerySet[Conversation]:
    return conversations.filter(external_id=possible_id(conversation_id))


def possible_id(conversation_id: str) -> str:
    if not is_conversation_id(conversation_id):
        raise no_such_conversation()
    return conversation_id


def held_turns(person: Person) -> QuerySet[Turn]:
    """Those that still have their text. Turns have no index by person, so they are reached by conversation."""
    return Turn.objects.of(person).filter(conversation__person=person, state=TurnState.AVAILABLE)


def imported_turns(person: Person, import_id: str) -> QuerySet[Turn]:
    """With the gaps that came in its file."""
    return Turn.objects.of(person).filter(conversation__person=person, import_id=import_id)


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
    held = held_turns(person)
    chosen = [at_places(held, places)] if places else []
    chosen += [held.filter(conversation__external_id__any=conversations)] if conversations else []
    chosen += [held & imported_turns(person, import_id)] if import_id else []
    return reduce(or_, chosen, held.none())


def no_such_conversation() -> NotFound:
    return NotFound("There is no such conversation; check the id.")


def not_yet_deleted(person: Person, places: Collection[TurnPlace]) -> list[TurnPlace]:
    if not places:
        return []
    alone = at_places(Turn.objects.of(person), places).exclude(receipt_id=None)
    deleted = set(alone.values_list("conversation__external_id", "number"))
    whole = Conversation.objects.of(person).filter(external_id__any={name for name, _ in places})
    in_whole = set(whole.exclude(receipt_id=None).values_list("external_id", flat=True))
    return deletion_rules.not_yet_deleted(places, deleted_turns=deleted, deleted_conversations=in_whole)
