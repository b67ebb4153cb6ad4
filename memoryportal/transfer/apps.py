from django.apps import AppConfig


class Transfer(AppConfig):
    name = "memoryportal.transfer"

    def ready(self) -> None:
        from memoryportal.deletion.signals import rows_removed
        from memoryportal.transfer.leftovers import remove_leftovers

        rows_removed.connect(remove_leftovers)
