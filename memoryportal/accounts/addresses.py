"""A sign-in address that a person gives counts once they have shown that they read its mail."""

from datetime import timedelta

from django.db import transaction
from django.utils import translation
from django.utils.translation import gettext as _
from procrastinate import RetryStrategy
from procrastinate.contrib.django import app

from memoryportal.accounts.credentials import issue
from memoryportal.accounts.mail import can_send_mail, send
from memoryportal.accounts.models import Credential, Kind, Person, Status
from memoryportal.accounts.people import lock_person, log_person, personal_fields, set_sign_in_address
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.sign_in import inspect_link, spent_link, use_up
from memoryportal.core.errors import Forbidden
from memoryportal.core.limits import Email, checked
from memoryportal.host.home import public_url

LINK_LIFE = timedelta(hours=24)


def give_address(locked: Person, address: str) -> bool:
    """Returns whether it waits for its link. With no mail server it signs in at once, but no mail is sent to it."""
    is_theirs = locked.email_signs_in and locked.email.upper() == address.upper()
    if is_theirs and not (locked.email_unverified and can_send_mail()):
        return False
    if not can_send_mail():
        set_sign_in_address(locked, address, verified=False)
        return False
    Person.objects.filter(pk=locked.pk).update(pending_email=checked(Email, address, name="email"))
    mail_address_link.defer(person_id=locked.public_id, language=str(translation.get_language()))
    return True


@app.task(name="mail_address_link", retry=RetryStrategy(max_attempts=5, wait=30))
def mail_address_link(person_id: str, language: str) -> None:
    for person in Person.objects.filter(public_id=person_id, status=Status.ACTIVE).exclude(pending_email=""):
        organisation, address = person.organisation, person.pending_email
        link = issue(Kind.ADDRESS, organisation=organisation, person=person, name=address, lifetime=LINK_LIFE)
        with translation.override(language):
            body = _(
                "Someone wants to sign in to Memory Portal at %(organisation)s with this address. If it was you, open "
                "this link within a day, in the browser where you are signed in.\n\n%(url)s\n\n"
                "If it was not, ignore this message."
            ) % {"organisation": organisation.name, "url": f"{public_url()}/settings/address/{link.secret}"}
            send(_("Confirm your address for Memory Portal"), body, to=address)


def address_link(principal: Principal, secret: str) -> Credential:
    """Only in the asker's own session: else the address's owner could confirm it for them by one click."""
    link = inspect_link(secret, Kind.ADDRESS)
    if link.person_id != principal.person.pk:
        raise Forbidden("This link belongs to another account.", code="others_link")
    return link


@transaction.atomic
def confirm_address(principal: Principal, secret: str) -> None:
    address, person = address_link(principal, secret).name, lock_person(principal.person)
    if address != person.pending_email:
        raise spent_link()
    use_up(secret, Kind.ADDRESS)
    before = personal_fields(person)
    set_sign_in_address(person, address)
    log_person(principal, person, before)
