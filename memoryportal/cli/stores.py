from typing import Annotated

import typer

from memoryportal.cli.database import ready
from memoryportal.cli.output import Json, Org, answer, group

store = group("Other places that hold copies, which receipts must account for.")


@store.command("add")
def add_store(
    org: Org,
    name: str,
    retention_days: Annotated[int, typer.Option(help="Copies there age out after this many days.")],
    as_json: Json = False,
) -> None:
    """Declare a store."""
    with ready():
        from memoryportal.accounts.organisations import get_organisation
        from memoryportal.deletion.stores import add_retention

        added = add_retention(get_organisation(org), name, days=retention_days)
        answer(as_json, {"name": added.name, "kind": added.kind}, f"Receipts now list {name}.")


@store.command("list")
def list_stores(org: Org, as_json: Json = False) -> None:
    """List the declared stores."""
    with ready():
        from memoryportal.accounts.organisations import get_organisation
        from memoryportal.deletion import stores

        rows = list(stores.list_stores(get_organisation(org)).values("name", "kind", "retention_days"))
        lines = [f"{row['name']}\t{row['kind']}\t{row['retention_days']} days" for row in rows]
        answer(as_json, {"stores": rows}, "\n".join(lines) or "No store is declared.")


@store.command("remove")
def remove_store(org: Org, name: str, as_json: Json = False) -> None:
    """Stop listing a store on new receipts."""
    with ready():
        from memoryportal.accounts.organisations import get_organisation
        from memoryportal.deletion import stores

        stores.remove_store(get_organisation(org), name)
        answer(as_json, {"removed": name}, f"Removed {name}.")
