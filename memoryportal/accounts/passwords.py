"""Signing in with an address and a password, and getting back in by mail."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth.hashers import check_password, make_password
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from procrastinate import RetryStrategy
from procrastinate.contrib.django import app

from memoryportal.accounts.credentials import Issued
from memoryportal.accounts.models import Credential, Kind, Person, SignInAttempt, Status
from memoryportal.accounts.people import lock_person, set_sign_in_address
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.sign_in import create_link, open_session
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.core.errors import Forbidden, RateLimited, Unauthenticated
from memoryportal.operations.failures import count_failed_credential
from memoryportal.signing.fingerprints import fingerprint

WINDOW = timedelta(minutes=15)
TRIES_AN_ADDRESS = 5
TRIES_A_CLIENT = 50
RESET_LINK_LIFE = timedelta(minutes=30)


def sign_in_with_password(address: str, password: str, *, client: str, next_path: str) -> Issued:
    attempts = _count_attempt("password", address, client)
    candidates = list(_signing_in_as(address).exclude(password=""))
    if not candidates:
        make_password(password)  # As slow as a real check, so that the time does not tell who has an account.
    for person in candidates:
        if check_password(password, person.password):
            attempts.delete()
            return open_session(person, next_path=next_path)
    count_failed_credential(candidates[0].organisation_id if candidates else None)
    raise Unauthenticated("The address or the password is wrong.", code="wrong_password")


def needs_current_password(principal: Principal) -> bool:
    """Not straight after a link from the operator or the mail, which is how a forgotten password is replaced."""
    session = principal.session
    return bool(principal.person.password) and not (
        session.makers and session.created_at > timezone.now() - RESET_LINK_LIFE
    )


def set_password(principal: Principal, *, address: str, password: str, current: str) -> None:
    principal.require(Ability.SET_PASSWORD)
    if needs_current_password(principal):
        attempts = _count_attempt("password", principal.person.email, principal.person.public_id)
        if not check_password(current, principal.person.password):
            raise Forbidden("The current password is wrong.", code="wrong_current_password")
        attempts.delete()
    with transaction.atomic():
        person, now = lock_person(principal.person), timezone.now()
        set_sign_in_address(person, address)
        person.password = make_password(password)
        person.save(update_fields=["password"])
        others = Credential.objects.filter(person=person, kind__in=[Kind.SESSION, Kind.LINK], expires_at__gt=now)
        others.exclude(pk=principal.session.pk).update(expires_at=now)
        log_access(principal, Action.CREDENTIAL)


def request_reset(address: str, *, client: str) -> None:
    """It answers alike whether or not the address is known; a job sends the mail."""
    _count_attempt("reset", address, client)
    for person in _signing_in_as(address):
        mail_reset_link.defer(person_id=person.public_id, language=str(translation.get_language()))


@app.task(name="mail_reset_link", retry=RetryStrategy(max_attempts=5, wait=30))
def mail_reset_link(person_id: str, language: str) -> None:
    person = Person.objects.filter(public_id=person_id, status=Status.ACTIVE, email_signs_in=True).first()
    if person is None:
        return
    link = create_link(Principal.operator(person), next_path="/settings#password", lifetime=RESET_LINK_LIFE)
    with translation.override(language):
        body = _(
            "This link signs you in to Memory Portal at %(organisation)s, where you can set a new password. "
            "It works once, within 30 minutes.\n\n%(url)s\n\nIf you did not ask for it, ignore this message."
        ) % {"organisation": person.organisation.name, "url": link.url}
        send_mail(_("Set a new Memory Portal password"), body, settings.DEFAULT_FROM_EMAIL, [person.email])


def forget_old_attempts() -> None:
    SignInAttempt.objects.filter(at__lt=timezone.now() - WINDOW).delete()


def _signing_in_as(address: str) -> QuerySet[Person]:
    """One address can have an account in each of several organisations."""
    people = Person.objects.filter(email_signs_in=True, email__iexact=address, status=Status.ACTIVE)
    return people.select_related("organisation").order_by("pk")


def _count_attempt(purpose: str, address: str, client: str) -> QuerySet[SignInAttempt]:
    """Recorded before it is counted, so that simultaneous guesses cannot all slip under the limit."""
    now, recent = timezone.now(), SignInAttempt.objects.filter(at__gt=timezone.now() - WINDOW)
    target, origin = fingerprint(purpose, address.upper()), fingerprint("client", client)
    attempt = SignInAttempt.objects.create(target=target, origin=origin, at=now)
    if recent.filter(target=target).count() > TRIES_AN_ADDRESS or recent.filter(origin=origin).count() > TRIES_A_CLIENT:
        attempt.delete()
        raise RateLimited(int(WINDOW.total_seconds()), code="too_many_attempts")
    return recent.filter(target=target)
