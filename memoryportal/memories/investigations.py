"""Use is only counted, except for a record that staff have put under investigation: its retrievals are listed."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from memoryportal.accounts.impersonation import give_reason
from memoryportal.accounts.models import Person, Reason
from memoryportal.accounts.people import lock_person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.core.errors import Conflict
from memoryportal.core.ids import new_id
from memoryportal.memories.lookup import own_version
from memoryportal.memories.models import Investigation, Record, Retrieval

LIFETIME = timedelta(days=30)
RETRIEVALS_SHOWN = 500


@dataclass(frozen=True)
class Timeline:
    opened_at: datetime
    ends_at: datetime
    reason: str
    total: int
    retrievals: list[Retrieval]  # The newest.


@transaction.atomic
def investigate(principal: Principal, version_id: str, *, reason: str) -> Timeline:
    principal.require(Ability.INVESTIGATE)
    person, now = lock_person(principal.person), timezone.now()
    record = own_version(principal, version_id).record
    if record.is_investigated:
        raise Conflict("This record is already under investigation; open it to see the timeline.", code="investigated")
    remove_investigations(person, [record.pk])
    given = give_reason(new_id("inv"), about=person, text=reason)
    Investigation.objects.add(
        person, [Investigation(record=record, reason=given, opened_at=now, ends_at=now + LIFETIME)]
    )
    Record.objects.of(person).filter(pk=record.pk).update(investigated_until=now + LIFETIME)
    log_access(principal, Action.INVESTIGATION, records=1, reason_id=given.pk, record=version_id)
    return Timeline(now, now + LIFETIME, given.text, 0, [])


@transaction.atomic
def end_investigation(principal: Principal, version_id: str) -> None:
    principal.require(Ability.INVESTIGATE)
    person = lock_person(principal.person)
    record = own_version(principal, version_id).record
    reason_id = Investigation.objects.of(person).filter(record=record).values_list("reason", flat=True).first()
    if reason_id is None:
        raise Conflict("This record is not under investigation.", code="not_investigated")
    remove_investigations(person, [record.pk])
    Record.objects.of(person).filter(pk=record.pk).update(investigated_until=None)
    log_access(principal, Action.INVESTIGATION_END, reason_id=reason_id, record=version_id)


def timeline_for(principal: Principal, record: Record) -> Timeline | None:
    if not record.is_investigated:
        return None
    investigation = Investigation.objects.owned_by(principal).select_related("reason").filter(record=record).first()
    if investigation is None:
        return None
    retrievals = Retrieval.objects.owned_by(principal).filter(record=record).order_by("-at")
    reason: Reason = investigation.reason
    shown = list(retrievals[:RETRIEVALS_SHOWN])
    return Timeline(investigation.opened_at, investigation.ends_at, reason.text, retrievals.count(), shown)


def remove_investigations(person: Person, record_keys: list[int]) -> None:
    Retrieval.objects.of(person).filter(record__any=record_keys).delete()
    Investigation.objects.of(person).filter(record__any=record_keys).delete()


def move_investigation(person: Person, merged: Record, survivor: Record) -> None:
    """When two records become one. If both were under investigation, the survivor's goes on."""
    if merged.is_investigated and not survivor.is_investigated:
        remove_investigations(person, [survivor.pk])
        for model in (Retrieval, Investigation):
            model.objects.of(person).filter(record=merged).update(record=survivor)
        Record.objects.of(person).filter(pk=survivor.pk).update(investigated_until=merged.investigated_until)
    remove_investigations(person, [merged.pk])


@transaction.atomic
def drop_ended_investigations(now: datetime) -> None:
    ended = Investigation.objects.for_housekeeping().filter(ends_at__lte=now).select_related("person")
    for investigation in ended.select_for_update(skip_locked=True, of=["self"]):
        remove_investigations(investigation.person, [investigation.record_id])
