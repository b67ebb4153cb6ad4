"""The shared records that a departure must decide on: the leaver's own, and colleagues' that name the leaver."""

from dataclasses import dataclass

from django.db.models import QuerySet

from memoryportal.accounts.models import Person
from memoryportal.departures.mentions import mention_finder
from memoryportal.departures.models import Case
from memoryportal.memories.models import Scope, Version, live
from memoryportal.memories.visibility import SharedRecord, as_colleagues_see


@dataclass(frozen=True)
class Decision:
    record: SharedRecord
    choice: str | None


def may_be_kept(person: Person) -> QuerySet[Version]:
    return Version.objects.of(person).filter(is_current=True, scope=Scope.ORG)


def shared_by(person: Person) -> QuerySet[Version]:
    """Those of them that are offered for a decision."""
    return may_be_kept(person).filter(live())


def mentions_of(person: Person) -> QuerySet[Version]:
    """Whom a record is about is not stored, so this is a search for their name, address and subject."""
    others = Version.objects.within(person.organisation).filter(live(), scope=Scope.ORG).exclude(person=person)
    names_them = mention_finder(person.name, also=[person.email, person.subject or ""])
    return others.filter(pk__any=[key for key, text in others.values_list("pk", "text") if names_them(text)])


def decisions_for(case: Case, versions: QuerySet[Version]) -> list[Decision]:
    listed = versions.order_by("-listed_day", "public_id").only("public_id", "text", "written_at")
    return [
        Decision(
            as_colleagues_see(version.public_id, version.text, version.written_at),
            case.decisions.get(version.public_id),
        )
        for version in listed
    ]
