"""Signing in with an address and a password, and getting back in by mail."""

from datetime import timedelta

from django.contrib.auth.hashers import check_password, make_password
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from procrastinate import RetryStrategy
from procrastinate.contrib.django import app

from memoryportal.accounts.addresses import give_address
from memoryportal.accounts.credentials import Issued
from memoryportal.accounts.mail import send
from memoryportal.accounts.models import Credential, Kind, Person, SignInAttempt, Status
from memoryportal.accounts.people import lock_person
from memoryportal.accounts.principal import RESET_MAIL, Ability, Principal
from memoryportal.accounts.sign_in import create_link, open_session
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.core.errors import Conflict, Forbidden, RateLimited, Unauthenticated
from memoryportal.operations.failures import count_failed_credential
from memoryportal.signing.fingerprints import fingerprint

WINDOW = timedelta(minutes=15)
TRIES_AN_ADDRESS = 5
TRIES_A_CLIENT = 50
RESET_LINK_LIFE = timedelta(minutes=30)


class WhichOrganisation(Conflict):
    code = "which_organisation"

    def __init__(self, people: list[Person]) -> None:
        super().__init__("That address and password fit an account in several organisations; name one.")
        self.organisations = [person.organisation for person in people]


def sign_in_with_password(
    address: str, password: str, *, client: str, next_path: str, organisation: str = ""
) -> Issued:
    """`organisation` is a slug, and is needed only where the password does not tell."""
    attempts = _count_attempt("password", address, client)
    candidates = list(_signing_in_as(address).exclude(password=""))
    if not candidates:
        make_password(password)  # As slow as a real check, so that the time does not tell who has an account.
    fitting = [person for person in candidates if check_password(password, person.password)]
    if not fitting:
        count_failed_credential(candidates[0].organisation_id if candidates else None)
        raise Unauthenticated("The address or the password is wrong.", code="wrong_password")
    # A right password for one account must not buy more guesses at another's.
    (attempts if fitting == candidates else attempts.filter(pk=attempts.latest("pk").pk)).delete()
    chosen = [person for person in fitting if person.organisation.slug == organisation] or fitting
    if len(chosen) > 1:
        raise WhichOrganisation(chosen)
    return open_session(chosen[0], next_path=next_path)


def needs_current_password(principal: Principal) -> bool:
    """Not straight after a link from the operator or the mail, which is how a forgotten password is replaced."""
    session = principal.session
    return bool(principal.person.password) and not (
        session.makers and session.created_at > timezone.now() - RESET_LINK_LIFE
    )


def set_password(principal: Principal, *, address: str, password: str, current: str) -> bool:
    """Returns whether the address waits to be confirmed by mail."""
    principal.require(Ability.SET_PASSWORD)
    if needs_current_password(principal):
        if principal.session.makers and not current:
            raise Forbidden("The link that began this sign-in is over 30 minutes old.", code="link_too_old")
        attempts = _count_attempt("password", principal.person.email, principal.person.public_id)
        if not check_password(current, principal.person.password):
            raise Forbidden("The current password is wrong.", code="wrong_current_password")
        attempts.delete()
    with transaction.atomic():
        person, now = lock_person(principal.person), timezone.now()
        if person.email_signs_in and not person.email_unverified:  # They have shown who they are, so a lock-out ends.
            SignInAttempt.objects.filter(target=_target("password", person.email)).delete()
        is_pending = give_address(person, address)
        person.password = make_password(password)
        person.save(update_fields=["password"])
        others = Credential.objects.filter(person=person, kind__in=[Kind.SESSION, Kind.LINK], expires_at__gt=now)
        others.exclude(pk=principal.session.pk).update(expires_at=now)
        log_access(principal, Action.PASSWORD)
    return is_pending


def request_reset(address: str, *, client: str) -> None:
    """It answers alike whether or not the address is known; a job sends the mail."""
    _count_attempt("reset", address, client)
    for person in _signing_in_as(address).filter(email_unverified=False):
        mail_reset_link.defer(person_id=person.public_id, language=str(translation.get_language()))


@app.task(name="mail_reset_link", retry=RetryStrategy(max_attempts=5, wait=30))
@transaction.atomic  # So that a mail which was not sent leaves no link.
def mail_reset_link(person_id: str, language: str) -> None:
    person = Person.objects.filter(public_id=person_id, status=Status.ACTIVE, email_signs_in=True).first()
    if person is None:
        return
    link = create_link(Principal.server(person, RESET_MAIL), next_path="/settings#password", lifetime=RESET_LINK_LIFE)
    with translation.override(language):
        body = _(
            "This link signs you in to Memory Portal at %(organisation)s, where you can set a new password. "
            "It works once, within 30 minutes.\n\n%(url)s\n\nIf you did not ask for it, ignore this message."
        ) % {"organisation": person.organisation.name, "url": link.url}
        send(_("Set a new Memory Portal password"), body, to=person.email)


def forget_old_attempts() -> None:
    SignInAttempt.objects.filter(at__lt=timezone.now() - WINDOW).delete()


def _signing_in_as(address: str) -> QuerySet[Person]:
    """One address can have an account in each of several organisations."""
    people = Person.objects.filter(email_signs_in=True, email__iexact=address, status=Status.ACTIVE)
    return people.select_related("organisation").order_by("pk")


def _count_attempt(purpose: str, address: str, client: str) -> QuerySet[SignInAttempt]:
    """Recorded before it is counted, so that simultaneous guesses cannot all slip under the limit."""
    now, recent = timezone.now(), SignInAttempt.objects.filter(at__gt=timezone.now() - WINDOW)
    target, origin = _target(purpose, address), fingerprint("client", client)
    attempt = SignInAttempt.objects.create(target=target, origin=origin, at=now)
    if recent.filter(target=target).count() > TRIES_AN_ADDRESS or recent.filter(origin=origin).count() > TRIES_A_CLIENT:
        attempt.delete()
        raise RateLimited(int(WINDOW.total_seconds()), code="too_many_attempts")
    return recent.filter(target=target)


def _target(purpose: str, address: str) -> bytes:
    return fingerprint(purpose, address.upper())
