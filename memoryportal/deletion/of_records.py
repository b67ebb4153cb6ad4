"""Requests to delete records, and what each comes to."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from django.db.models import QuerySet

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.core.assertions import TurnPlace
from memoryportal.core.deletion_options import GUARDS, NAMESPACE_GUARDS
from memoryportal.core.deletion_rules import answer_to_repeat, records_named
from memoryportal.core.errors import Conflict, Forbidden
from memoryportal.core.ids import is_id
from memoryportal.db.calls import call_sql
from memoryportal.deletion.models import DeletedVersion, DeletionKind, Receipt
from memoryportal.deletion.of_conversations import receipts_of_turns, turns_not_yet_deleted
from memoryportal.deletion.on_request import Request
from memoryportal.deletion.plan import Target
from memoryportal.deletion.plan import records_of as records_of
from memoryportal.deletion.receipts import readable_receipts
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.lookup import no_such_record, not_yours, readable_versions
from memoryportal.memories.models import Record, Version


@dataclass(frozen=True)
class OneRecord(Request):
    version_id: str
    guard: bool = GUARDS
    only_this_version: bool = False
    with_cited_turns: bool = False
    turns: Sequence[TurnPlace] = ()  # Other places where its words stand,
    others: Sequence[str] = ()  # and other records.

    def owner(self, principal: Principal) -> Person:
        if principal.can(Ability.DELETE_SHARED):
            for version in self._colleagues(principal).select_related("person__organisation"):
                if self.with_cited_turns or self.turns or self.others:
                    raise Forbidden("evidence: only its author can delete a shared record's turns, so leave it out.")
                return version.person
        return principal.person

    def target(self, principal: Principal, owner: Person) -> Target | Receipt:
        if not is_id(self.version_id):
            raise no_such_record()
        for named in call_sql("deletion_find_named", owner.pk, self.version_id):
            if self.only_this_version and named.is_current:
                detail = (
                    "only_this_version: this version is the current one; name an earlier one, or delete the record."
                )
                raise Conflict(detail, code="already_current")
            return self._with_extras(
                principal, owner, [named.key] if self.only_this_version else [], [named.record_key]
            )
        if self._colleagues(principal).exists():
            raise not_yours()
        deleted = _tombstones(principal, [self.version_id]).first()
        if deleted is None:
            raise no_such_record()
        surviving = records_named([self.version_id], {}, _records_of(owner, [deleted]))
        rest = self._with_extras(principal, owner, [], [] if self.only_this_version else list(surviving))
        earlier = [deleted.receipt, *receipts_of_turns(owner, self.turns)]
        if receipt := answer_to_repeat([rest.records, rest.turns], earlier):
            return receipt
        cited = (deleted.receipt.places or {}).get("cited", ())
        return replace(rest, kind=rest.kind if rest.records else DeletionKind.TURNS, cited_earlier=cited)

    def _with_extras(self, principal: Principal, owner: Person, alone: list[int], whole: list[int]) -> Target:
        others = _records_named(principal, owner, self.others)[0] if self.others else set()
        return Target(
            DeletionKind.VERSION if alone else DeletionKind.RECORD,
            records={*([] if alone else whole), *others},
            versions=alone,
            turns=turns_not_yet_deleted(owner, self.turns),
            with_turns_of=whole if self.with_cited_turns else (),
            guard=self.guard,
        )

    def _colleagues(self, principal: Principal) -> QuerySet[Version]:
        return readable_versions(principal, [self.version_id]).exclude(person=principal.person)


@dataclass(frozen=True)
class Selection(Request):
    ids: Sequence[str]
    guard: bool = GUARDS

    def target(self, principal: Principal, owner: Person) -> Target | Receipt:
        records, deleted = _records_named(principal, owner, self.ids)
        earlier = answer_to_repeat([records], (gone.receipt for gone in deleted))
        return earlier or Target(DeletionKind.SELECTION, records=records, guard=self.guard)


@dataclass(frozen=True)
class Namespace(Request):
    name: str
    guard: bool = NAMESPACE_GUARDS

    def target(self, principal: Principal, owner: Person) -> Target:
        records = records_of(Version.objects.of(owner).filter(namespace=self.name))
        return Target(DeletionKind.NAMESPACE, records=records, guard=self.guard, namespace=self.name)


@dataclass(frozen=True)
class Matching(Request):
    filter: RecordFilter
    guard: bool = GUARDS

    def target(self, principal: Principal, owner: Person) -> Target:
        if self.filter.namespace and self.filter.is_whole_namespace:
            return Namespace(self.filter.namespace, self.guard).target(principal, owner)
        return Target(DeletionKind.MATCHES, records=records_of(self.filter.own(principal)), guard=self.guard)


def _records_named(principal: Principal, owner: Person, ids: Sequence[str]) -> tuple[set[int], list[DeletedVersion]]:
    """The records that are left, and the tombstones of the named versions that are not."""
    wanted = {id_ for id_ in ids if is_id(id_)}
    found = dict(Version.objects.of(owner).filter(public_id__any=wanted).values_list("public_id", "record"))
    deleted = {gone.public_id: gone for gone in _tombstones(principal, wanted).filter(person=owner)}
    return records_named(ids, found, _records_of(owner, deleted.values())), list(deleted.values())


def _tombstones(principal: Principal, ids: Collection[str]) -> QuerySet[DeletedVersion]:
    visible = DeletedVersion.objects.within(principal.organisation).filter(receipt__in=readable_receipts(principal))
    return visible.filter(public_id__any=ids).select_related("receipt")


def _records_of(owner: Person, deleted: Collection[DeletedVersion]) -> dict[str, int | None]:
    """By the version's id, its record if that is still here."""
    records = Record.objects.of(owner).filter(pk__any=[gone.surviving_record for gone in deleted])
    here = set(records.values_list("pk", flat=True))
    return {gone.public_id: gone.surviving_record if gone.surviving_record in here else None for gone in deleted}
