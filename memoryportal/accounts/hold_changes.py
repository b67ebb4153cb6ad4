"""Puts a legal hold on all of a human's accounts, or takes it off them, with a log row and a ledger entry for each."""

from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils import timezone

from memoryportal.accounts.models import Person, Reason, Status
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import add_to_ledger, log_access
from memoryportal.audit.models import Action
from memoryportal.ledger.models import EntryKind


def change_hold(accounts: QuerySet[Person], hold: Reason, *, is_held: bool, by: Principal | None = None) -> None:
    """It looks again after each account, since the human may have gained another while it waited for a lock."""
    has_it = Q(holds__contains=[hold.pk])
    left = accounts.exclude(status=Status.ERASED).filter(~has_it if is_held else has_it)
    while account := left.select_for_update(no_key=True).first():
        principal = by or Principal.server(account)
        set_hold(account, hold.pk, is_held=is_held, at=timezone.now())
        # The row names the hold in its details and not as its reason, so the person sees the act and not why.
        log_access(principal, Action.HOLD if is_held else Action.HOLD_RELEASED, subject=account, hold=hold.pk)
        facts = {"hold_id": hold.pk, "ticket": hold.ticket, "actor": principal.actor_id, "via": principal.via}
        add_to_ledger(EntryKind.HOLD if is_held else EntryKind.HOLD_RELEASED, account, entry_id=None, **facts)


def share_holds(accounts: QuerySet[Person]) -> None:
    """Gives each of them the holds that any has."""
    for hold in Reason.objects.filter(pk__any=[hold for account in accounts.all() for hold in account.holds]):
        change_hold(accounts, hold, is_held=True)


def set_hold(locked: Person, hold_id: str, *, is_held: bool, at: datetime) -> None:
    holds = [each for each in locked.holds if each != hold_id] + [hold_id] * is_held
    Person.objects.filter(pk=locked.pk).update(holds=holds, held_since=(locked.held_since or at) if holds else None)
