"""The tasks of a departure, as an admin works through them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from memoryportal.accounts.holds import require_no_hold
from memoryportal.accounts.impersonation import Purpose, impersonate_in_session, stop_viewing
from memoryportal.accounts.models import Person
from memoryportal.accounts.people import lock_membership, require_active
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.core.deletion_requests import of_live_record
from memoryportal.core.errors import Conflict, NotFound, OnHold
from memoryportal.core.ids import is_id
from memoryportal.core.limits import checked_ticket
from memoryportal.deletion.carrying_out import carry_out, log_deletion
from memoryportal.deletion.models import DeletionKind
from memoryportal.deletion.plan import Plan, make_plan
from memoryportal.deletion.stages import try_caches
from memoryportal.departures.access import begin_departure, open_case_of, restore_access
from memoryportal.departures.erasure import erase, keep_ticket, split_records
from memoryportal.departures.export_links import issue_export_link
from memoryportal.departures.models import Case
from memoryportal.departures.shared_records import Decision, decisions_for, mentions_of, shared_by
from memoryportal.memories.models import Record, Version
from memoryportal.metering.attempts import operation
from memoryportal.operations.models import Operation
from memoryportal.signing.fingerprints import fingerprint
from memoryportal.staff.administration import require_usable_admin
from memoryportal.staff.console import person_with_id


@dataclass(frozen=True)
class Holdings:
    private: int
    shared: int
    conversations: int


@dataclass(frozen=True)
class CaseFile:
    case: Case
    holdings: Holdings
    own: list[Decision]
    mentions: list[Decision]

    @property
    def kept(self) -> list[Decision]:
        """The leaver's own, which stay without their author."""
        return _kept(self.own)

    @cached_property
    def stores_told(self) -> list[str]:
        """As things are decided now."""
        own = make_plan(self.case.person, split_records(self.case.person, _ids_of(self.kept))[0])
        plans = [own, *map(_plan_for_a_mention, _mentions_to_delete(self.case).select_related("person__organisation"))]
        return list(dict.fromkeys(name for plan in plans for name in plan.stores_told))

    @property
    def undecided(self) -> int:
        return _undecided(self.own + self.mentions)

    @property
    def seal(self) -> str:
        return _seal(self.own + self.mentions)


def list_cases(principal: Principal) -> QuerySet[Case]:
    principal.require(Ability.ADMINISTER)
    cases = Case.objects.filter(organisation=principal.organisation).select_related("person", "reason")
    return cases.order_by("-closed_at", "-opened_at")


def holdings_of(principal: Principal, person: Person) -> Holdings:
    """What an erasure would take, if no shared record were kept."""
    principal.require(Ability.ADMINISTER)
    plan = make_plan(person, split_records(person, keep=[])[0])
    return Holdings(len(plan.records) - plan.shared, plan.shared, plan.conversations_held)


@transaction.atomic
def open_case(principal: Principal, person_id: str, *, reason: str, ticket: str | None = None) -> Case:
    principal.require(Ability.ADMINISTER)
    person = lock_membership(person_with_id(principal, person_id))
    if existing := open_case_of(person):
        return existing
    require_active(person)
    require_usable_admin(principal, leaving=person)
    return begin_departure(principal, person, reason=reason, ticket=ticket)


def get_case(principal: Principal, case_id: str) -> CaseFile:
    case = _find(principal, case_id)
    if case.closed_at:
        return CaseFile(case, Holdings(0, 0, 0), [], [])
    own, mentions = decisions_for(case, shared_by(case.person)), decisions_for(case, mentions_of(case.person))
    log_access(principal, Action.LIST, records=len(own), subject=case.person, reason_id=case.pk)
    return CaseFile(case, holdings_of(principal, case.person), own, mentions)


@transaction.atomic
def review(principal: Principal, case_id: str) -> None:
    case = _lock_open(principal, case_id)
    purpose = Purpose(reason=case.reason.text, ticket=case.pk)
    impersonate_in_session(principal, case.person, purpose, way_back=f"/admin/departures/{case.pk}")
    Case.objects.filter(pk=case.pk).update(reviewed_at=timezone.now())


@transaction.atomic
def make_export_link(principal: Principal, case_id: str) -> str:
    return issue_export_link(principal, _lock_open(principal, case_id).reason)


@transaction.atomic
def decide(principal: Principal, case_id: str, choices: Mapping[str, str], *, for_all: str | None = None) -> None:
    """`for_all` settles every record that has no decision yet. Nothing changes until the erasure."""
    case = _lock_open(principal, case_id)
    asked = {*(shared_by(case.person) | mentions_of(case.person)).values_list("public_id", flat=True)}
    given = {**dict.fromkeys(asked, for_all), **case.decisions, **choices}
    case.decisions = {id_: choice for id_, choice in given.items() if id_ in asked and choice in ("keep", "delete")}
    case.save(update_fields=["decisions"])
    counts = {choice: list(case.decisions.values()).count(choice) for choice in ("keep", "delete")}
    log_access(principal, Action.DEPARTURE_DECISIONS, subject=case.person, reason_id=case.pk, **counts)


@transaction.atomic
def cancel(principal: Principal, case_id: str) -> None:
    case = _lock_open(principal, case_id)
    _leave_review(principal, case)
    restore_access(case.person)
    log_access(principal, Action.DEPARTURE_CANCELLED, subject=case.person, reason_id=case.pk)


def erase_case(principal: Principal, case_id: str, *, seal: str | None = None, ticket: str | None = None) -> str:
    """Returns the receipt's id. With the `seal` of the decisions that were shown, no others are carried out."""
    with operation(principal, Operation.DELETE, about=_find(principal, case_id).person):
        case = _lock_open(principal, case_id)
        require_no_hold(
            case.person,
            what=DeletionKind.ERASURE,
            ticket=checked_ticket(ticket) or case.reason.ticket or None,
        )
        doomed = _lock_mentions_to_delete(case)
        own = decisions_for(case, shared_by(case.person))
        decisions = own + decisions_for(case, mentions_of(case.person))
        if _undecided(decisions):
            raise Conflict("Some shared records have no decision yet; decide on each.", code="undecided")
        if seal not in (None, _seal(decisions)):
            raise Conflict("The decisions have changed since they were shown.", code="decisions_changed")
        try:
            for version in doomed:
                require_no_hold(version.person, what=DeletionKind.ERASURE)
        except OnHold as refusal:
            detail = "A colleague's record that is to go is under a legal hold."
            raise OnHold(detail, code="colleague_on_hold", **refusal.attempt) from None
        keep_ticket(case, ticket)
        _leave_review(principal, case)
        receipts = [carry_out(principal, _plan_for_a_mention(version)) for version in doomed]
        for each in receipts:  # Under the leaver's name, so that no author is given away.
            log_deletion(principal, each, subject=case.person, reason_id=case.pk)
        Case.objects.filter(pk=case.pk).update(mention_receipts=[receipt.public_id for receipt in receipts])
        receipt = erase(principal, case.person, case, keep=_ids_of(_kept(own)))
    for each in (receipt, *receipts):
        try_caches(each)
    return receipt.public_id


def _seal(decisions: list[Decision]) -> str:
    return fingerprint("decisions", *sorted(f"{each.record.id} {each.choice}" for each in decisions)).hex()


def _leave_review(principal: Principal, case: Case) -> None:
    if principal.in_portal and (viewing := principal.session.impersonation) and viewing.subject_id == case.person_id:
        stop_viewing(principal)


def _lock_mentions_to_delete(case: Case) -> list[Version]:
    """All authors, then all records, each in id order, before the first is touched: the order that everyone keeps."""
    chosen = _mentions_to_delete(case)
    list(Person.objects.filter(pk__in=chosen.values("person")).order_by("pk").select_for_update(no_key=True))
    doomed = list(chosen.select_related("person__organisation"))
    records = [version.record_id for version in doomed] + list(shared_by(case.person).values_list("record", flat=True))
    list(
        Record.objects.within(case.organisation)
        .filter(pk__any=records)
        .order_by("pk")
        .select_for_update()
        .values_list("pk")
    )
    return doomed


def _find(principal: Principal, case_id: str) -> Case:
    cases = list_cases(principal)
    case = cases.filter(pk=case_id).first() if is_id(case_id) else None
    if case is None:
        raise NotFound("There is no such departure; check the id.")
    return case


def _lock_open(principal: Principal, case_id: str) -> Case:
    lock_membership(_find(principal, case_id).person)
    case = _find(principal, case_id)
    if case.closed_at:
        raise Conflict("This departure is closed.", code="case_closed")
    return case


def _mentions_to_delete(case: Case) -> QuerySet[Version]:
    chosen = [id_ for id_, choice in case.decisions.items() if choice == "delete"]
    return mentions_of(case.person).filter(public_id__any=chosen)


def _plan_for_a_mention(version: Version) -> Plan:
    """One each, since a receipt for several would tell the admin that they had one author."""
    return make_plan(version.person, of_live_record(version.record_id))


def _undecided(decisions: list[Decision]) -> int:
    return sum(each.choice is None for each in decisions)


def _kept(own: list[Decision]) -> list[Decision]:
    return [each for each in own if each.choice == "keep"]


def _ids_of(decisions: list[Decision]) -> list[str]:
    return [each.record.id for each in decisions]
