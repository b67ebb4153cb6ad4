import sys
from itertools import zip_longest
from typing import Annotated, Any, Literal

import typer

from memoryportal.cli.database import ready
from memoryportal.cli.output import Json, Org, answer, group

store = group("Other places that hold copies, which a deletion must reach.")


# The named options are for --help. A kind of store may declare more, and it checks them all.
@store.command("add", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def add_store(
    context: typer.Context,
    org: Org,
    name: str,
    retention_days: Annotated[int | None, typer.Option(help="Copies there age out after this many days.")] = None,
    webhook: Annotated[str | None, typer.Option(metavar="URL", help="Gets a signed call for each deletion.")] = None,
    redis: Annotated[str | None, typer.Option(metavar="URL", help="A cache; needs --pattern.")] = None,
    pattern: Annotated[str | None, typer.Option(help="A person's keys, as in 'answers:{subject}:*'.")] = None,
    postgres: Annotated[str | None, typer.Option(metavar="URL", help="Needs --table and --column.")] = None,
    table: str | None = None,
    column: str | None = None,
    match: Annotated[Literal["id", "external_id"] | None, typer.Option(help="What the column holds.")] = None,
    as_json: Json = False,
) -> None:
    """Declare a store."""
    flags = {"retention-days": retention_days, "webhook": webhook, "redis": redis, "pattern": pattern}
    flags |= {"postgres": postgres, "table": table, "column": column, "match": match}
    more = [
        part for argument in context.args for part in (argument.split("=", 1) if argument[:2] == "--" else [argument])
    ]
    flags |= {flag.removeprefix("--"): value for flag, value in zip_longest(more[::2], more[1::2], fillvalue="")}
    with ready():
        from memoryportal.accounts.organisations import get_organisation
        from memoryportal.deletion import stores

        given = {flag: value for flag, value in flags.items() if value is not None}
        added = stores.add_store(get_organisation(org), name, given)
        if trouble := stores.trouble_with(added):
            print(f"Warning: {name} cannot be purged just now ({trouble}); its stages will wait.", file=sys.stderr)
        document = {"name": added.name, "kind": added.kind}
        if secret := added.options.get("secret"):
            answer(as_json, {**document, "secret": secret}, secret, aside="This signing secret is not shown again:")
        else:
            answer(as_json, document, f"Receipts now list {name}.")


@store.command("list")
def list_stores(org: Org, as_json: Json = False) -> None:
    """List the declared stores, with their backlog."""
    with ready():
        from memoryportal.accounts.organisations import get_organisation
        from memoryportal.deletion.stores import describe_stores

        rows = describe_stores(get_organisation(org))
        answer(as_json, {"stores": rows}, "\n".join(map(_line, rows)) or "No store is declared.")


@store.command("retry")
def retry_store(org: Org, name: str, as_json: Json = False) -> None:
    """Queue this store's failed stages again."""
    with ready():
        from memoryportal.accounts.organisations import get_organisation
        from memoryportal.accounts.principal import Principal
        from memoryportal.staff.administration import retry_store_named

        retried = retry_store_named(Principal.operator_of(get_organisation(org)), name)
        answer(as_json, {"retried": retried}, f"Stages queued again: {retried}.")


@store.command("remove")
def remove_store(org: Org, name: str, as_json: Json = False) -> None:
    """Stop reaching a store. Its queued stages fail."""
    with ready():
        from memoryportal.accounts.organisations import get_organisation
        from memoryportal.deletion import stores

        stores.remove_store(get_organisation(org), name)
        answer(as_json, {"removed": name}, f"Removed {name}.")


def _line(row: dict[str, Any]) -> str:
    if row["retention_days"] is not None:
        return f"{row['name']}\t{row['kind']}\t{row['retention_days']} days"
    return f"{row['name']}\t{row['kind']}\t{row['queued']} queued, {row['failed']} failed\t{row['error'] or ''}"
