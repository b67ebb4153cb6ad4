import os
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from django.conf import settings
from django.utils import timezone

from memoryportal.cli.database import apply_migrations, connected, migration_lock, ready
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

    with nullcontext() if context.args[:1] in (["check"], ["makemessages"], ["compilemessages"]) else connected():
        os.environ["DJANGO_SETTINGS_MODULE"] = "memoryportal.settings"
        execute_from_command_line(["memoryportal manage", *context.args])


def scrub(as_json: Json = False) -> None:
    """Rewrite the database's files, so that deleted text leaves the disk. Requests wait while it runs."""
    with ready():
        from memoryportal.deletion import scrub as scrubbing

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
    with ready():
        from memoryportal.recovery.backup import back_up

        made_at = back_up(file).made_at
        text = (
            f"Wrote {file}. A restore also needs the secret key, and the ledger in {settings.LEDGER} as it is by then."
        )
        answer(as_json, {"file": file, "made_at": made_at, "ledger": settings.LEDGER}, text)


def restore(
    file: Path,
    yes: Annotated[bool, typer.Option("--yes", help="Replace everything in the database.")] = False,
    without_ledger: Annotated[
        bool, typer.Option("--without-ledger", help="Go on if the ledger is lost. Later deletions come undone.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Replace the database with a backup, and do again every deletion and revocation since."""
    if not yes:
        raise Invalid("A restore replaces everything in the database; add --yes to go ahead.")
    with connected(), migration_lock():
        from memoryportal.recovery import restore as restoring

        done = restoring.restore(file, without_ledger=without_ledger)
        text = f"Restored {file}, and ended all sign-ins. Ledger entries replayed: {done.replayed:,}."
        answer(as_json, asdict(done), text)
