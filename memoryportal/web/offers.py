"""What a page offers along with the deletion of a record or a version: the other places where its words stand."""

from dataclasses import dataclass, field, replace

from django.http import QueryDict

from memoryportal.accounts.principal import Principal
from memoryportal.core.assertions import TurnPlace
from memoryportal.core.deletion_options import WITH_CITED_TURNS
from memoryportal.core.errors import Invalid
from memoryportal.core.limits import ConversationId, Count, checked
from memoryportal.deletion.of_records import OneRecord
from memoryportal.deletion.on_request import plan_deletion
from memoryportal.deletion.plan import Plan
from memoryportal.memories.appearances import Excerpt, excerpts_of, records_holding
from memoryportal.memories.models import Version

MOST_QUOTED = 5
MOST_OFFERED = 50


@dataclass(frozen=True)
class Offer:
    plan: Plan  # With the quoted turns, and nothing else that is offered.
    widest: Plan  # With the other records too.
    changed: bool  # The last attempt would have taken more than had been shown.
    quoted: list[Excerpt] = field(default_factory=list)
    turns: list[Excerpt] = field(default_factory=list)
    records: list[Version] = field(default_factory=list)
    not_listed: int = 0
    ticks_quoted: bool = WITH_CITED_TURNS

    @property
    def seal(self) -> str:
        return self.widest.seal

    @property
    def stores_told(self) -> list[str]:
        return self.widest.stores_told

    @property
    def more_quoted(self) -> int:
        """It counts those that the application keeps to itself too."""
        return len(self.plan.turns) - len(self.quoted)


def offer_with(principal: Principal, asked: OneRecord, *, changed: bool = False) -> Offer:
    if asked.owner(principal) != principal.person:  # An admin sees nothing of a shared record's author.
        plan = plan_deletion(principal, asked)
        return Offer(plan, plan, changed)
    plan = plan_deletion(principal, replace(asked, with_cited_turns=True))
    found, going = plan.found, {version.record_key for version in plan.versions}
    places = set(found.turns) - set(plan.turns)
    turns = excerpts_of(principal, places, found.patterns, most=MOST_OFFERED)
    holding = records_holding(principal, [*found.twins, *found.versions])
    others = [version for version in holding if version.record_id not in going]
    records = others[:MOST_OFFERED]
    widest = replace(asked, with_cited_turns=True, others=[version.public_id for version in records])
    return Offer(
        plan,
        plan_deletion(principal, widest) if records else plan,
        changed,
        excerpts_of(
            principal, plan.held_turns, found.patterns, most=MOST_QUOTED, quoted_by=[each.key for each in plan.versions]
        ),
        turns,
        records,
        not_listed=len(places) - len(turns) + len(others) - len(records),
    )


def as_ticked(asked: OneRecord, form: QueryDict) -> OneRecord:
    return replace(
        asked,
        guard="block" in form,
        with_cited_turns="turns" in form,
        turns=[_turn_named(value) for value in form.getlist("turn")],
        others=form.getlist("other"),
    )


def _turn_named(value: str) -> TurnPlace:
    number, _, conversation_id = value.partition("@")
    if not (number.isdecimal() and len(number) <= 10):
        raise Invalid("turn: must be a number, @ and a conversation's id.")
    return checked(ConversationId, conversation_id), checked(Count, int(number))
