"""Column types that Django lacks. Migrations import them from here."""

from django.db import models


class RealField(models.FloatField):
    """Four bytes, so that a vector fits in its row."""

    def db_type(self, connection: object) -> str:
        return "real"
