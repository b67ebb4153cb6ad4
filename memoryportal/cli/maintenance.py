import os
from contextlib import nullcontext, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from django.conf import settings
from django.utils import timezone

from memoryportal.cli.database import apply_migrations, connected, existing, migration_lock, ready, up_to_date
from memoryportal.cli.output import Json, Org, answer
from memoryportal.core.errors import Conflict, Invalid


def migrate(
    check: Annotated[bool, typer.Option("--check", help="Change nothing; exit 1 if any is pending.")] = False,
    as_json: Json = False,
) -> None:
    """Bring the database up to date."""
    with connected():
        from memoryportal.accounts.installation import require_same_secret_key
        from memoryportal.db.schema import pending_changes

        pending = pending_changes()
        if check and pending:
            raise Conflict(f"The database lacks {len(pending)} of this program's changes; run `memoryportal migrate`.")
        if pending:
            apply_migrations()
        require_same_secret_key()
        answer(as_json, {"applied": pending}, "The database is up to date.")


def manage(context: typer.Context) -> None:
    """Run one of Django's own commands."""
    from django.core.management import execute_from_command_line

    needs_no_database = context.args[:1] in (["check"], ["makemessages"], ["compilemessages"])
    with nullcontext() if needs_no_database else connected():
        if not needs_no_database:
            _log_command(" ".join(["manage", *context.args[:1]])[:60])
        os.environ["DJANGO_SETTINGS_MODULE"] = "memoryportal.settings"
        execute_from_command_line(["memoryportal manage", *context.args])


def scrub(as_json: Json = False) -> None:
    """Rewrite the database's files, so that deleted text leaves the disk. Requests wait while it runs."""
    with ready():
        from memoryportal.deletion import scrub as scrubbing

        _log_command("scrub")
        done = scrubbing.scrub()
        log = "and cleared the write-ahead log" if done.log_cleared else "but could not clear the write-ahead log"
        answer(as_json, asdict(done), f"Rewrote the tables, {log}. Receipts updated: {done.receipts}.")


def prune_legacy(
    org: Org,
    unused_days: Annotated[int, typer.Option(min=0, max=36_500)] = 180,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
    as_json: Json = False,
) -> None:
    """Delete unconfirmed records of unrecorded origin that nothing has retrieved in that time."""
    with ready():
        from memoryportal.accounts.organisations import get_organisation
        from memoryportal.deletion.ageing import prune, unused_legacy

        legacy = unused_legacy(get_organisation(org), unused_days=unused_days, now=timezone.now())
        records = legacy.count() if dry_run else prune(legacy)
        answer(as_json, {"records": records}, f"Records {'that would be ' if dry_run else ''}deleted: {records:,}.")


def backup(file: Path, as_json: Json = False) -> None:
    """Write the whole database to a file. A restore also needs the secret key and the ledger."""
    with existing(), up_to_date():
        from memoryportal.recovery.backup import back_up

        made = back_up(file)
        text = (
            f"Wrote {file}. {_counted(made.counts)}\n"
            f"A restore also needs the secret key, and the ledger in {settings.LEDGER} as it is by then."
        )
        answer(as_json, {"file": file, "made_at": made.made_at, "ledger": settings.LEDGER, **made.counts}, text)


def restore(
    file: Path,
    yes: Annotated[bool, typer.Option("--yes", help="Replace everything in the database.")] = False,
    without_ledger: Annotated[
        bool, typer.Option("--without-ledger", help="Go on if the ledger is lost. Later deletions come undone.")
    ] = False,
    as_json: Json = False,
    check: Annotated[bool, typer.Option("--check", help="Only check the file, the key and the ledger.")] = False,
    replace_other: Annotated[
        bool, typer.Option("--replace-other", help="Go on though the database holds another installation.")
    ] = False,
) -> None:
    """Replace the database with a backup, and do again every deletion and revocation since."""
    if not (yes or check):
        raise Invalid("A restore replaces everything in the database; add --yes to go ahead.")
    with connected(), migration_lock():
        from memoryportal.recovery import restore as restoring

        if check:
            found = restoring.check_backup(file, without_ledger=without_ledger, replace_other=replace_other)
            text = f"{file} is whole, from {found.made_at:%Y-%m-%d %H:%M} UTC, and fits. {_counted(found.counts)}"
            answer(as_json, {"made_at": found.made_at, **found.counts}, text.strip())
            return
        done = restoring.restore(file, without_ledger=without_ledger, replace_other=replace_other)
        text = f"Restored {file}, and ended all sign-ins. Ledger entries replayed: {done.replayed:,}."
        answer(as_json, asdict(done), text)


def _counted(counts: dict[str, int]) -> str:
    return " ".join(f"{name.capitalize()}: {number:,}." for name, number in counts.items())


def _log_command(name: str) -> None:
    """What it then does is not logged. A database that is not up to date may have no log to write to."""
    from memoryportal.accounts.trails import log_everywhere
    from memoryportal.audit.models import Action
    from memoryportal.db.schema import pending_changes

    with suppress(Conflict):
        if not pending_changes():
            log_everywhere(Action.MAINTENANCE, command=name)
