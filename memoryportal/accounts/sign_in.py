"""One-time links, and the browser sessions that they start."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from memoryportal.accounts.credentials import Issued, find_credential, issue, live_credentials
from memoryportal.accounts.models import SIGN_IN_KINDS, Credential, Kind, Person
from memoryportal.accounts.people import require_active
from memoryportal.accounts.principal import PORTAL, Ability, Principal
from memoryportal.accounts.trails import log_credential
from memoryportal.core.errors import Gone
from memoryportal.host.home import public_url

LINK_LIFE = timedelta(minutes=10)
SESSION_LIFE = timedelta(hours=12)


@dataclass(frozen=True)
class Link:
    url: str
    expires_at: datetime


@transaction.atomic
def create_link(principal: Principal, *, next_path: str = "/", lifetime: timedelta = LINK_LIFE) -> Link:
    person = principal.person
    principal.require(Ability.MINT_LINKS)
    require_active(person)
    link = issue(
        Kind.LINK,
        organisation=principal.organisation,
        person=person,
        name=PORTAL,
        maker=principal.credential,
        lifetime=lifetime,
        next_path=next_path,
    )
    log_credential(principal, link.credential)
    return Link(f"{public_url()}/sign-in/{link.secret}", link.credential.created_at + lifetime)


def inspect_link(secret: str, kind: Kind = Kind.LINK) -> Credential:
    """Looks without using the link up, because mail scanners open every address they see."""
    link = find_credential(secret, [kind])
    if link is None:
        raise spent_link()
    return link


def use_up(secret: str, kind: Kind) -> Credential:
    link = inspect_link(secret, kind)
    # The condition is checked again under the row's lock, so of two simultaneous uses one finds nothing to update.
    unused = Credential.objects.filter(pk=link.pk, expires_at=link.expires_at)
    if not unused.update(expires_at=link.created_at, used_at=timezone.now()):
        raise spent_link()
    return link


@transaction.atomic
def redeem_link(secret: str) -> Issued:
    link = use_up(secret, Kind.LINK)
    return open_session(link.holder, next_path=link.next_path, maker=link)


def open_session(person: Person, *, next_path: str, maker: Credential | None = None) -> Issued:
    return issue(
        Kind.SESSION,
        organisation=person.organisation,
        person=person,
        name=PORTAL,
        maker=maker,
        lifetime=SESSION_LIFE,
        next_path=next_path,
    )


def end_session(session: Credential) -> None:
    """It expires and is not revoked, so the personal tokens made during it live on."""
    live_credentials().filter(pk=session.pk).update(expires_at=timezone.now())


def end_all_sign_ins() -> None:
    """After a restore, a session that was ended or a link that was used would otherwise work again."""
    now = timezone.now()
    Credential.objects.filter(kind__in=SIGN_IN_KINDS, expires_at__gt=now).update(expires_at=now)


def spent_link() -> Gone:
    return Gone("This link has been used or has expired; ask for a new one.", code="link_spent")
