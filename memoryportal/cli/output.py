"""What commands share: their common options and the two ways of answering."""

import json
import sys
from datetime import UTC, datetime
from typing import Annotated, Any

import typer

Org = Annotated[str, typer.Option("--org", help="The organisation's slug.", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]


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


def _as_text(value: object) -> str:
    return value.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if isinstance(value, datetime) else str(value)
