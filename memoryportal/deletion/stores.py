"""The other places that a deletion must reach. Only the operator declares them."""

import re
from typing import Annotated

from django.db.models import QuerySet
from pydantic import Field

from memoryportal.accounts.models import Organisation
from memoryportal.deletion.models import Store, StoreKind
from memoryportal.errors import Conflict, Invalid, NotFound
from memoryportal.limits import Label, checked

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,62}")
_BUILT_IN = ("search_index", "database_files")


def add_retention(organisation: Organisation, name: str, *, days: int) -> Store:
    checked(Annotated[int, Field(ge=0, le=36_500)], days, name="retention-days")
    return _add(organisation, name, kind=StoreKind.RETENTION, retention_days=days)


def list_stores(organisation: Organisation) -> QuerySet[Store]:
    return Store.objects.filter(organisation=organisation).order_by("pk")


def remove_store(organisation: Organisation, name: str) -> None:
    """Receipts that list it keep their stage."""
    removed, _ = list_stores(organisation).filter(name=checked(Label, name, name="name")).delete()
    if not removed:
        raise NotFound("This organisation has no store of that name; `store list` shows the names.")


def _add(organisation: Organisation, name: str, **details: object) -> Store:
    if not _NAME.fullmatch(name):
        raise Invalid("A store's name is a letter and then letters, digits, _ or -, as in response_cache.")
    if name in _BUILT_IN:
        raise Invalid(f"{name} is a stage of Memory Portal's own; choose another name.")
    store, created = Store.objects.get_or_create(organisation=organisation, name=name, defaults=details)
    if not created:
        raise Conflict(f"This organisation has a store named {name}; remove it first, or choose another name.")
    return store
