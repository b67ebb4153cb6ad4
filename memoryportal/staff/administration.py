"""What an admin may change in the browser.

Making a key, changing an address, and naming the claim that identifies people are left to the operator: an admin who
could do any of them could read anyone's memories unlogged.
"""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from memoryportal.accounts.credentials import revoke
from memoryportal.accounts.keys import list_keys
from memoryportal.accounts.models import Credential, Role, StorageConnection
from memoryportal.accounts.organisations import ADMIN_SETTINGS, change_settings
from memoryportal.accounts.people import lock_membership, set_role
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.core.errors import Invalid, NotFound
from memoryportal.core.ids import ids_in, is_id, new_id
from memoryportal.core.limits import Label, checked
from memoryportal.deletion.stages import retry_store
from memoryportal.deletion.stores import describe_stores, get_store
from memoryportal.staff.console import person_with_id


@transaction.atomic
def change_role(principal: Principal, person_id: str, role: Role) -> None:
    principal.require(Ability.ADMINISTER)
    person = lock_membership(person_with_id(principal, person_id))
    if person.role != role:
        set_role(person, role)
        log_access(principal, Action.ROLE, subject=person)


def keys_of(principal: Principal) -> QuerySet[Credential]:
    principal.require(Ability.ADMINISTER)
    return list_keys(principal.organisation)


@transaction.atomic
def revoke_key_with_id(principal: Principal, key_id: str) -> None:
    keys = keys_of(principal)
    key = keys.filter(public_id=key_id).first() if is_id(key_id) else None
    if key is None:
        raise NotFound("There is no such key.")
    revoke(key)
    log_access(principal, Action.CREDENTIAL)


def change_organisation(principal: Principal, given: Mapping[str, str]) -> None:
    principal.require(Ability.ADMINISTER)
    change_settings(principal.organisation, {name: given[name] for name in ADMIN_SETTINGS if name in given})


def stores_of(principal: Principal) -> list[dict[str, Any]]:
    principal.require(Ability.ADMINISTER)
    return describe_stores(principal.organisation)


def retry_store_named(principal: Principal, name: str) -> int:
    principal.require(Ability.ADMINISTER)
    return retry_store(get_store(principal.organisation, name))


def connections_of(principal: Principal) -> QuerySet[StorageConnection]:
    principal.require(Ability.ADMINISTER)
    return StorageConnection.objects.filter(organisation=principal.organisation).order_by("pk")


def record_connection(principal: Principal, *, name: str, location: str) -> None:
    connections = connections_of(principal)
    if any(sign in checked(Label, location, name="location") for sign in "@?="):
        raise Invalid("location: must hold no user, password or parameters, since nothing here connects to it.")
    name = checked(Label, name, name="name")
    connections.create(organisation=principal.organisation, public_id=new_id("con"), name=name, location=location)


def forget_connection(principal: Principal, connection_id: str) -> None:
    if not connections_of(principal).filter(public_id__any=ids_in(connection_id, "con")).delete()[0]:
        raise NotFound("There is no such connection.")
