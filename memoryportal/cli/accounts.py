"""Organisations, keys and people."""

import sys
from getpass import getpass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from memoryportal.cli.database import ready
from memoryportal.cli.output import Json, Org, answer, group
from memoryportal.core.errors import Invalid

if TYPE_CHECKING:
    from memoryportal.accounts.models import Organisation
    from memoryportal.accounts.principal import Principal

org = group("Organisations and their settings.")
key = group("Keys for applications.")
person = group("People, and their tokens and sign-in links.")

Subject = Annotated[str, typer.Argument(help="The application's own id for the person.")]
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
    slug: str, pairs: Annotated[list[str] | None, typer.Argument(metavar="NAME=VALUE...")] = None, as_json: Json = False
) -> None:
    """Change settings, and show them all. An empty value clears one."""
    if not all("=" in pair for pair in pairs or []):
        raise Invalid("Write each setting as NAME=VALUE, as in sharing=off.")
    with ready():
        from memoryportal.accounts.organisations import change_settings, get_organisation

        organisation = get_organisation(slug)
        change_settings(organisation, dict(pair.split("=", 1) for pair in pairs or []))
        settings = _settings_of(organisation)
        answer(as_json, settings, "\n".join(f"{name}={value or ''}" for name, value in settings.items()))


@org.command("sso")
def set_up_sso(
    org: Org,
    issuer: Annotated[str, typer.Option(metavar="URL")],
    client_id: Annotated[str, typer.Option()],
    as_json: Json = False,
) -> None:
    """Sign people in through an OpenID Connect provider. The client secret is read from stdin."""
    secret = (getpass("Client secret: ") if sys.stdin.isatty() else sys.stdin.readline()).strip()
    if not secret:
        raise Invalid("The client secret is missing; pipe it in on stdin.")
    with ready():
        from memoryportal.accounts.organisations import get_organisation
        from memoryportal.accounts.single_sign_on import redirect_address, set_issuer

        organisation = get_organisation(org)
        set_issuer(organisation, url=issuer, client_id=client_id, client_secret=secret)
        address = redirect_address(organisation)
        answer(as_json, {"redirect_uri": address}, address, aside="Give the provider this redirect address:")


@key.command("create")
def create_key(
    org: Org,
    name: KeyName,
    kind: Literal["app", "scim", "metrics"] = "app",
    may_erase: Annotated[bool, typer.Option("--may-erase", help="Let it erase members.")] = False,
    as_json: Json = False,
) -> None:
    """Create a key. It is shown once."""
    with ready():
        from memoryportal.accounts import keys
        from memoryportal.accounts.models import Kind
        from memoryportal.accounts.organisations import get_organisation

        secret = keys.create_key(get_organisation(org), name=name, kind=Kind(kind), may_erase=may_erase).secret
        answer(as_json, {"key": secret, "name": name, "kind": kind}, secret, aside="This key is not shown again:")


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


@person.command("add")
def add_person(
    org: Org,
    subject: Subject,
    role: Literal["member", "support", "admin"] | None = None,
    name: str | None = None,
    email: str | None = None,
    as_json: Json = False,
) -> None:
    """Add a person, or change the role, name or address of one who exists."""
    with ready():
        from memoryportal.accounts import people
        from memoryportal.accounts.models import Role
        from memoryportal.accounts.organisations import get_organisation

        added = people.add_person(
            get_organisation(org), subject, role=Role(role) if role else None, name=name, email=email
        )
        document = {"person": added.public_id, "subject": added.subject, "role": added.role}
        answer(as_json, document, f"{added.subject} is {added.public_id}, with the role {added.role}.")


@person.command("token")
def person_token(
    org: Org,
    subject: Subject,
    name: Annotated[str, typer.Option(help="Shown in the person's settings.")] = "command line",
    as_json: Json = False,
) -> None:
    """Make a personal token, with that person's role. This is logged."""
    with ready():
        from memoryportal.accounts.tokens import create_personal_token

        secret = create_personal_token(_on_behalf_of(org, subject), name=name).secret
        answer(as_json, {"token": secret}, secret, aside="This token is not shown again:")


@person.command("link")
def person_link(org: Org, subject: Subject, as_json: Json = False) -> None:
    """Make a one-time sign-in link, with that person's role. This is logged."""
    with ready():
        from memoryportal.accounts.sign_in import create_link

        link = create_link(_on_behalf_of(org, subject))
        document = {"url": link.url, "expires_at": link.expires_at}
        answer(as_json, document, link.url, aside="This link works once, within ten minutes:")


@person.command("erase")
def erase_person(
    org: Org,
    subject: Subject,
    shared: Annotated[Literal["keep", "delete"], typer.Option(help="What becomes of the records that they shared.")],
    reason: Annotated[str, typer.Option()],
    yes: Annotated[bool, typer.Option("--yes", help="Go ahead; it cannot be undone.")] = False,
    as_json: Json = False,
) -> None:
    """Erase a person: records, conversations, credentials, name and address."""
    if not yes:
        raise Invalid("An erasure cannot be undone; add --yes to go ahead.")
    with ready():
        from memoryportal.accounts.organisations import get_organisation
        from memoryportal.accounts.principal import Principal
        from memoryportal.answers.receipts import Receipt
        from memoryportal.core.limits import checked
        from memoryportal.departures.erasure import ErasureRequest, erase_subject

        request = checked(ErasureRequest, {"subject": subject, "shared": shared, "reason": reason})
        done = erase_subject(Principal.operator_of(get_organisation(org)), request)
        text = f"Erased. Records deleted: {done.primary_deleted:,}. Admins can open the receipt, {done.receipt_id}."
        answer(as_json, Receipt.model_validate(done).model_dump(mode="json"), text)


def _on_behalf_of(org: str, subject: str) -> "Principal":
    from memoryportal.accounts.organisations import get_organisation
    from memoryportal.accounts.people import get_person
    from memoryportal.accounts.principal import Principal

    return Principal.operator(get_person(get_organisation(org), subject))


def _settings_of(organisation: "Organisation") -> dict[str, Any]:
    from memoryportal.accounts.organisations import OrganisationSettings

    settings = {name: getattr(organisation, name) for name in ("slug", *OrganisationSettings.model_fields)}
    is_called = organisation.evidence_url or organisation.alert_webhook
    return {**settings, "secret": organisation.signing_secret} if is_called else settings
