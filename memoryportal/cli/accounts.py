"""Organisations and keys."""

import sys
from getpass import getpass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from memoryportal.cli.database import ready
from memoryportal.cli.output import Json, Org, Ticket, answer, ask_before_deleting, group
from memoryportal.core.errors import Invalid

if TYPE_CHECKING:
    from memoryportal.accounts.models import Organisation

org = group("Organisations and their settings.")
key = group("Keys for applications.")

KeyName = Annotated[str, typer.Option("--name", help="Shown in the access log, and as the default writer.")]


@org.command("create")
def create_org(
    slug: str, name: Annotated[str | None, typer.Option(help="As pages show it.")] = None, as_json: Json = False
) -> None:
    """Create an organisation."""
    with ready():
        from memoryportal.accounts.organisations import create_organisation

        answer(as_json, _settings_of(create_organisation(slug, name=name)), f"Created {slug}.")


@org.command("set")
def set_org(
    slug: str,
    pairs: Annotated[list[str] | None, typer.Argument(metavar="NAME=VALUE...")] = None,
    as_json: Json = False,
    yes: Annotated[bool, typer.Option("--yes", help="At a terminal, do not ask before deleting.")] = False,
    ticket: Ticket = None,
) -> None:
    """Change settings, and show them all. An empty value clears one that is optional."""
    if not all("=" in pair for pair in pairs or []):
        raise Invalid("Write each setting as NAME=VALUE, as in sharing=off.")
    with ready():
        from django.utils import timezone

        from memoryportal.accounts.organisations import change_settings, get_organisation, read_settings
        from memoryportal.accounts.principal import Principal
        from memoryportal.deletion.ageing import overdue_under

        organisation, given = get_organisation(slug), dict(pair.split("=", 1) for pair in pairs or [])
        operator = Principal.operator_of(organisation).under_ticket(ticket)
        ask_before_deleting(overdue_under(organisation, read_settings(given), timezone.now()), yes=yes)
        change_settings(organisation, given, by=operator)
        settings = _settings_of(organisation)
        answer(as_json, settings, "\n".join(f"{name}={value or ''}" for name, value in settings.items()))


@org.command("sso")
def set_up_sso(
    org: Org,
    issuer: Annotated[str, typer.Option(metavar="URL")],
    client_id: Annotated[str, typer.Option()],
    as_json: Json = False,
    domain: Annotated[list[str] | None, typer.Option(help="Admit newcomers with a verified address here.")] = None,
    anyone: Annotated[bool, typer.Option("--anyone", help="Admit all whom it knows: it is yours alone.")] = False,
    trust_email: Annotated[
        bool, typer.Option("--trust-email", help="Its addresses are verified, though it does not say so.")
    ] = False,
) -> None:
    """Sign people in through an OpenID Connect provider. The client secret is read from stdin."""
    secret = _secret_from_stdin("client secret")
    with ready():
        from memoryportal.accounts.organisations import get_organisation
        from memoryportal.accounts.single_sign_on import redirect_address, set_issuer

        organisation = get_organisation(org)
        set_issuer(
            organisation,
            url=issuer,
            client_id=client_id,
            client_secret=secret,
            domains=domain or (),
            admits_anyone=anyone,
            trusts_email=trust_email,
        )
        address = redirect_address(organisation)
        aside = "" if domain or anyone else "Only people who have an account can sign in; --domain admits others.\n"
        answer(as_json, {"redirect_uri": address}, address, aside=f"{aside}Give the provider this redirect address:")


@org.command("model")
def set_up_model(
    org: Org,
    url: Annotated[str | None, typer.Option(help="Where /chat/completions is, as in http://localhost:8080/v1.")] = None,
    model: Annotated[str | None, typer.Option(help="The model's name there.")] = None,
    processor: Annotated[str | None, typer.Option(help="The company that runs it, if you do not.")] = None,
    retention_days: Annotated[int | None, typer.Option(help="How long that company keeps its logs.")] = None,
    key_stdin: Annotated[bool, typer.Option("--key-stdin", help="Read its API key from stdin.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Go back to the built-in extractor.")] = False,
    as_json: Json = False,
) -> None:
    """Learn from conversations with a language model. With no options, show which."""
    given = {"url": url, "name": model, "processor": processor, "retention_days": retention_days}
    sets = key_stdin or any(value is not None for value in given.values())
    if sets and (remove or not (url and model)):
        raise Invalid("Give --url and --model, or else --remove alone.")
    secret = _secret_from_stdin("API key") if key_stdin else ""
    with ready():
        from memoryportal.accounts.language_models import ModelSettings, model_of, set_model
        from memoryportal.accounts.organisations import get_organisation
        from memoryportal.core.limits import checked

        organisation = get_organisation(org)
        if sets or remove:
            set_model(organisation, checked(ModelSettings, {**given, "key": secret}) if sets else None)
        now = model_of(organisation)
        text = f"{org} learns with {f'{now.name} at {now.url}' if now else 'the built-in extractor'}."
        if now and now.processor:
            text += f" Nothing of a person's is sent until their consent names {now.processor}."
        answer(as_json, {"model": now and {name: getattr(now, name) for name in given}}, text)


@key.command("create")
def create_key(
    org: Org,
    name: KeyName,
    kind: Literal["app", "scim", "metrics", "mem0"] = "app",
    may_erase: Annotated[bool, typer.Option("--may-erase", help="Let it erase members.")] = False,
    as_json: Json = False,
) -> None:
    """Create a key. It is shown once."""
    with ready():
        from memoryportal.accounts import keys
        from memoryportal.accounts.models import Kind
        from memoryportal.accounts.organisations import get_organisation

        organisation, aside = get_organisation(org), "This key is not shown again:"
        secret = keys.create_key(organisation, name=name, kind=Kind(kind), may_erase=may_erase).secret
        if kind == "mem0" and organisation.consent_default != "granted":
            hint = (
                f"Mem0's clients cannot give consent. If people agree elsewhere: org set {org} consent_default=granted"
            )
            aside = f"{hint}\n{aside}"
        answer(as_json, {"key": secret, "name": name, "kind": kind}, secret, aside=aside)


@key.command("list")
def list_keys(org: Org, as_json: Json = False) -> None:
    """List keys, without their secrets."""
    with ready():
        from memoryportal.accounts import keys
        from memoryportal.accounts.organisations import get_organisation

        rows = list(
            keys.list_keys(get_organisation(org)).values("name", "kind", "may_erase", "created_at", "revoked_at")
        )
        lines = [f"{row['name']}\t{row['kind']}\t{'revoked' if row['revoked_at'] else 'active'}" for row in rows]
        answer(as_json, {"keys": rows}, "\n".join(lines) or "There are no keys.")


@key.command("revoke")
def revoke_key(org: Org, name: KeyName, as_json: Json = False) -> None:
    """End a key, and every token and sign-in made from it."""
    with ready():
        from memoryportal.accounts import keys
        from memoryportal.accounts.organisations import get_organisation

        keys.revoke_key(get_organisation(org), name=name)
        answer(as_json, {"revoked": name}, f"Revoked {name}.")


def _secret_from_stdin(what: str) -> str:
    secret = (getpass(f"The {what}: ") if sys.stdin.isatty() else sys.stdin.readline()).strip()
    if not secret:
        raise Invalid(f"The {what} is missing; pipe it in on stdin.")
    return secret


def _settings_of(organisation: "Organisation") -> dict[str, Any]:
    from memoryportal.accounts.organisations import OrganisationSettings

    settings = {name: getattr(organisation, name) for name in ("slug", *OrganisationSettings.model_fields)}
    is_called = organisation.evidence_url or organisation.alert_webhook
    return {**settings, "secret": organisation.signing_secret} if is_called else settings
