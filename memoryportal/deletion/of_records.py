"""Requests to delete records. core/deletion_requests.py says what each comes to."""

from collections.abc import Sequence
from dataclasses import dataclass

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.core.deletion_requests import RecordRequest, of_matches, of_namespace, of_record, of_selection
from memoryportal.core.errors import Forbidden, NotFound
from memoryportal.deletion.facts import StoredFacts
from memoryportal.deletion.models import Receipt
from memoryportal.deletion.on_request import Request
from memoryportal.deletion.plan import Target
from memoryportal.deletion.plan import records_of as records_of
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.lookup import colleagues_version, refuse_a_colleagues


@dataclass(frozen=True)
class OneRecord(RecordRequest, Request):
    def owner(self, principal: Principal) -> Person:
        if principal.can(Ability.DELETE_SHARED):
            for version in colleagues_version(principal, self.version_id).select_related("person__organisation"):
                if self.with_cited_turns or self.turns or self.others:
                    raise Forbidden("evidence: only its author can delete a shared record's turns, so leave it out.")
                return version.person
        return principal.person

    def target(self, principal: Principal, owner: Person) -> Target | Receipt:
        try:
            return of_record(StoredFacts(principal, owner), self)
        except NotFound:
            if owner == principal.person:
                refuse_a_colleagues(principal, self.version_id)
            raise


@dataclass(frozen=True)
class Selection(Request):
    ids: Sequence[str]
    guard: bool | None = None

    def target(self, principal: Principal, owner: Person) -> Target | Receipt:
        return of_selection(StoredFacts(principal, owner), self.ids, guard=self.guard)


@dataclass(frozen=True)
class Namespace(Request):
    name: str
    guard: bool | None = None

    def target(self, principal: Principal, owner: Person) -> Target:
        return of_namespace(StoredFacts(principal, owner), self.name, guard=self.guard)


@dataclass(frozen=True)
class Matching(Request):
    filter: RecordFilter
    guard: bool | None = None

    def target(self, principal: Principal, owner: Person) -> Target:
        if self.filter.namespace and self.filter.is_whole_namespace:
            return Namespace(self.filter.namespace, self.guard).target(principal, owner)
        return of_matches(records_of(self.filter.own(principal)), guard=self.guard)
