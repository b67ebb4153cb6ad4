from typing import Any

from django.apps import AppConfig

from memoryportal.deletion.signals import rows_removed


class Transfer(AppConfig):
    name = "memoryportal.transfer"

    def ready(self) -> None:
        rows_removed.connect(_remove_leftovers)


def _remove_leftovers(owner: Any, target: Any, **_: object) -> None:
    from memoryportal.transfer.leftovers import remove_leftovers  # So late, to keep commands quick to start.

    remove_leftovers(owner, target)
