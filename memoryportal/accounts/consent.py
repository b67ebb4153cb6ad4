"""Whether the assistant may remember things about a person, and who decided."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.utils import timezone

from memoryportal.accounts.models import Consent, ConsentDecision, Organisation, Person
from memoryportal.accounts.people import ask_to_lock, lock_person, require_active
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import add_to_ledger, log_access, log_if_staff
from memoryportal.audit.models import Action
from memoryportal.core.consent import Deed, why_memory_is_off, why_storage_is_off
from memoryportal.core.errors import Forbidden
from memoryportal.host.home import public_url
from memoryportal.ledger.models import EntryKind


@dataclass(frozen=True)
class ConsentRecord:
    state: str
    history: list[ConsentDecision]
    processors: list[str] = field(default_factory=list)


def is_memory_on(person: Person) -> bool:
    return _why_memory_is_off(person, Deed.WRITE) is None


def require_storage(organisation: Organisation) -> None:
    if refusal := why_storage_is_off(organisation.storage):
        raise refusal


def require_memory_on(person: Person, deed: Deed = Deed.WRITE) -> None:
    require_active(person)
    if refusal := _why_memory_is_off(person, deed):
        raise refusal


def lock_for_writing(principal: Principal, deed: Deed = Deed.WRITE) -> Person:
    """The first step of any change to a record or a turn, short of deleting it. Call it inside a transaction."""
    return ask_to_lock_for_writing(principal, deed)()


def ask_to_lock_for_writing(principal: Principal, deed: Deed = Deed.WRITE) -> Callable[[], Person]:
    """The result waits for the lock."""
    principal.require(Ability.WRITE)
    locked = ask_to_lock(principal.person)

    def allowed() -> Person:
        require_memory_on(person := locked(), deed)
        return person

    return allowed


def get_consent(principal: Principal) -> ConsentRecord:
    principal.require(Ability.READ)
    log_if_staff(principal)
    return _record_of(principal.person)


def require_processor(person: Person, processor: str | None) -> None:
    """An organisation's default never stands for this consent."""
    if processor and processor not in person.processors:
        detail = (
            f"Learning would send this person's words to {processor}, which their consent does not name; "
            f"name it in POST /v1/consent once they agree, or they can allow it at {public_url()}/settings."
        )
        raise Forbidden(detail, code="processor_consent_required")


@transaction.atomic
def decide_consent(
    principal: Principal, state: Consent | None, *, processors: Collection[str] | None = None
) -> ConsentRecord:
    """What is None stays as it is, except that withdrawing names no processor any more."""
    principal.require(Ability.CONSENT)
    person = lock_person(principal.person)
    before = _as_decided(person)
    if state:
        _set_state(principal, person, state)
    if person.consent != Consent.WITHDRAWN and processors is not None:
        _set_processors(principal, person, set(processors))
    facts = {"actor": principal.actor_id, "via": principal.via}
    if _save(person, before, at=timezone.now(), **facts):
        if person.consent == Consent.WITHDRAWN:
            add_to_ledger(EntryKind.WITHDRAWAL, person, in_portal=person.withdrawn_in_portal, **facts)
        elif taken_off := sorted(set(before["processors"]) - set(person.processors)):
            add_to_ledger(
                EntryKind.PROCESSORS_WITHDRAWN, person, names=taken_off, in_portal=principal.in_portal, **facts
            )
    log_access(principal, Action.CONSENT, what=state or "processors")
    return _record_of(person)


def withdraw_again(person: Person, names: Collection[str] | None, *, in_portal: bool, **made: Any) -> None:
    """From the ledger, after a restore: consent to those processors, or with None, to memory itself."""
    before = _as_decided(person)
    if names is None:
        _withdraw(person, in_portal=in_portal)
    else:
        _take_off(person, set(names), in_portal=in_portal)
    _save(person, before, **made)


def _why_memory_is_off(person: Person, deed: Deed) -> Forbidden | None:
    return why_memory_is_off(deed, person.effective_consent, person.organisation.storage, portal_url=public_url)


def _set_state(principal: Principal, person: Person, state: Consent) -> None:
    if state == Consent.WITHDRAWN:
        return _withdraw(person, in_portal=principal.in_portal)
    if state == Consent.GRANTED and person.withdrawn_in_portal and not principal.in_portal:
        detail = f"This person turned memory off themselves; only they can turn it on, at {public_url()}/settings."
        raise Forbidden(detail, code="withdrawn_by_person")
    person.consent, person.withdrawn_in_portal = state, False


def _withdraw(person: Person, *, in_portal: bool) -> None:
    person.consent, person.processors = Consent.WITHDRAWN, []
    person.withdrawn_in_portal |= in_portal


def _set_processors(principal: Principal, person: Person, names: set[str]) -> None:
    if principal.in_portal:
        person.processors_refused = sorted(set(person.processors_refused) - names)
    elif not names.isdisjoint(person.processors_refused):
        detail = f"processors: this person refused one themselves; only they can allow it, at {public_url()}/settings."
        raise Forbidden(detail, code="withdrawn_by_person")
    _take_off(person, set(person.processors) - names, in_portal=principal.in_portal)
    person.processors = sorted(names)


def _take_off(person: Person, names: set[str], *, in_portal: bool) -> None:
    person.processors = sorted(set(person.processors) - names)
    if in_portal:
        person.processors_refused = sorted({*person.processors_refused, *names})


def _save(person: Person, before: dict[str, Any], **made: Any) -> bool:
    """A change gets a row of the history, which says when it was `made`, by whom and through what."""
    person.save(update_fields=[*before, "processors_refused"])
    if has_changed := _as_decided(person) != before:
        person.consent_decisions.create(state=person.effective_consent, processors=person.processors, **made)
    return has_changed


def _as_decided(person: Person) -> dict[str, Any]:
    return {name: getattr(person, name) for name in ("consent", "withdrawn_in_portal", "processors")}


def _record_of(person: Person) -> ConsentRecord:
    return ConsentRecord(person.effective_consent, list(person.consent_decisions.order_by("-pk")), person.processors)
