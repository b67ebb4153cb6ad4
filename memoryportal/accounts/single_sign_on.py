"""OpenID Connect. An issuer belongs to one organisation, and says who someone is but never what they may do."""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from django.db import IntegrityError, transaction

from memoryportal.accounts.credentials import Issued
from memoryportal.accounts.identities import bind_sign_in, claimant_of, signing_in_with, unbind_sign_in
from memoryportal.accounts.models import Issuer, Organisation, Person
from memoryportal.accounts.organisations import secret_code
from memoryportal.accounts.people import find_or_create_person, find_person, lock_person, require_active
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.sign_in import open_session
from memoryportal.accounts.trails import log_access, log_settings
from memoryportal.audit.models import Action
from memoryportal.core.errors import Conflict, Forbidden, Invalid, NotFound
from memoryportal.core.limits import Email, Label, WebAddress, checked
from memoryportal.host.home import public_url

GOOGLE = "https://accounts.google.com"
_DOMAIN = re.compile(r"[\w-]+(\.[\w-]+)+")
_CANNOT_BE_CHOSEN = ("sub", "email")  # The second only counts once it is verified.


def set_issuer(
    organisation: Organisation,
    *,
    url: str,
    client_id: str,
    client_secret: str,
    domains: Sequence[str] = (),
    admits_anyone: bool = False,
    trusts_email: bool = False,
) -> Issuer:
    address = urlsplit(checked(WebAddress, url, name="issuer"))
    if address.scheme != "https" and address.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise Invalid("issuer: must be an https address, since its keys decide who may sign in.")
    domains = sorted({domain.lower().removeprefix("@") for domain in domains})
    if not all(map(_DOMAIN.fullmatch, domains)):
        raise Invalid("domain: must be one domain, such as acme.example; repeat --domain for more.")
    if domains and admits_anyone:
        raise Invalid("Give --domain or --anyone, and not both.")
    details = {
        "url": url.rstrip("/"),
        "client_id": checked(Label, client_id, name="client-id"),
        "client_secret": client_secret,
        "domains": domains,
        "admits_anyone": admits_anyone,
        "trusts_email": trusts_email,
    }
    try:
        with transaction.atomic():
            before = Issuer.objects.filter(organisation=organisation).values(*details).first()
            log_settings(Principal.operator_of(organisation), _as_logged(before or {}), _as_logged(details))
            return Issuer.objects.update_or_create(organisation=organisation, defaults=details)[0]
    except IntegrityError:
        raise Conflict("That issuer belongs to another organisation; give each its own.") from None


def _as_logged(details: Mapping[str, Any]) -> dict[str, Any]:
    return {
        f"sso_{name}": secret_code(value) if name == "client_secret" else value or None
        for name, value in details.items()
    }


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
    person = lock_person(signing_in_with(issuer, str(claims["sub"])) or _named_by(issuer, claims))
    require_active(person)
    bind_sign_in(person, issuer, str(claims["sub"]))
    if person.subject:  # It has none if a restore made it from the ledger.
        details = {"name": _usable(Label, claims.get("name")), "email": _usable(Email, claims.get("email"))}
        find_or_create_person(issuer.organisation, person.subject, **details)
    return open_session(person, next_path=next_path)


@transaction.atomic
def unbind(person: Person) -> bool:
    """The next sign-in that the claim matches is bound in its place."""
    if was_bound := unbind_sign_in(lock_person(person)):
        log_access(Principal.operator(person), Action.PERSON, what="changed", fields=["sign_in"])
    return was_bound


def _named_by(issuer: Issuer, claims: Mapping[str, Any]) -> Person:
    """Whose account a first sign-in opens."""
    organisation, claim = issuer.organisation, issuer.organisation.oidc_subject_claim
    subject, address = _usable(Label, claims.get(claim)), _verified_address(issuer, claims)
    if subject is None or (claim == "email" and address is None):
        raise Forbidden("The provider did not vouch for the claim that names the person.", code="sso_unverified")
    # Anyone can open a Google account with a work address, and keep it. Only `hd` says whose account it is.
    domain = claims.get("hd") if issuer.url == GOOGLE else address and address.rpartition("@")[2]
    is_known = find_person(organisation, subject) or claimant_of(organisation, subject)
    is_trusted = is_known and (claim in _CANNOT_BE_CHOSEN or not issuer.domains)
    if not (issuer.admits_anyone or str(domain).lower() in issuer.domains or is_trusted):
        raise Forbidden("This organisation does not admit that account.", code="sso_unknown")
    return find_or_create_person(organisation, subject)


def _verified_address(issuer: Issuer, claims: Mapping[str, Any]) -> str | None:
    is_verified = str(claims.get("email_verified", issuer.trusts_email)).lower() == "true"
    return _usable(Email, claims.get("email")) if is_verified else None


def _usable(shape: Any, value: object) -> str | None:
    try:
        return str(checked(shape, str(value) if type(value) is int else value))
    except Invalid:
        return None
