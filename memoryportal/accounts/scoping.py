"""A manager that refuses to query personal data until it is told whose."""

from typing import NoReturn, TypeVar

from django.db import models

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Ability, Principal

M = TypeVar("M", bound=models.Model)


class MissingScope(RuntimeError):
    pass


class Scoped(models.Manager[M]):
    """Each personal model has this as `objects`, and a plain manager as `unscoped` for inserts and housekeeping."""

    def get_queryset(self) -> NoReturn:
        raise MissingScope(f"Reach {self.model.__name__} through .owned_by(principal) or .of(person).")

    def of(self, person: Person) -> models.QuerySet[M]:
        """For code that has already authorised the request and holds the person's lock."""
        return self._everyones().filter(person=person)

    def owned_by(self, principal: Principal) -> models.QuerySet[M]:
        person = principal.person
        principal.require(Ability.READ)
        return self.of(person)

    def _everyones(self) -> models.QuerySet[M]:
        return super().get_queryset()
