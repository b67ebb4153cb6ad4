from typing import Any

from django.core.management.commands import migrate

from memoryportal.db.routines import install_routines, routines_are_current
from memoryportal.db.schema import pending_migrations


class Command(migrate.Command):
    """Django's own, followed by the routines. They fit the newest schema only."""

    def handle(self, *args: Any, **options: Any) -> None:
        super().handle(*args, **options)
        only_looks = options["plan"] or options["check_unapplied"]
        if not (only_looks or pending_migrations() or routines_are_current()):
            install_routines()
