from pathlib import Path
from typing import Annotated, Any

import typer

from memoryportal.cli.database import ready
from memoryportal.cli.output import Json, Org, Ticket, answer, group, table

receipt = group("Find receipts, and prove them.")

LARGEST_RECEIPT = 10 * 1024 * 1024


@receipt.command("list")
def list_receipts(
    org: Org,
    person: Annotated[str | None, typer.Option(help="A name or subject; for an erased person, the exact one.")] = None,
    since: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD")] = None,
    until: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD")] = None,
    as_json: Json = False,
) -> None:
    """List receipts, the newest first. This is logged."""
    with ready():
        from memoryportal.accounts.organisations import get_organisation
        from memoryportal.accounts.principal import Principal
        from memoryportal.core.limits import checked
        from memoryportal.staff.organisation_receipts import ReceiptFilter, search_receipts

        operator, cursor = Principal.operator_of(get_organisation(org)), None
        wanted = checked(ReceiptFilter, {"person": person, "since": since, "until": until})
        rows: list[dict[str, Any]] = []
        while True:
            page = search_receipts(operator, wanted, cursor=cursor, limit=2_000)
            rows += [
                {name: getattr(each.receipt, name) for name in ("receipt_id", "requested_at", "kind", "status")}
                | {"records": each.receipt.primary_deleted, "person": each.person and each.person.public_id}
                | {"subject": each.person and each.person.subject}
                for each in page.items
            ]
            if not (cursor := page.next_cursor):
                break
        answer(as_json, {"receipts": rows}, table(rows) or "No receipt matches.")


@receipt.command("sign")
def sign(
    org: Org,
    receipt_id: str,
    subject: Annotated[str | None, typer.Option(help="An erased person's, to be named in it if it fits.")] = None,
    ticket: Ticket = None,
    as_json: Json = False,
) -> None:
    """Print a receipt as a signed document. This is logged."""
    with ready():
        from memoryportal.accounts.organisations import get_organisation
        from memoryportal.accounts.principal import Principal
        from memoryportal.staff.proof import sign_any

        print(
            sign_any(Principal.operator_of(get_organisation(org)).under_ticket(ticket), receipt_id, subject=subject),
            end="",
        )


@receipt.command("key")
def key(as_json: Json = False) -> None:
    """Print the public key that signed receipts are checked with."""
    with ready():
        from memoryportal.staff.proof import public_key

        answer(as_json, {"public_key": public_key()}, public_key())


@receipt.command("verify")
def verify(
    file: Path,
    key: Annotated[str, typer.Option(help="The installation's public key, got from someone whom you trust.")],
    as_json: Json = False,
) -> None:
    """Check a signed receipt. It needs no server and no database. Exit 1 if it is not valid."""
    from memoryportal.core.signed_documents import verified

    with file.open("rb") as opened:
        document = verified(opened.read(LARGEST_RECEIPT), key.strip())
    stated = document["receipt"]
    facts = {
        "Organisation": document["organisation"]["name"],
        "Receipt": f"{stated['receipt_id']} ({document['kind']})",
        "Person": " ".join(filter(None, [document["subject"], document["person"]])),
        "Ticket": document["ticket"],
        "Deleted at": stated["requested_at"],
        "Deleted": f"memories, {stated['primary_deleted']}; earlier versions, {stated['versions_deleted']}; "
        f"messages, {stated['turns_deleted']}",
        "Status when signed": stated["status"],
        "Stores": "; ".join(f"{stage['store']}, {stage['status']}" for stage in stated["derived"]),
        "Still kept": ", ".join(stated["retained"]),
    }
    lines = [f"Valid: signed with that key at {document['signed_at']}, and unchanged since."]
    answer(as_json, {"valid": True, **document}, "\n".join(lines + [f"{k}: {v}" for k, v in facts.items() if v]))
