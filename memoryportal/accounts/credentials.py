"""Makes credentials, and turns a presented secret back into a Principal."""

import hashlib
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from django.db import transaction
from django.db.models import BooleanField, Model, QuerySet
from django.db.models.expressions import RawSQL
from django.utils import timezone

from memoryportal.accounts.models import KEY_KINDS, Credential, Impersonation, Kind, Organisation, Person
from memoryportal.accounts.principal import Principal
from memoryportal.core.errors import Unauthenticated
from memoryportal.core.ids import new_id
from memoryportal.db.calls import read_first
from memoryportal.ledger.entries import append
from memoryportal.ledger.models import EntryKind
from memoryportal.operations.failures import count_failed_credential

BEARER_KINDS = (*KEY_KINDS, Kind.USER, Kind.PERSONAL, Kind.IMPERSONATION)

_FOUND: dict[str, type[Model]] = {"credential": Credential, "organisation": Organisation, "person": Person}
_FIND = "SELECT {} FROM accounts_find_credential($1, $2)".format(
    ", ".join(f'({part})."{field.column}"' for part, model in _FOUND.items() for field in model._meta.concrete_fields)
)


@dataclass(frozen=True)
class Issued:
    """A new credential with its secret, which is shown once."""

    credential: Credential
    secret: str


def issue(
    kind: Kind,
    *,
    organisation: Organisation,
    name: str,
    person: Person | None = None,
    maker: Credential | None = None,
    lifetime: timedelta | None = None,
    **details: Any,
) -> Issued:
    """With a `maker`, the new credential inherits its rights and its revocation; without, it is the operator's."""
    secret = f"mp_{kind}_{secrets.token_hex(24)}"
    credential = Credential.objects.create(
        organisation=organisation,
        person=person,
        public_id=new_id("tok"),
        digest=_digest(secret),
        kind=kind,
        name=name,
        makers=[*maker.makers, maker.pk] if maker else [],
        carries_role=maker.carries_role if maker else person is not None,
        expires_at=timezone.now() + lifetime if lifetime else None,
        **details,
    )
    return Issued(credential, secret)


def live_credentials() -> QuerySet[Credential]:
    return Credential.objects.filter(
        RawSQL("accounts_is_live(accounts_credential, %s)", [timezone.now()], BooleanField())
    )


def find_credential(secret: str, kinds: Collection[Kind], *, live_at: datetime | None = None) -> Credential | None:
    """With its organisation and person. Every request starts here, and the ORM would take five times as long."""
    for row in read_first(_FIND, _digest(secret), live_at or timezone.now()):
        values = iter(row)
        parts: list[Any] = [
            model.from_db("default", (), [*islice(values, len(model._meta.concrete_fields))])
            for model in _FOUND.values()
        ]
        credential, organisation, person = parts
        credential.organisation = organisation
        if person.pk:
            credential.person, person.organisation = person, organisation
        return credential if credential.kind in kinds else None
    return None


def resolve(secret: str, kinds: Collection[Kind], *, as_oneself: bool = False) -> Principal:
    """`as_oneself` is for the staff pages, which a session can reach while it is viewing as someone else."""
    credential = find_credential(secret, kinds)
    if credential is None:
        _count_failure(secret, kinds)
        raise Unauthenticated("Send a key or token that is neither expired nor revoked as `Authorization: Bearer …`.")
    if credential.impersonation_id:  # All that the banner shows, since an error page must need no database.
        viewings = Impersonation.objects.select_related("reason", "subject")
        credential.impersonation = viewings.get(pk=credential.impersonation_id)
    principal = Principal.of(credential)
    if credential.impersonation and not as_oneself:
        return principal.impersonating(credential.impersonation)
    return principal


@transaction.atomic
def revoke(credential: Credential) -> None:
    """Ends this credential and everything made from it."""
    if Credential.objects.filter(pk=credential.pk, revoked_at=None).update(revoked_at=timezone.now()):
        append(EntryKind.REVOCATION, {"credential": credential.public_id})


def _count_failure(secret: str, kinds: Collection[Kind]) -> None:
    """Having no credential is routine, and so is a stale cookie or a token that has run out."""
    if secret and Kind.SESSION not in kinds:
        known = Credential.objects.filter(digest=_digest(secret)).first()
        if not (known and known.expires_at and known.expires_at <= timezone.now()):
            count_failed_credential(known.organisation_id if known else None)


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()
