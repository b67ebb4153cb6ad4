"""Deletions that nobody asks for one by one: expiry, and pruning. None of them guards anything."""

from collections.abc import Callable
from datetime import UTC, datetime, time, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Case, F, QuerySet, When
from django.db.models.functions import Coalesce, Greatest, Least

from memoryportal.accounts.models import Organisation, Person
from memoryportal.accounts.people import lock_person
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.conversations.models import Turn, TurnState
from memoryportal.deletion.carrying_out import carry_out
from memoryportal.deletion.models import DeletionKind
from memoryportal.deletion.of_records import records_of
from memoryportal.deletion.plan import Target, make_plan
from memoryportal.memories.models import Derivation, Version

TURNS_A_RECEIPT = 50_000


def expire_records(now: datetime) -> None:
    expired = Version.objects.for_housekeeping().filter(is_current=True, expires_at__lte=now)
    _for_each_owner(
        expired, lambda person: Target(DeletionKind.EXPIRY, records=records_of(expired.filter(person=person)))
    )


def expire_turns(now: datetime) -> None:
    """By whole days, so that someone who talks all day gets one receipt and not one for each turn."""
    midnight = datetime.combine(now.astimezone(UTC).date(), time.min, UTC)
    for organisation in Organisation.objects.exclude(conversation_days=None):
        turns = Turn.objects.within(organisation).filter(state=TurnState.AVAILABLE)
        cutoff = midnight - timedelta(days=organisation.conversation_days or 0)
        _expire(turns.alias(said=Least("at", "received_at")).filter(said__lt=cutoff))


def unused_legacy(organisation: Organisation, *, unused_days: int, now: datetime) -> QuerySet[Version]:
    """Unconfirmed records of unrecorded origin that nothing has retrieved for that long.

    Where it is not known when a record was last retrieved, its unused time starts when it came in.
    """
    known_never_used = When(record__use_count=0, record__counted_since=None, then=F("written_at"))
    last_use = Coalesce("record__last_used_at", Case(known_never_used), "record__created_at")
    legacy = Version.objects.within(organisation).filter(
        is_current=True, derivation=Derivation.UNKNOWN, cited_conversation=None, pinned=False
    )
    return legacy.alias(since=Greatest(last_use, "written_at")).filter(since__lte=now - timedelta(days=unused_days))


def prune(legacy: QuerySet[Version]) -> int:
    return _for_each_owner(
        legacy, lambda person: Target(DeletionKind.PRUNING, records=records_of(legacy.filter(person=person)))
    )


def _expire(turns: QuerySet[Turn]) -> None:
    named = turns.values_list("conversation__external_id", "number")
    _for_each_owner(
        turns, lambda person: Target(DeletionKind.EXPIRY, turns=list(named.filter(person=person)[:TURNS_A_RECEIPT]))
    )


def _for_each_owner(rows: QuerySet[Any], decide: Callable[[Person], Target]) -> int:
    """One receipt each. What goes is decided again under the lock, in case it has just been confirmed or replaced."""
    deleted = 0
    for person in Person.objects.filter(pk__in=rows.values("person")).select_related("organisation"):
        with transaction.atomic():
            owner = lock_person(person)
            target, principal = decide(owner), Principal.operator(owner)
            if target.records or target.turns:
                receipt = carry_out(principal, make_plan(owner, target))
                log_access(principal, Action.DELETE, records=receipt.primary_deleted)
                deleted += receipt.primary_deleted
    return deleted
