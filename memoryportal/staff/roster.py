"""An organisation's people, with how much is held of each. It shows no memory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, OuterRef, Subquery
from django.db.models.functions import Greatest

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import PORTAL, Ability, Principal
from memoryportal.accounts.trails import log_for_organisation
from memoryportal.audit.models import AccessEntry, Action
from memoryportal.conversations.models import Conversation
from memoryportal.memories.models import Version, live
from memoryportal.operations.models import Event, Operation


@dataclass(frozen=True)
class Listed:
    person: Person
    records: int
    conversations: int
    last_active_at: datetime | None  # Their last visit, or a write or recall for them in the 90 days that events last.


def roster(principal: Principal, people: Sequence[Person]) -> list[Listed]:
    principal.require(Ability.ADMINISTER)
    log_for_organisation(principal, Action.PEOPLE, found=len(people))
    return describe(principal, people)


def describe(principal: Principal, people: Sequence[Person]) -> list[Listed]:
    organisation, keys, their = principal.organisation, [person.pk for person in people], OuterRef("public_id")
    records, conversations = (
        Counter(dict(rows.filter(person__any=keys).values_list("person").annotate(Count("pk")).order_by()))
        for rows in (
            Version.objects.within(organisation).filter(live()),
            Conversation.objects.within(organisation).filter(deleted_at=None),
        )
    )
    requests = Event.objects.filter(person=their, operation__in=[Operation.WRITE, Operation.RECALL])
    visits = AccessEntry.objects.filter(subject=their, actor=their, via=PORTAL)
    latest = Greatest(*(Subquery(rows.order_by("-at").values("at")[:1]) for rows in (requests, visits)))
    active = dict(Person.objects.filter(pk__any=keys).values_list("pk", latest))
    return [Listed(each, records[each.pk], conversations[each.pk], active[each.pk]) for each in people]
