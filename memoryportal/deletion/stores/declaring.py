"""Declares stores. Only the operator can, since the server will call them."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.db.models import Count, Max, Q, QuerySet

from memoryportal.accounts.models import Organisation
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import log_for_organisation
from memoryportal.audit.models import Action
from memoryportal.core.errors import Conflict, Invalid, NotFound
from memoryportal.core.limits import Label, checked
from memoryportal.deletion.models import Stage, StageStatus, Store
from memoryportal.deletion.stores.kind import Kind, NotPurged
from memoryportal.deletion.stores.registry import KINDS, REMOTE_KINDS

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,62}")
_RESERVED = ("search_index", "database_files")  # An application may well have a vector_index of its own.


@transaction.atomic
def add_store(organisation: Organisation, name: str, flags: dict[str, Any]) -> Store:
    """`flags` are those given to `store add`, which choose the kind."""
    kind = _kind_with(flags)
    details = {"kind": kind.name, **kind.declare(flags)}
    if not _NAME.fullmatch(name):
        raise Invalid("A store's name is a letter and then letters, digits, _ or -, as in response_cache.")
    if name in _RESERVED:
        raise Invalid(f"{name} is a stage of Memory Portal's own; choose another name.")
    store, created = Store.objects.get_or_create(organisation=organisation, name=name, defaults=details)
    if not created:
        raise Conflict(f"This organisation has a store named {name}; remove it first, or choose another name.")
    _log(store, "added")
    return store


def add_retention(organisation: Organisation, name: str, *, days: int) -> Store:
    return add_store(organisation, name, {"retention-days": days})


def add_webhook(organisation: Organisation, name: str, *, url: str) -> Store:
    return add_store(organisation, name, {"webhook": url})


def add_redis(organisation: Organisation, name: str, *, url: str, pattern: str) -> Store:
    return add_store(organisation, name, {"redis": url, "pattern": pattern})


def add_postgres(organisation: Organisation, name: str, *, url: str, table: str, column: str, match: str) -> Store:
    return add_store(organisation, name, {"postgres": url, "table": table, "column": column, "match": match})


def trouble_with(store: Store) -> str | None:
    """Why a purge would fail just now, for the kinds that can be tried without deleting anything."""
    try:
        if store.kind in REMOTE_KINDS:
            REMOTE_KINDS[store.kind].check(store)
    except NotPurged as error:
        return str(error)
    return None


def list_stores(organisation: Organisation) -> QuerySet[Store]:
    return Store.objects.filter(organisation=organisation).order_by("pk")


def describe_stores(organisation: Organisation) -> list[dict[str, Any]]:
    """With each one's backlog, and without its secrets."""
    unfinished = Stage.objects.filter(
        receipt__organisation=organisation, status__in=[StageStatus.QUEUED, StageStatus.FAILED]
    )
    return [
        {
            "name": store.name,
            "kind": store.kind,
            "retention_days": store.retention_days,
            "host": _host_of(store),
            **unfinished.filter(store=store.name).aggregate(
                queued=Count("pk", filter=Q(status=StageStatus.QUEUED)),
                failed=Count("pk", filter=Q(status=StageStatus.FAILED)),
                error=Max("error"),
            ),
        }
        for store in list_stores(organisation)
    ]


def get_store(organisation: Organisation, name: str) -> Store:
    store = list_stores(organisation).filter(name=checked(Label, name, name="name")).first()
    if store is None:
        raise NotFound("This organisation has no store of that name; `store list` shows the names.")
    return store


@transaction.atomic
def remove_store(organisation: Organisation, name: str) -> None:
    """Receipts keep their stage. One that was still queued fails, and can be retried if the name is added again."""
    store = get_store(organisation, name)
    _log(store, "removed")
    store.delete()
    queued = Stage.objects.filter(receipt__organisation=organisation, store=name, status=StageStatus.QUEUED)
    queued.update(status=StageStatus.FAILED, error="the store was removed")


def _log(store: Store, what: str) -> None:
    facts = {"kind": store.kind, "host": _host_of(store), "retention_days": store.retention_days}
    operator = Principal.operator_of(store.organisation)
    log_for_organisation(operator, Action.STORE, records=0, what=what, store=store.name, **facts)


def _host_of(store: Store) -> str | None:
    with suppress(ValueError):
        return urlsplit(store.address).hostname
    return None


def _kind_with(flags: dict[str, Any]) -> Kind:
    declarable = [kind for kind in KINDS.values() if kind.flags]
    chosen = [kind for kind in declarable if kind.flags[0] in flags]
    if len(chosen) != 1:
        raise Invalid(f"Give exactly one of {_listed([kind.flags[0] for kind in declarable])}.")
    (kind,) = chosen
    if missing := [flag for flag in kind.flags if flag not in flags]:
        raise Invalid(f"{_listed(list(kind.flags))} go together, so add {_listed(missing)}.")
    if stray := [flag for flag in flags if flag not in (*kind.flags, *kind.optional_flags)]:
        raise Invalid(f"--{kind.flags[0]} does not go together with {_listed(stray)}, so leave that out.")
    return kind


def _listed(flags: list[str]) -> str:
    *others, last = (f"--{flag}" for flag in flags)
    return f"{', '.join(others)} and {last}" if others else last
