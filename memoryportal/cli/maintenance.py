from typing import Annotated

import typer

from memoryportal.cli.database import apply_migrations, connected
from memoryportal.cli.output import Json, answer
from memoryportal.errors import Conflict


def migrate(
    check: Annotated[bool, typer.Option("--check", help="Change nothing; exit 1 if any is pending.")] = False,
    as_json: Json = False,
) -> None:
    """Bring the database up to date."""
    with connected():
        from memoryportal.accounts.installation import pending_migrations, require_same_secret_key

        pending = pending_migrations()
        if check and pending:
            raise Conflict(
                f"The database lacks {len(pending)} of this program's migrations; run `memoryportal migrate`."
            )
        if pending:
            apply_migrations()
        require_same_secret_key()
        answer(as_json, {"applied": pending}, "The database is up to date.")


def manage(context: typer.Context) -> None:
    """Run one of Django's own commands."""
    from django.core.management import execute_from_command_line

    with connected():
        execute_from_command_line(["memoryportal manage", *context.args])
