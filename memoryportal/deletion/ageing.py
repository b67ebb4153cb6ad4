"""Deletions that nobody asks for one by one: expiry, retention and pruning. They guard nothing, and wait for a hold."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, When
from django.db.models.functions import Coalesce, Greatest
from django.db.models.lookups import LessThanOrEqual

from memoryportal.accounts.holds import why_nothing_may_go
from memoryportal.accounts.identities import accounts_of
from memoryportal.accounts.models import Organisation, Person, Personal
from memoryportal.accounts.people import lock_person
from memoryportal.accounts.principal import Principal
from memoryportal.conversations.models import Turn, TurnState
from memoryportal.core.errors import OnHold
from memoryportal.deletion.carrying_out import carry_out, log_deletion
from memoryportal.deletion.models import DeletionKind
from memoryportal.deletion.plan import Target, make_plan, records_of
from memoryportal.memories.models import Assertion, Version, expired, unrecorded

TURNS_A_RECEIPT = 50_000

Row = TypeVar("Row", bound=Personal)


@dataclass(frozen=True)
class Overdue:
    turns: int = 0
    records: int = 0

    def __bool__(self) -> bool:
        return bool(self.turns or self.records)


def overdue_under(organisation: Organisation, new: dict[str, Any], now: datetime) -> Overdue:
    """What these new settings would delete at once. One that stays as it is, or grows, counts for nothing."""

    def shortened(name: str) -> int | None:
        days, before = new.get(name), getattr(organisation, name)
        return days if days and (before is None or days < before) else None

    turn_days, record_days = shortened("conversation_days"), shortened("unused_days")
    return Overdue(
        turns=_deletable(_old_turns(organisation, days=turn_days, now=now)).count() if turn_days else 0,
        records=_deletable(_unused(organisation, days=record_days, now=now)).count() if record_days else 0,
    )


def overdue_but_held(person: Person, now: datetime) -> Overdue:
    """What goes at once when this human's last hold is released."""
    organisation, theirs = person.organisation, Q(person__in=accounts_of(person))
    records = Version.objects.within(organisation).filter(expired(now))
    if days := organisation.unused_days:
        records |= _unused(organisation, days=days, now=now)
    days = organisation.conversation_days
    turns = _old_turns(organisation, days=days, now=now).filter(theirs).count() if days else 0
    return Overdue(turns, records.filter(theirs).count())


def expire_records(now: datetime) -> None:
    _delete_records(Version.objects.for_housekeeping().filter(expired(now)), DeletionKind.EXPIRY, Principal.server)


def expire_turns(now: datetime) -> None:
    for organisation in Organisation.objects.exclude(conversation_days=None):
        _expire(_old_turns(organisation, days=organisation.conversation_days or 0, now=now))


def prune_unused(now: datetime) -> None:
    """Once in each UTC day, so that a server which was off at midnight catches up."""
    today = now.astimezone(UTC).date()
    for organisation in Organisation.objects.exclude(unused_days=None).exclude(pruned_on=today):
        days = organisation.unused_days or 0
        _delete_records(_unused(organisation, days=days, now=now), DeletionKind.UNUSED, Principal.server)
        Organisation.objects.filter(pk=organisation.pk, unused_days=days).update(pruned_on=today)


def _unused(organisation: Organisation, *, days: int, now: datetime) -> QuerySet[Version]:
    """Unconfirmed records that nothing has written or retrieved for that long.

    Where it is not known when a record was last retrieved, its unused time starts when it came in.
    """
    since = now - timedelta(days=days)
    known_never_used = When(record__use_count=0, record__counted_since=None, then=F("written_at"))
    last_use = Coalesce("record__last_used_at", Case(known_never_used), "record__created_at")
    repeats = Assertion.objects.within(organisation).filter(version=OuterRef("pk"), written_at__gt=since)
    current = Version.objects.within(organisation).filter(is_current=True)
    unconfirmed = current.filter(~Exists(repeats), pinned=False)
    return unconfirmed.filter(LessThanOrEqual(Greatest(last_use, "written_at"), since))


def unused_legacy(organisation: Organisation, *, unused_days: int, now: datetime) -> QuerySet[Version]:
    """Those of them whose origin was not recorded."""
    return _deletable(_unused(organisation, days=unused_days, now=now).filter(unrecorded()))


def prune(legacy: QuerySet[Version]) -> int:
    return _delete_records(legacy, DeletionKind.PRUNING, Principal.operator)


def _old_turns(organisation: Organisation, *, days: int, now: datetime) -> QuerySet[Turn]:
    """By whole days, so that someone who talks all day gets one receipt and not one for each turn."""
    cutoff = datetime.combine(now.astimezone(UTC).date(), time.min, UTC) - timedelta(days=days)
    return Turn.objects.within(organisation).filter(state=TurnState.AVAILABLE, said_at__lt=cutoff)


def _deletable_owners(rows: QuerySet[Row]) -> list[Person]:
    owners = Person.objects.filter(pk__in=rows.values("person")).select_related("organisation")
    return [owner for owner in owners if not why_nothing_may_go(owner)]


def _deletable(rows: QuerySet[Row]) -> QuerySet[Row]:
    return rows.filter(person__any=[owner.pk for owner in _deletable_owners(rows)])


def _delete_records(versions: QuerySet[Version], kind: DeletionKind, by: Callable[[Person], Principal]) -> int:
    return _for_each_owner(versions, lambda owner: Target(kind, records=records_of(versions.filter(person=owner))), by)


def _expire(turns: QuerySet[Turn]) -> None:
    named = turns.values_list("conversation__external_id", "number")
    _for_each_owner(
        turns,
        lambda owner: Target(DeletionKind.EXPIRY, turns=list(named.filter(person=owner)[:TURNS_A_RECEIPT])),
        Principal.server,
    )


def _for_each_owner(rows: QuerySet[Any], decide: Callable[[Person], Target], by: Callable[[Person], Principal]) -> int:
    """One receipt each. What goes is decided again under the lock, in case it has just been confirmed or held."""
    deleted = 0
    for person in _deletable_owners(rows):
        with suppress(OnHold), transaction.atomic():
            owner = lock_person(person)
            target, principal = decide(owner), by(owner)
            if target.records or target.turns:
                receipt = carry_out(principal, make_plan(owner, target))
                log_deletion(principal, receipt, turns=receipt.turns_deleted or None)
                deleted += receipt.primary_deleted
    return deleted
