"""Creates organisations and changes their settings."""

import re
from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from django.db import transaction
from pydantic import AfterValidator, BeforeValidator, Field

from memoryportal.accounts.models import Organisation
from memoryportal.accounts.people import lock_organisation
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import log_settings
from memoryportal.core.errors import Conflict, Invalid, NotFound
from memoryportal.core.hints.flags import Flag
from memoryportal.core.limits import Email, Input, Label, WebAddress, checked, printable_field
from memoryportal.signing.fingerprints import fingerprint

_SLUG = re.compile(r"[a-z0-9][a-z0-9_-]{0,62}")


def _names_a_conversation(value: str) -> str:
    if "{conversation_id}" not in value:
        raise ValueError("must hold {conversation_id}, as in https://chat.example/c/{conversation_id}#{turn}")
    return value


def _day_or_month(value: str) -> date:
    try:
        return date.fromisoformat(value if len(value) > len("2026-03") else f"{value}-01")
    except ValueError:
        raise ValueError("must be a date such as 2026-03-01") from None


def _flags(value: str) -> str:
    named = set(value.lower().replace(",", " ").split())
    if not named <= set(Flag):
        raise ValueError(f"must be flags with commas between them, from {', '.join(Flag)}")
    return ",".join(flag for flag in Flag if flag in named)


class OrganisationSettings(Input):
    """The defaults only make each field optional; what is stored is what was given."""

    name: Label = "-"
    consent_default: Literal["ask", "granted"] = "ask"
    storage: Literal["active", "disabled"] = "active"
    sharing: Literal["on", "off"] = "on"
    provenance_since: Annotated[date, BeforeValidator(_day_or_month)] | None = None
    conversation_days: Annotated[int, Field(ge=1, le=36_500)] | None = None
    unused_days: Annotated[int, Field(ge=1, le=36_500)] | None = None
    conversation_url: Annotated[WebAddress, AfterValidator(_names_a_conversation)] | None = None
    sign_in_url: WebAddress | None = None
    data_request_url: WebAddress | None = None
    evidence_url: WebAddress | None = None
    alert_webhook: WebAddress | None = None
    alert_email: Email | None = None
    oidc_subject_claim: Label = "sub"
    scim_subject_attribute: Literal["userName", "externalId", "email"] = "userName"
    refuse: Annotated[str, AfterValidator(_flags)] | None = None


# The rest decide who someone is, where people type their password, or what the server calls, so are the operator's.
ADMIN_SETTINGS = (
    "name",
    "consent_default",
    "storage",
    "sharing",
    "provenance_since",
    "conversation_days",
    "unused_days",
    "refuse",
    "conversation_url",
    "data_request_url",
)
_CALLED = ("evidence_url", "alert_webhook")


@transaction.atomic
def create_organisation(slug: str, *, name: str | None = None) -> Organisation:
    if not _SLUG.fullmatch(slug):
        raise Invalid("A slug is up to 63 lower-case letters, digits, hyphens and underscores, as in pellam-maps.")
    checked(Label | None, name, name="name")
    organisation, created = Organisation.objects.get_or_create(slug=slug, defaults={"name": name or slug})
    if not created:
        raise Conflict(f"The organisation {slug} exists; choose another slug, or change it with `org set`.")
    log_settings(Principal.operator_of(organisation), {}, {"name": organisation.name})
    return organisation


def find_organisation(slug: str) -> Organisation | None:
    return Organisation.objects.filter(slug=slug).first() if _SLUG.fullmatch(slug) else None


def get_organisation(slug: str) -> Organisation:
    organisation = find_organisation(slug)
    if organisation is None:
        raise NotFound(f"There is no organisation {slug!r}; check its spelling, or make it with `org create`.")
    return organisation


def read_settings(given: Mapping[str, str]) -> dict[str, Any]:
    """An empty value clears a setting."""
    known = OrganisationSettings.model_fields
    if unknown := given.keys() - known.keys():
        raise Invalid(f"{printable_field(min(unknown))} is not a setting; the settings are {', '.join(known)}.")
    settings: OrganisationSettings = checked(OrganisationSettings, {name: given[name] or None for name in given})
    return {name: getattr(settings, name) for name in given}


@transaction.atomic
def change_settings(organisation: Organisation, given: Mapping[str, str], *, by: Principal | None = None) -> None:
    """Nothing changes unless every value is good."""
    new = read_settings(given)
    lock_organisation(organisation)
    organisation.refresh_from_db()
    before = _as_logged({name: getattr(organisation, name) for name in new})
    if new.get("unused_days", organisation.unused_days) != organisation.unused_days:
        organisation.pruned_on = None
    for name, value in new.items():
        setattr(organisation, name, value)
    organisation.save(update_fields=[*new, "pruned_on"])
    log_settings(by or Principal.operator_of(organisation), before, _as_logged(new))


def without_secrets(address: str) -> str:
    """An address that the server calls can hold a token. The code tells two on one host apart."""
    return f"{urlsplit(address).hostname} {secret_code(address)}"


def secret_code(secret: str) -> str | None:
    """Lets the log show that a secret changed."""
    return f"#{fingerprint('logged', secret, size=3).hex()}" if secret else None


def _as_logged(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: without_secrets(value) if value and name in _CALLED else value for name, value in settings.items()}


def organisation_of_visitor(last_slug: str) -> Organisation | None:
    """A signed-out visitor's: the one that they last signed in to, or else the only one there is."""
    if last := find_organisation(last_slug):
        return last
    first_two = list(Organisation.objects.all()[:2])
    return first_two[0] if len(first_two) == 1 else None
