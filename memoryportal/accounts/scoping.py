"""A manager that refuses to query personal data until it is told whose."""

from collections.abc import Sequence
from typing import Any, NoReturn, TypeVar

from django.db import models

from memoryportal.accounts.models import Organisation, Person
from memoryportal.accounts.principal import Ability, Principal

M = TypeVar("M", bound=models.Model)


class MissingScope(RuntimeError):
    pass


class Scoped(models.Manager[M]):
    """Each personal model has this as `objects`. Its plain manager, `unscoped`, is for Django's own use and tests."""

    def get_queryset(self) -> NoReturn:
        raise MissingScope(f"Reach {self.model.__name__} through .owned_by(principal) or .of(person).")

    def of(self, person: Person) -> models.QuerySet[M]:
        """For code that has already authorised the request and holds the person's lock."""
        return self._everyones().filter(person=person)

    def owned_by(self, principal: Principal) -> models.QuerySet[M]:
        person = principal.person
        principal.require(Ability.READ)
        return self.of(person)

    def within(self, organisation: Organisation) -> models.QuerySet[M]:
        """For work that the operator or an admin has been allowed to do across one organisation."""
        return self._everyones().filter(organisation=organisation)

    def for_housekeeping(self) -> models.QuerySet[M]:
        """For the worker's jobs and the operator's figures, which act for nobody and show no one's data."""
        return self._everyones()

    def add(self, person: Person, rows: Sequence[M], **options: Any) -> list[M]:
        for row in rows:
            vars(row).update(organisation_id=person.organisation_id, person_id=person.pk)
        return self._everyones().bulk_create(rows, batch_size=1_000, **options)

    def _everyones(self) -> models.QuerySet[M]:
        return super().get_queryset()
