"""The shared records that a departure must decide on: the leaver's own, and colleagues' that name the leaver."""

import re
from dataclasses import dataclass

from django.db.models import QuerySet

from memoryportal.accounts.models import Person
from memoryportal.departures.models import Case
from memoryportal.memories.models import Scope, Version, live
from memoryportal.memories.visibility import SharedRecord, as_colleagues_see

SHORTEST_NAME = 3  # An initial, or a subject such as 7, would match half of all records.


@dataclass(frozen=True)
class Decision:
    record: SharedRecord
    choice: str | None


def shared_by(person: Person) -> QuerySet[Version]:
    return Version.objects.of(person).filter(live(), scope=Scope.ORG)


def mentions_of(person: Person) -> QuerySet[Version]:
    """Whom a record is about is not stored, so this is a search for the name's words, the address and the subject."""
    names = {person.name, *person.name.replace(",", " ").split(), person.email, person.subject or ""}
    patterns = [_as_a_word(name) for name in sorted(names) if len(name) >= SHORTEST_NAME or not name.isascii()]
    others = Version.objects.within(person.organisation).filter(live(), scope=Scope.ORG).exclude(person=person)
    return others.filter(text__iregex="|".join(patterns)) if patterns else others.none()


def decisions_for(case: Case, versions: QuerySet[Version]) -> list[Decision]:
    listed = versions.order_by("-listed_day", "public_id").only("public_id", "text", "written_at")
    return [
        Decision(
            as_colleagues_see(version.public_id, version.text, version.written_at),
            case.decisions.get(version.public_id),
        )
        for version in listed
    ]


def _as_a_word(name: str) -> str:
    if not name.isascii():  # Many scripts do not mark where a word ends.
        return re.escape(name)
    return f"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])"
