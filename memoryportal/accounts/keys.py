"""An organisation's keys. Only the operator makes them: a key's holder can act as any member."""

from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from memoryportal.accounts.credentials import Issued, issue, revoke
from memoryportal.accounts.models import Credential, Kind, Organisation
from memoryportal.accounts.principal import NOT_KEYS, Principal
from memoryportal.accounts.trails import log_credential
from memoryportal.core.errors import Conflict, Invalid, NotFound
from memoryportal.core.limits import Label, checked


def create_key(organisation: Organisation, *, name: str, kind: Kind = Kind.APP, may_erase: bool = False) -> Issued:
    checked(Label, name, name="name")
    if name in NOT_KEYS:
        raise Invalid(f"In the access log, {name} means something other than a key; choose another name.")
    if may_erase and kind != Kind.APP:
        raise Invalid("Only an application key may erase people; leave out --may-erase.")
    try:
        with transaction.atomic():
            issued = issue(kind, organisation=organisation, name=name, may_erase=may_erase)
            log_credential(Principal.operator_of(organisation), issued.credential)
            return issued
    except IntegrityError:
        raise Conflict("This organisation has a key of that name; revoke it first, or choose another name.") from None


def list_keys(organisation: Organisation) -> QuerySet[Credential]:
    return Credential.objects.filter(organisation=organisation, person=None).order_by("pk")


def revoke_key(organisation: Organisation, *, name: str) -> None:
    key = list_keys(organisation).filter(name=checked(Label, name, name="name")).last()
    if key is None:
        raise NotFound("This organisation has no key of that name; `key list` shows the names.")
    end_key(Principal.operator_of(organisation), key)


@transaction.atomic
def end_key(principal: Principal, key: Credential) -> None:
    if key.revoked_at is None:
        revoke(key)
        log_credential(principal, key, revoked=True)
