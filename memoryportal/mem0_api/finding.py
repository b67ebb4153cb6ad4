"""Whom a call is about. Mem0 names a person by `user_id`, and a memory or an event by its id alone."""

import re

from django.db.models import Exists, OuterRef, Q

from memoryportal.accounts.models import Person, Status
from memoryportal.accounts.people import find_or_create_person, find_person, require_active
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.rate_limit import rate_limiter
from memoryportal.conversations.models import Turn, TurnState
from memoryportal.core.errors import NotFound
from memoryportal.core.ids import is_id
from memoryportal.core.limits import Label, checked
from memoryportal.deletion.models import DeletedVersion
from memoryportal.learning.models import Learning
from memoryportal.mem0_api.fields import BadRequest
from memoryportal.memories.lookup import no_such_record
from memoryportal.memories.models import Version, live

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def member(key: Principal, user_id: str) -> Principal | None:
    """None for someone who is not known here, or not any more. Reading creates nobody."""
    person = find_person(key.organisation, checked(Label, user_id, name="user_id"))
    return _acting_as(key, person) if person and person.status != Status.ERASED else None


def new_or_known_member(key: Principal, user_id: str) -> Principal:
    return _acting_as(key, find_or_create_person(key.organisation, user_id))


def members_with_data(key: Principal) -> list[Person]:
    has_records = Exists(Version.objects.within(key.organisation).filter(live(), person=OuterRef("pk")))
    turns = Turn.objects.within(key.organisation).filter(conversation__person=OuterRef("pk"), state=TurnState.AVAILABLE)
    return list(key.organisation.person_set.filter(has_records | Exists(turns), status=Status.ACTIVE).order_by("pk"))


def owner_of_memory(key: Principal, memory_id: str) -> tuple[Principal, str]:
    """With the id of the record's current version."""
    versions = Version.objects.within(key.organisation)
    if is_id(memory_id):
        lost = DeletedVersion.objects.within(key.organisation).filter(pk=memory_id).values_list("surviving_record")
        named = [*versions.filter(public_id=memory_id).values_list("record"), *lost]
    elif _UUID.fullmatch(memory_id):
        among_more = ~Q(more_external_ids=[]) & Q(more_external_ids__contains=[memory_id])
        named = list(versions.filter(Q(external_id=memory_id) | among_more).values_list("record"))
    else:
        raise BadRequest("memory_id: must be an id that this server gave, or one that an imported memory had in Mem0.")
    current = versions.filter(live(), record__any=[record for (record,) in named]).exclude(person__status=Status.ERASED)
    found = list(current.select_related("person").order_by("pk"))
    if len({version.person_id for version in found}) > 1:
        raise BadRequest("memory_id: several people's memories came with this id; use the one that get_all gives.")
    if not found:
        raise no_such_record()
    return _acting_as(key, found[0].person), found[0].public_id


def owner_for_deleting(key: Principal, memory_id: str) -> tuple[Principal, str]:
    """An id of ours is passed on as it came, for the deletion's rules to say what it takes."""
    principal, current_id = owner_of_memory(key, memory_id)
    return principal, memory_id if is_id(memory_id) else current_id


def owner_of_event(key: Principal, event_id: str) -> Principal:
    learnings = Learning.objects.within(key.organisation).select_related("person")
    for learning in learnings.filter(pk=event_id if is_id(event_id) else ""):
        return _acting_as(key, learning.person)
    raise NotFound("There is no such event; check the id.")


def _acting_as(key: Principal, person: Person) -> Principal:
    require_active(person)
    principal = key.as_member(person)
    rate_limiter.count(principal)
    return principal
