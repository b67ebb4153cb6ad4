"""An organisation's notes of its own storage. Nothing ever connects to one."""

from django.db import transaction
from django.db.models import QuerySet

from memoryportal.accounts.models import StorageConnection
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_settings
from memoryportal.core.errors import Invalid, NotFound
from memoryportal.core.ids import ids_in, new_id
from memoryportal.core.limits import Label, checked


def connections_of(principal: Principal) -> QuerySet[StorageConnection]:
    principal.require(Ability.ADMINISTER)
    return StorageConnection.objects.filter(organisation=principal.organisation).order_by("pk")


@transaction.atomic
def record_connection(principal: Principal, *, name: str, location: str) -> None:
    connections = connections_of(principal)
    if any(sign in checked(Label, location, name="location") for sign in "@?="):
        raise Invalid("location: must hold no user, password or parameters, since nothing here connects to it.")
    name = checked(Label, name, name="name")
    connections.create(organisation=principal.organisation, public_id=new_id("con"), name=name, location=location)
    log_settings(principal, {}, {"storage_connection": f"{name}: {location}"})


@transaction.atomic
def forget_connection(principal: Principal, connection_id: str) -> None:
    known = connections_of(principal).filter(public_id__any=ids_in(connection_id, "con")).first()
    if known is None:
        raise NotFound("There is no such connection.")
    log_settings(principal, {"storage_connection": f"{known.name}: {known.location}"}, {})
    known.delete()
