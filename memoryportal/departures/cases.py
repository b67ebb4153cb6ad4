"""The tasks of a departure, as an admin works through them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from memoryportal.accounts.credentials import find_credential, issue
from memoryportal.accounts.impersonation import Purpose, impersonate_in_session, stop_viewing
from memoryportal.accounts.models import Credential, Kind, Person
from memoryportal.accounts.people import lock_membership, require_active
from memoryportal.accounts.principal import EXPORT_LINK, Ability, Principal
from memoryportal.accounts.sign_in import spent_link, use_up
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.conversations.models import Conversation
from memoryportal.core.errors import Conflict, Forbidden, NotFound
from memoryportal.core.ids import is_id
from memoryportal.core.records import UNDATED
from memoryportal.deletion.carrying_out import carry_out
from memoryportal.deletion.models import DeletionKind
from memoryportal.deletion.plan import Target, make_plan
from memoryportal.deletion.stages import try_caches
from memoryportal.departures.access import end_access, open_case_of, restore_access
from memoryportal.departures.erasure import erase
from memoryportal.departures.models import Case
from memoryportal.departures.shared_records import Decision, decisions_for, mentions_of, shared_by
from memoryportal.host.home import public_url
from memoryportal.memories.models import Record, Scope, Version, live
from memoryportal.metering.attempts import operation
from memoryportal.operations.models import Operation
from memoryportal.staff.console import person_with_id

EXPORT_LINK_LIFE = timedelta(days=7)
EXPORT_RESUMABLE_FOR = timedelta(minutes=10)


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
    def undecided(self) -> int:
        return sum(decision.choice is None for decision in self.own + self.mentions)


def list_cases(principal: Principal) -> QuerySet[Case]:
    principal.require(Ability.ADMINISTER)
    cases = Case.objects.filter(organisation=principal.organisation).select_related("person", "reason")
    return cases.order_by("-closed_at", "-opened_at")


def holdings_of(principal: Principal, person: Person) -> Holdings:
    principal.require(Ability.ADMINISTER)
    counts = dict(Version.objects.of(person).filter(live()).values_list("scope").annotate(Count("pk")).order_by())
    conversations = Conversation.objects.of(person).filter(deleted_at=None).count()
    return Holdings(counts.get(Scope.USER, 0), counts.get(Scope.ORG, 0), conversations)


@transaction.atomic
def open_case(principal: Principal, person_id: str, *, reason: str) -> Case:
    principal.require(Ability.ADMINISTER)
    person = lock_membership(person_with_id(principal, person_id))
    if existing := open_case_of(person):
        return existing
    require_active(person)
    case = end_access(person, reason=reason, opened_by=principal.actor_id)
    log_access(principal, Action.DEPARTURE, subject=person, reason_id=case.pk)
    return case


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
    """It replaces any earlier link. The log shows who made it and when it was used."""
    case, now = _lock_open(principal, case_id), timezone.now()
    Credential.objects.filter(person=case.person, kind=Kind.EXPORT, expires_at__gt=now).update(expires_at=now)
    link = issue(
        Kind.EXPORT,
        organisation=principal.organisation,
        person=case.person,
        maker=principal.credential,
        name=EXPORT_LINK,
        lifetime=EXPORT_LINK_LIFE,
        granted_by=principal.actor,
    )
    log_access(principal, Action.CREDENTIAL, subject=case.person, reason_id=case.pk)
    return f"{public_url()}/export/{link.secret}"


@transaction.atomic
def redeem_export_link(secret: str, *, visitor: Person | None) -> Principal:
    """`visitor` is whoever is signed in where the link is opened. Anyone else is unknown, so no actor is logged."""
    link = use_up(secret, Kind.EXPORT)
    case = open_case_of(link.holder)
    if visitor and visitor.organisation_id == link.organisation_id:
        raise Forbidden("This link is for the leaver; view as them to take a copy of your own.", code="leavers_link")
    Case.objects.filter(person=link.holder, closed_at=None).update(exported_at=timezone.now())
    return replace(Principal.of(link), actor=None, case_id=case.pk if case else None)


def resume_export(secret: str) -> Principal:
    """For the browser that has just used the link, and whose second click broke off the first download."""
    link = find_credential(secret, [Kind.EXPORT], live_at=UNDATED)
    case = open_case_of(link.holder) if link else None
    if not (link and case and case.exported_at and timezone.now() - case.exported_at < EXPORT_RESUMABLE_FOR):
        raise spent_link()
    return replace(Principal.of(link), actor=None, case_id=case.pk)


@transaction.atomic
def decide(principal: Principal, case_id: str, choices: Mapping[str, str], *, for_all: str | None = None) -> None:
    """`for_all` settles every record that has no decision yet. Nothing changes until the erasure."""
    case = _lock_open(principal, case_id)
    asked = {*(shared_by(case.person) | mentions_of(case.person)).values_list("public_id", flat=True)}
    given = {**dict.fromkeys(asked, for_all), **case.decisions, **choices}
    case.decisions = {id_: choice for id_, choice in given.items() if id_ in asked and choice in ("keep", "delete")}
    case.save(update_fields=["decisions"])


@transaction.atomic
def cancel(principal: Principal, case_id: str) -> None:
    case = _lock_open(principal, case_id)
    _leave_review(principal, case)
    restore_access(case.person)
    log_access(principal, Action.DEPARTURE_CANCELLED, subject=case.person, reason_id=case.pk)


def erase_case(principal: Principal, case_id: str) -> str:
    """Returns the receipt's id."""
    with operation(principal, Operation.DELETE, about=_find(principal, case_id).person):
        case = _lock_open(principal, case_id)
        doomed = _lock_mentions_to_delete(case)
        own = decisions_for(case, shared_by(case.person))
        if any(decision.choice is None for decision in own + decisions_for(case, mentions_of(case.person))):
            raise Conflict("Some shared records have no decision yet; decide on each.", code="undecided")
        _leave_review(principal, case)
        # One receipt for each, since a receipt for several would tell the admin that they had one author.
        targets = [(each.person, Target(DeletionKind.RECORD, records=[each.record_id], guard=True)) for each in doomed]
        receipts = [carry_out(principal, make_plan(author, target)) for author, target in targets]
        Case.objects.filter(pk=case.pk).update(mention_receipts=[receipt.public_id for receipt in receipts])
        receipt = erase(principal, case.person, case, keep=[each.record.id for each in own if each.choice == "keep"])
    for each in (receipt, *receipts):
        try_caches(each)
    return receipt.public_id


def _leave_review(principal: Principal, case: Case) -> None:
    if principal.in_portal and (viewing := principal.session.impersonation) and viewing.subject_id == case.person_id:
        stop_viewing(principal)


def _lock_mentions_to_delete(case: Case) -> list[Version]:
    """All authors, then all records, each in id order, before the first is touched: the order that everyone keeps."""
    chosen = mentions_of(case.person).filter(
        public_id__any=[id_ for id_, choice in case.decisions.items() if choice == "delete"]
    )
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
