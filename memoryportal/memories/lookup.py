"""Finds a record by any of its ids. Fetching and authorising are one step, so no caller can forget the second."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, Q, QuerySet

from memoryportal.accounts.principal import Principal
from memoryportal.core.errors import Forbidden, NotFound
from memoryportal.core.ids import is_id
from memoryportal.memories.models import Evidence, Version, live


def readable_versions(principal: Principal, ids: Collection[str]) -> QuerySet[Version]:
    """The named versions of live records: any of one's own, and only the current one of a colleague's."""
    named = Version.objects.readable_by(principal).filter(public_id__any=[id_ for id_ in ids if is_id(id_)])
    record_is_live = Exists(Version.unscoped.filter(live(), record=OuterRef("record")))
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


def current_of(version: Version) -> Version:
    return version if version.is_current else version.record.versions.get(is_current=True)


def citing(conversation_id: str) -> Q:
    """Versions with any reference to the conversation. Apply it to one person's versions only."""
    more = Evidence.unscoped.filter(version=OuterRef("pk"), cited_conversation=conversation_id)
    return Q(cited_conversation=conversation_id) | Q(Exists(more))


def no_such_record() -> NotFound:
    return NotFound("There is no such record; check the id.")


def not_yours() -> Forbidden:
    return Forbidden("This shared record is a colleague's; only its author can change it.", code="not_author")
