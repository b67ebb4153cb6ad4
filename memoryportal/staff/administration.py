"""What an admin may change in the browser.

Making a key, changing an address, and naming the claim that identifies people are left to the operator: an admin who
could do any of them could read anyone's memories unlogged.
"""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from memoryportal.accounts.credentials import live_credentials
from memoryportal.accounts.keys import end_key, list_keys
from memoryportal.accounts.models import Credential, Kind, Organisation, Person, Role, Status
from memoryportal.accounts.organisations import ADMIN_SETTINGS, change_settings
from memoryportal.accounts.people import lock_membership, lock_organisation, require_another_admin, set_role
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_for_organisation
from memoryportal.audit.models import Action
from memoryportal.core.errors import Conflict, NotFound
from memoryportal.core.ids import is_id
from memoryportal.deletion.stages import retry_store
from memoryportal.deletion.stores import describe_stores, get_store
from memoryportal.staff.console import person_with_id


@transaction.atomic
def change_role(principal: Principal, person_id: str, role: Role, *, was: str | None = None) -> Person:
    principal.require(Ability.ADMINISTER)
    person = lock_membership(person_with_id(principal, person_id))
    if was and person.role not in (was, role):
        raise Conflict("The role has changed since it was shown.", code="role_changed")
    if role != Role.ADMIN:
        require_usable_admin(principal, leaving=person)
    set_role(person, role, by=principal)
    return person


def can_use_role(person: Person) -> bool:
    """An application's link never carries a role, so they need some other way in."""
    return (
        bool(person.password and person.email_signs_in)
        or hasattr(person.organisation, "issuer")
        or live_credentials().filter(person=person, carries_role=True, kind__in=[Kind.SESSION, Kind.LINK]).exists()
    )


def require_usable_admin(principal: Principal, *, leaving: Person) -> None:
    """An admin who steps down must leave another who can get in. The operator can always make a link."""
    if leaving == principal.actor:
        require_another_admin(leaving)
        others = leaving.organisation.person_set.filter(role=Role.ADMIN, status=Status.ACTIVE).exclude(pk=leaving.pk)
        if not any(map(can_use_role, others)):
            raise Conflict("No other admin has a way to sign in as one.", code="no_usable_admin")


def keys_of(principal: Principal) -> QuerySet[Credential]:
    principal.require(Ability.ADMINISTER)
    return list_keys(principal.organisation)


@transaction.atomic
def revoke_key_with_id(principal: Principal, key_id: str) -> None:
    keys = keys_of(principal)
    key = keys.filter(public_id=key_id).first() if is_id(key_id) else None
    if key is None:
        raise NotFound("There is no such key.")
    end_key(principal, key)


def settings_of(organisation: Organisation) -> dict[str, str]:
    return {name: str(getattr(organisation, name) or "") for name in ADMIN_SETTINGS}


@transaction.atomic
def change_organisation(
    principal: Principal, given: Mapping[str, str], *, was: Mapping[str, str] | None = None
) -> None:
    """`was` is what the form showed, so that an old tab cannot undo a newer change."""
    principal.require(Ability.ADMINISTER)
    organisation = principal.organisation
    lock_organisation(organisation)
    organisation.refresh_from_db()
    if was and any(
        now not in (was[name], given.get(name)) for name, now in settings_of(organisation).items() if name in was
    ):
        raise Conflict("The settings have changed since they were shown.", code="settings_changed")
    change_settings(organisation, {name: given[name] for name in ADMIN_SETTINGS if name in given}, by=principal)


def stores_of(principal: Principal) -> list[dict[str, Any]]:
    principal.require(Ability.ADMINISTER)
    return describe_stores(principal.organisation)


@transaction.atomic
def retry_store_named(principal: Principal, name: str) -> int:
    principal.require(Ability.ADMINISTER)
    retried = retry_store(get_store(principal.organisation, name))
    log_for_organisation(principal, Action.RETRY, store=name, stages=retried)
    return retried
