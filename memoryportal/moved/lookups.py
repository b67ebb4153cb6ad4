"""Look-ups of release 0.1.0 whose successors take other arguments."""

from django.db.models import Exists, OuterRef, Q

from memoryportal.accounts.principal import Principal
from memoryportal.memories.investigations import Timeline, remove_investigations, timeline_for
from memoryportal.memories.models import Evidence, Record, Version
from memoryportal.memories.visibility import OwnRecord, ask_to_show_own


def citing(conversation_id: str) -> Q:
    evidence = Evidence.objects.for_housekeeping()
    return Q(Exists(evidence.filter(version=OuterRef("pk"), cited_conversation=conversation_id)))


def current_of(version: Version) -> Version:
    return version.record.versions.get(is_current=True)


def timeline_of(record: Record) -> Timeline | None:
    return timeline_for(Principal.operator(record.person), record)


def drop_investigations(record_keys: list[int]) -> None:
    for record in Record.objects.for_housekeeping().filter(pk__any=record_keys):
        remove_investigations(record.person, [record.pk])


def show_own(principal: Principal, version: Version) -> OwnRecord:
    return ask_to_show_own(principal, version.pk, None)()
