"""What commands share: their common options and the two ways of answering."""

import json
import sys
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memoryportal.core.errors import Invalid

if TYPE_CHECKING:
    from memoryportal.deletion.ageing import Overdue

Org = Annotated[str, typer.Option("--org", help="The organisation's slug.", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Ticket = Annotated[str | None, typer.Option(help="Stays in the log, even after an erasure. Put no name in it.")]


def group(help: str) -> typer.Typer:
    return typer.Typer(help=help, rich_markup_mode=None, add_completion=False, pretty_exceptions_enable=False)


def answer(as_json: bool, document: Any, text: str, *, aside: str = "") -> None:
    """`aside` goes to stderr, so that `KEY=$(memoryportal key create …)` gets the key alone."""
    if as_json:
        print(json.dumps(document, default=_as_text), flush=True)
        return
    if aside:
        print(aside, file=sys.stderr)
    print(text, flush=True)


def ask_before_deleting(due: "Overdue", *, yes: bool) -> None:
    """A script is told, and not asked."""
    if due:
        print(f"This deletes, for good: memories, {due.records:,}; messages, {due.turns:,}.", file=sys.stderr)
        if sys.stdin.isatty() and not (yes or typer.confirm("Go ahead?", err=True)):
            raise Invalid("Nothing was changed.")


def table(rows: Sequence[Mapping[str, object]], *, without: str = "") -> str:
    """With a header, and tabs between the columns."""
    columns = [name for name in (rows[0] if rows else ()) if name != without]
    cells = [["-" if row[name] in (None, "") else _as_text(row[name]) for name in columns] for row in rows]
    return "\n".join(map("\t".join, [columns, *cells]))


def _as_text(value: object) -> str:
    return value.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if isinstance(value, datetime) else str(value)
