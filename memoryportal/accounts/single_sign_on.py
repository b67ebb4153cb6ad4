"""OpenID Connect. An issuer belongs to one organisation, and says who someone is but never what they may do."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from django.db import IntegrityError, transaction

from memoryportal.accounts.credentials import Issued
from memoryportal.accounts.models import Issuer, Organisation
from memoryportal.accounts.people import find_or_create_person, require_active
from memoryportal.accounts.sign_in import open_session
from memoryportal.core.errors import Conflict, Forbidden, Invalid, NotFound
from memoryportal.core.limits import Email, Label, WebAddress, checked
from memoryportal.host.home import public_url


def set_issuer(organisation: Organisation, *, url: str, client_id: str, client_secret: str) -> Issuer:
    address = urlsplit(checked(WebAddress, url, name="issuer"))
    if address.scheme != "https" and address.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise Invalid("issuer: must be an https address, since its keys decide who may sign in.")
    details = {
        "url": url.rstrip("/"),
        "client_id": checked(Label, client_id, name="client-id"),
        "client_secret": client_secret,
    }
    try:
        with transaction.atomic():
            return Issuer.objects.update_or_create(organisation=organisation, defaults=details)[0]
    except IntegrityError:
        raise Conflict("That issuer belongs to another organisation; give each its own.") from None


def get_issuer(organisation: Organisation | None) -> Issuer:
    issuer = Issuer.objects.filter(organisation=organisation).first() if organisation else None
    if issuer is None:
        raise NotFound("No single sign-on is set up under that name.", code="no_issuer")
    return issuer


def any_issuer() -> bool:
    return Issuer.objects.exists()


def redirect_address(organisation: Organisation) -> str:
    return f"{public_url()}/sso/{organisation.slug}/callback"


@transaction.atomic
def sign_in_with_claims(issuer: Issuer, claims: Mapping[str, Any], *, next_path: str) -> Issued:
    """`claims` come from an ID token that has been verified."""
    organisation = issuer.organisation
    subject = _usable(Label, claims.get(organisation.oidc_subject_claim))
    # Some providers let people type any address, and say so in this claim.
    unverified = organisation.oidc_subject_claim == "email" and claims.get("email_verified") in (False, "false")
    if subject is None or unverified:
        raise Forbidden("The provider did not vouch for the claim that names the person.", code="sso_failed")
    details = {"name": _usable(Label, claims.get("name")), "email": _usable(Email, claims.get("email"))}
    person = find_or_create_person(organisation, subject, **details)
    require_active(person)
    return open_session(person, next_path=next_path)


def _usable(shape: Any, value: object) -> str | None:
    try:
        return str(checked(shape, str(value) if type(value) is int else value))
    except Invalid:
        return None
