"""People: their accounts, ways in, holds, exports and erasure."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from memoryportal.cli.database import ready
from memoryportal.cli.output import Json, Org, Ticket, answer, ask_before_deleting, group, table
from memoryportal.core.errors import Conflict, Invalid

if TYPE_CHECKING:
    from memoryportal.accounts.models import Person
    from memoryportal.accounts.principal import Principal

person = group("People: their accounts, ways in, holds, exports and erasure.")

Subject = Annotated[str, typer.Argument(help="The application's own id for the person.")]


@person.command("list")
def list_people(org: Org, as_json: Json = False) -> None:
    """List people, with role, consent, last activity and counts. This is logged."""
    with ready():
        from memoryportal.staff.console import search_people
        from memoryportal.staff.roster import roster

        operator = _operator_of(org)
        rows: list[dict[str, Any]] = [
            {
                "person": each.person.public_id,
                **{name: getattr(each.person, name) for name in ("subject", "name", "role", "status")},
                "consent": each.person.effective_consent,
                **{name: getattr(each, name) for name in ("last_active_at", "records", "conversations")},
                "held_since": each.person.held_since,
            }
            for each in roster(operator, list(search_people(operator, "")))
        ]
        answer(as_json, {"people": rows}, table(rows, without="person") or "There is nobody yet.")


@person.command("add")
def add_person(
    org: Org,
    subject: Subject,
    role: Literal["member", "auditor", "support", "admin"] | None = None,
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
    ticket: Ticket = None,
) -> None:
    """Erase a person: records, conversations, credentials, name and address."""
    if not yes:
        raise Invalid("An erasure cannot be undone; add --yes to go ahead.")
    with ready():
        from memoryportal.accounts.models import Person
        from memoryportal.answers.receipts import Receipt
        from memoryportal.core.limits import checked
        from memoryportal.departures.erasure import ErasureRequest, erase_subject

        request = checked(ErasureRequest, {"subject": subject, "shared": shared, "reason": reason, "ticket": ticket})
        done = erase_subject(_operator_of(org), request)
        aside = "" if ticket else "The reason has gone with the rest; only a --ticket stays in the log."
        aside = f"{aside} {_other_accounts(Person.objects.get(public_id=str(done.erased_person)))}".strip()
        text = f"Erased. Records deleted: {done.primary_deleted:,}. Admins can open the receipt, {done.receipt_id}."
        answer(as_json, Receipt.model_validate(done).model_dump(mode="json"), text, aside=aside)


@person.command("hold")
def hold(
    org: Org, subject: Subject, reason: Annotated[str, typer.Option()], ticket: Ticket = None, as_json: Json = False
) -> None:
    """Place a legal hold: nothing of theirs is deleted, by anyone, until it is released."""
    with ready():
        from memoryportal.accounts.holds import place_hold

        held = _on_behalf_of(org, subject).person
        is_new = place_hold(_operator_of(org), held, reason=reason, ticket=ticket)
        text = f"{subject} is now under a hold." if is_new else f"{subject} has that hold already."
        answer(as_json, {"person": held.public_id, "held": True, "changed": is_new}, text)


@person.command("release")
def release(
    org: Org,
    subject: Subject,
    ticket: Annotated[str | None, typer.Option(help="Release only the hold that has this ticket.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="At a terminal, do not ask before deleting.")] = False,
    as_json: Json = False,
) -> None:
    """Release a person's holds. What expired or fell due meanwhile is deleted once none is left."""
    with ready():
        from django.utils import timezone

        from memoryportal.accounts.holds import holds_named, release_hold
        from memoryportal.deletion.ageing import overdue_but_held

        held = _on_behalf_of(org, subject).person
        left = len(held.holds) - len(holds_named(held, ticket=ticket or None))
        if held.holds and not left:
            ask_before_deleting(overdue_but_held(held, timezone.now()), yes=yes)
        released = release_hold(_operator_of(org), held, ticket=ticket or None)
        document = {"person": held.public_id, "held": bool(left), "changed": bool(released)}
        answer(as_json, document, f"Holds released: {released}. Still in place: {left}.")


@person.command("export")
def export_person(
    org: Org,
    subject: Subject,
    reason: Annotated[str, typer.Option(help="The person sees it.")] = "Access request",
    ticket: Ticket = None,
    output: Annotated[Path | None, typer.Option(help="A new file to write, in place of stdout.")] = None,
    as_json: Json = False,
) -> None:
    """Answer an access request: everything held of a person, and who looked at it. This is logged."""
    if output and (output.exists() or not output.parent.is_dir()):
        raise Conflict(f"{output} cannot be written; name a new file in a folder that exists.")
    with ready():
        from memoryportal.departures.export_links import open_access_request
        from memoryportal.host.home import written_whole
        from memoryportal.transfer.export.as_json import export_response

        principal = _on_behalf_of(org, subject)
        request = open_access_request(_operator_of(org), principal.person, reason=reason, ticket=ticket)
        chunks = export_response(replace(principal, case_id=request.pk))
        if aside := _other_accounts(principal.person):
            print(aside, file=sys.stderr)
        if output is None:
            sys.stdout.buffer.writelines(chunks)
            return
        with written_whole(output) as file:
            file.writelines(chunks)
        answer(as_json, {"file": output}, f"Wrote {output}.")


@person.command("unbind")
def unbind(org: Org, subject: Subject, as_json: Json = False) -> None:
    """Forget which account at the sign-in provider is theirs, as when it has been made anew."""
    with ready():
        from memoryportal.accounts import single_sign_on

        was_bound = single_sign_on.unbind(_on_behalf_of(org, subject).person)
        text = f"The next single sign-on as {subject} is bound to them." if was_bound else f"{subject} was not bound."
        answer(as_json, {"changed": was_bound}, text)


def _other_accounts(account: "Person") -> str:
    from memoryportal.accounts.identities import accounts_of

    others = [each.subject for each in accounts_of(account).exclude(pk=account.pk).exclude(status="erased")]
    return f"The same person also has these accounts, which this leaves out: {others}." if others else ""


def _operator_of(org: str) -> "Principal":
    from memoryportal.accounts.organisations import get_organisation
    from memoryportal.accounts.principal import Principal

    return Principal.operator_of(get_organisation(org))


def _on_behalf_of(org: str, subject: str) -> "Principal":
    from memoryportal.accounts.organisations import get_organisation
    from memoryportal.accounts.people import get_person
    from memoryportal.accounts.principal import Principal

    return Principal.operator(get_person(get_organisation(org), subject))
