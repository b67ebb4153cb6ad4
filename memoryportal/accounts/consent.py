"""Whether the assistant may remember things about a person, and who decided."""

from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from memoryportal.accounts.models import Consent, ConsentDecision, Organisation, Person
from memoryportal.accounts.people import lock_person, require_active
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import add_to_ledger, log_access, log_if_staff
from memoryportal.audit.models import Action
from memoryportal.core.errors import Forbidden
from memoryportal.host.home import public_url
from memoryportal.ledger.models import EntryKind


@dataclass(frozen=True)
class ConsentRecord:
    state: str
    history: list[ConsentDecision]


def is_memory_on(person: Person) -> bool:
    return person.effective_consent == Consent.GRANTED and person.organisation.storage == "active"


def require_storage(organisation: Organisation) -> None:
    if organisation.storage != "active":
        detail = "This organisation has switched memory storage off; its operator can switch it on."
        raise Forbidden(detail, code="storage_inactive")


def require_memory_on(person: Person) -> None:
    require_active(person)
    if person.effective_consent != Consent.GRANTED:
        detail = f"Memory is off for this person; they can turn it on at {public_url()}/settings."
        raise Forbidden(detail, code="consent_required")
    require_storage(person.organisation)


def lock_for_writing(principal: Principal) -> Person:
    """The first step of anything that stores text. Call it inside a transaction."""
    principal.require(Ability.WRITE)
    person = lock_person(principal.person)
    require_memory_on(person)
    return person


def get_consent(principal: Principal) -> ConsentRecord:
    principal.require(Ability.READ)
    log_if_staff(principal)
    return _record_of(principal.person)


@transaction.atomic
def decide_consent(principal: Principal, state: Consent) -> ConsentRecord:
    principal.require(Ability.CONSENT)
    person = lock_person(principal.person)
    if state == Consent.GRANTED and person.withdrawn_in_portal and not principal.in_portal:
        detail = f"This person turned memory off themselves; only they can turn it on, at {public_url()}/settings."
        raise Forbidden(detail, code="withdrawn_by_person")
    by_person = state == Consent.WITHDRAWN and (principal.in_portal or person.withdrawn_in_portal)
    if (state, by_person) != (person.consent, person.withdrawn_in_portal):
        person.consent, person.withdrawn_in_portal = state, by_person
        person.save(update_fields=["consent", "withdrawn_in_portal"])
        person.consent_decisions.create(state=state, at=timezone.now(), actor=principal.actor_id, via=principal.via)
        if state == Consent.WITHDRAWN:
            add_to_ledger(
                EntryKind.WITHDRAWAL, person, in_portal=by_person, actor=principal.actor_id, via=principal.via
            )
    log_access(principal, Action.CONSENT)
    return _record_of(person)


def _record_of(person: Person) -> ConsentRecord:
    return ConsentRecord(person.effective_consent, list(person.consent_decisions.order_by("-pk")))
