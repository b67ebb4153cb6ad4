"""The `memoryportal` command. A failure is one sentence on stderr and a non-zero exit, never a traceback."""

import sys
from collections.abc import Sequence
from importlib import metadata
from itertools import takewhile
from pathlib import Path
from typing import Annotated

import psycopg
import typer
from django import db
from dotenv import load_dotenv

from memoryportal.cli import (
    accounts,
    audit,
    importing,
    maintenance,
    mcp,
    memory,
    people,
    receipts,
    serving,
    stores,
    worker,
)
from memoryportal.cli.output import group
from memoryportal.core.errors import Invalid, Refusal

app = group("What an AI assistant remembers about people, shown to them like a bank statement.")
app.command()(serving.demo)
app.command()(serving.serve)
app.command("import")(importing.import_)
app.command()(importing.undo_import)
app.command()(worker.worker)
for command in (
    maintenance.migrate,
    maintenance.scrub,
    maintenance.prune_legacy,
    maintenance.backup,
    maintenance.restore,
):
    app.command()(command)
app.command(add_help_option=False, context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(
    maintenance.manage
)
app.add_typer(accounts.org, name="org")
app.add_typer(accounts.key, name="key")
app.add_typer(people.person, name="person")
app.add_typer(receipts.receipt, name="receipt")
app.add_typer(memory.memory, name="memory")
app.command()(mcp.mcp)
app.add_typer(audit.audit, name="audit")
app.add_typer(stores.store, name="store")


@app.callback(invoke_without_command=True)
def _common_options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    env_file: Annotated[Path | None, typer.Option(help="Read settings from this file of NAME=VALUE lines.")] = None,
) -> None:
    if version:
        print(f"memoryportal {metadata.version('memoryportal')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        raise Invalid("Name a command; --help lists them.")
    if env_file:
        with env_file.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
            load_dotenv(stream=lines, override=True, interpolate=False)


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments[:1] == ["--json"]:  # It belongs to the command, but people also put it first.
        arguments.append(arguments.pop(0))
    try:
        sys.exit(app(_with_env_file_first(arguments) or ["--help"], prog_name="memoryportal", standalone_mode=False))
    except Refusal as refusal:
        sys.exit(refusal.detail)
    except typer.TyperException as misuse:
        print(f"{_one_line(misuse.format_message()).rstrip('.')}; --help shows the usage.", file=sys.stderr)
        sys.exit(2)
    except (psycopg.Error, db.Error) as error:
        cause = str(error).splitlines()[0].rstrip(".")  # Later lines can quote a row.
        is_ours = isinstance(error, psycopg.DataError | psycopg.IntegrityError | db.DataError | db.IntegrityError)
        cure = "please report this" if is_ours else "check that it is running and that DATABASE_URL, if set, is right"
        sys.exit(f"The database failed ({cause}); {cure}.")
    except OSError as error:
        sys.exit(f"{error.filename or 'A file'} cannot be used ({error.strerror}); check the path and its rights.")
    except (typer.Abort, KeyboardInterrupt):
        sys.exit(130)


def _with_env_file_first(arguments: list[str]) -> list[str]:
    """It belongs before the command, but people also put it last."""
    for place, argument in enumerate(takewhile(lambda each: each != "--", arguments)):
        if argument.partition("=")[0] == "--env-file":
            end = place + (1 if "=" in argument else 2)
            return [*arguments[place:end], *arguments[:place], *arguments[end:]]
    return arguments


def _one_line(text: str) -> str:
    return " ".join(text.split())
