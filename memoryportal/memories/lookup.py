"""Finds a record by any of its ids. Fetching and authorising are one step, so no caller can forget the second."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, Q, QuerySet

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.core.errors import Forbidden
from memoryportal.core.errors import no_such_record as no_such_record
from memoryportal.core.ids import is_id
from memoryportal.memories.models import Evidence, Version, live


def readable_versions(principal: Principal, ids: Collection[str]) -> QuerySet[Version]:
    """The named versions of live records: any of one's own, and only the current one of a colleague's."""
    named = Version.objects.readable_by(principal).filter(public_id__any=[id_ for id_ in ids if is_id(id_)])
    record_is_live = Exists(Version.objects.within(principal.organisation).filter(live(), record=OuterRef("record")))
    return named.filter(record_is_live, Q(person=principal.person) | Q(is_current=True))


def readable_version(principal: Principal, version_id: str) -> Version:
    for version in readable_versions(principal, [version_id]).select_related("record"):
        return version
    raise no_such_record()


def own_version(principal: Principal, version_id: str) -> Version:
    version = readable_version(principal, version_id)
    if version.person_id != principal.person.pk:
        raise not_yours()
    return version


def colleagues_version(principal: Principal, version_id: str) -> QuerySet[Version]:
    return readable_versions(principal, [version_id]).exclude(person=principal.person)


def refuse_a_colleagues(principal: Principal, version_id: str) -> None:
    if colleagues_version(principal, version_id).exists():
        raise not_yours()


def versions_citing(person: Person, conversation_id: str) -> Q:
    """The person's versions with any reference to the conversation."""
    return Q(pk__in=sources_of(person).filter(cited_conversation=conversation_id).values("version"))


def sources_of(person: Person) -> QuerySet[Evidence]:
    """One row for each version and each place that it cites."""
    return Evidence.objects.of(person).filter(is_first=True)


def not_yours() -> Forbidden:
    return Forbidden("This shared record is a colleague's; only its author can do that.", code="not_author")
