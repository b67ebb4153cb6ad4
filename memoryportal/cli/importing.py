import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Literal

import typer

from memoryportal.cli.database import ready
from memoryportal.cli.output import Json, Org, answer

if TYPE_CHECKING:
    from memoryportal.transfer.report import Report

PROBLEMS_PRINTED = 20
FormatName = Literal["memoryportal", "chatgpt", "chatgpt-list", "claude", "mem0", "openwebui", "mcp-memory"]


def import_(
    paths: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    org: Org,
    person: Annotated[str | None, typer.Option(help="Owns everything in a file that names one person or none.")] = None,
    format: Annotated[FormatName | None, typer.Option(help="Recognised by shape, but for a pasted list.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report what would happen, and keep nothing.")] = False,
    skip_invalid: Annotated[
        bool, typer.Option("--skip-invalid", help="Store the good rows of a file with bad ones.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Import people, conversations and memories. Running it again adds nothing twice."""
    with ready():
        from memoryportal.accounts.organisations import get_organisation
        from memoryportal.transfer.importing import BadRows, Files, import_files

        files = Files(paths, owner=person, format=format, opener=_with_progress_bar)
        try:
            report = import_files(get_organisation(org), files, dry_run=dry_run, skip_invalid=skip_invalid)
        except BadRows as bad:
            answer(as_json, asdict(bad.report), _problems(bad.report))
            raise
        answer(as_json, asdict(report), "\n".join(filter(None, [_problems(report), _summary(report, dry_run)])))


def undo_import(import_id: str, org: Org, as_json: Json = False) -> None:
    """Delete what an import brought in, with one receipt for each person."""
    with ready():
        from memoryportal.accounts.organisations import get_organisation
        from memoryportal.transfer.undoing import undo_for_everyone

        receipts = undo_for_everyone(get_organisation(org), import_id)
        records = sum(receipt.primary_deleted for receipt in receipts)
        versions = sum(receipt.versions_deleted for receipt in receipts)
        turns = sum(receipt.turns_deleted for receipt in receipts)
        answer(
            as_json,
            {"records": records, "receipts": [receipt.receipt_id for receipt in receipts]},
            f"Undone. Records deleted: {records:,}; other versions: {versions:,}; turns: {turns:,}.",
        )


@contextmanager
def _with_progress_bar(path: Path) -> Iterator[IO[bytes]]:
    import rich.progress
    from rich.console import Console
    from rich.markup import escape

    description, hidden = escape(f"Reading {path.name}"), not sys.stderr.isatty()
    with rich.progress.open(
        path, "rb", description=description, console=Console(stderr=True), disable=hidden, transient=True
    ) as file:
        yield file


def _problems(report: "Report") -> str:
    listed = report.errors[:PROBLEMS_PRINTED]
    lines = [f"{problem.file}, line {problem.line}: {problem.message}" for problem in report.notes + listed]
    if report.skipped > len(listed):
        lines.append(f"…and {report.skipped - len(listed):,} more; --json lists up to 1,000.")
    return "\n".join(lines)


def _summary(report: "Report", dry_run: bool) -> str:
    def counted(number: int, one: str, many: str) -> str:
        return f"{number:,} {one if number == 1 else many}"

    return (
        f"{'Would import' if dry_run else 'Imported'} {counted(report.imported, 'memory', 'memories')} "
        f"and {counted(report.conversations, 'conversation', 'conversations')} "
        f"for {counted(report.people, 'person', 'people')}. "
        f"Already here: {report.duplicates:,}. Deleted earlier, so left out: {report.suppressed:,}. "
        f"Skipped: {report.skipped:,}."
        f"{' This finishes an import that was interrupted.' if report.resumed and not dry_run else ''}"
    ) + (
        ""
        if dry_run or not (report.imported or report.conversations or report.resumed)
        else f" Its id, for undo-import, is {report.import_id}."
    )
