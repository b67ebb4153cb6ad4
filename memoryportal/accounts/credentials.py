"""Makes credentials, and turns a presented secret back into a Principal."""

import hashlib
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import BooleanField, Q, QuerySet
from django.db.models.expressions import RawSQL
from django.utils import timezone

from memoryportal.accounts.models import KEY_KINDS, Credential, Impersonation, Kind, Organisation, Person, Status
from memoryportal.accounts.principal import Principal
from memoryportal.errors import Unauthenticated
from memoryportal.ids import new_id
from memoryportal.ledger.entries import append
from memoryportal.ledger.models import EntryKind
from memoryportal.operations.failures import count_failed_credential

BEARER_KINDS = (*KEY_KINDS, Kind.USER, Kind.PERSONAL, Kind.IMPERSONATION)

_A_MAKER_IS_REVOKED = RawSQL(
    """EXISTS (SELECT FROM accounts_credential maker
               WHERE maker.id = ANY(accounts_credential.makers) AND maker.revoked_at IS NOT NULL)""",
    [],
    output_field=BooleanField(),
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
        Q(expires_at=None) | Q(expires_at__gt=timezone.now()),
        Q(person=None) | Q(person__status=Status.ACTIVE) | Q(kind=Kind.EXPORT),  # An export link is for a leaver.
        revoked_at=None,
    ).exclude(_A_MAKER_IS_REVOKED)


def find_credential(secret: str, kinds: Collection[Kind]) -> Credential | None:
    found = live_credentials().filter(digest=_digest(secret), kind__in=kinds).select_related("organisation", "person")
    for credential in found:
        if credential.person:
            credential.person.organisation = credential.organisation
        return credential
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
