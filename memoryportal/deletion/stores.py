"""The other places that a deletion must reach. Only the operator declares them, since the server will call them."""

import re
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import urlsplit

import psycopg
import redis
from django.db.models import Count, Max, Q, QuerySet
from psycopg.conninfo import conninfo_to_dict
from pydantic import Field

from memoryportal.accounts.models import Organisation
from memoryportal.core.errors import Conflict, Invalid, NotFound
from memoryportal.core.ids import new_secret
from memoryportal.core.limits import Label, WebAddress, checked
from memoryportal.deletion.models import Stage, StageStatus, Store, StoreKind
from memoryportal.deletion.purgers import table_rows
from memoryportal.deletion.purgers.order import NotPurged

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,62}")


def add_retention(organisation: Organisation, name: str, *, days: int) -> Store:
    checked(Annotated[int, Field(ge=0, le=36_500)], days, name="retention-days")
    return _add(organisation, name, kind=StoreKind.RETENTION, retention_days=days)


def add_webhook(organisation: Organisation, name: str, *, url: str) -> Store:
    checked(WebAddress, url, name="webhook")
    return _add(organisation, name, kind=StoreKind.WEBHOOK, address=url, options={"secret": new_secret()})


def add_redis(organisation: Organisation, name: str, *, url: str, pattern: str) -> Store:
    try:
        redis.ConnectionPool.from_url(url)
    except ValueError:
        raise Invalid("--redis must be an address such as redis://host:6379/0.") from None
    if "{subject}" not in checked(Label, pattern, name="pattern") or pattern[0] in "*?[{":
        # With no fixed beginning, deleting one shared record would empty the whole cache.
        raise Invalid("--pattern must begin with fixed text and hold {subject}, as in 'answers:{subject}:*'.")
    return _add(organisation, name, kind=StoreKind.REDIS, address=url, options={"pattern": pattern})


def add_postgres(organisation: Organisation, name: str, *, url: str, table: str, column: str, match: str) -> Store:
    try:
        conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        raise Invalid("--postgres must be an address such as postgres://user:password@host/name.") from None
    options = {"table": table, "column": column, "match": match}
    for option, value in options.items():
        if "%" in checked(Label, value, name=option):
            raise Invalid(f"--{option} must not hold a per cent sign.")
    return _add(organisation, name, kind=StoreKind.POSTGRES, address=url, options=options)


def trouble_with(store: Store) -> str | None:
    """Why a purge would fail just now, for the kinds that can be tried without deleting anything."""
    try:
        if store.kind == StoreKind.REDIS:
            from memoryportal.deletion.purgers import (
                redis_keys,  # Slow to import, and many installations have no cache.
            )

            redis_keys.check(store)
        elif store.kind == StoreKind.POSTGRES:
            table_rows.check(store)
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


def remove_store(organisation: Organisation, name: str) -> None:
    """Receipts keep their stage. One that was still queued fails, and can be retried if the name is added again."""
    get_store(organisation, name).delete()
    queued = Stage.objects.filter(receipt__organisation=organisation, store=name, status=StageStatus.QUEUED)
    queued.update(status=StageStatus.FAILED, error="the store was removed")


def _host_of(store: Store) -> str | None:
    with suppress(ValueError):
        return urlsplit(store.address).hostname
    return None


def _add(organisation: Organisation, name: str, **details: object) -> Store:
    if not _NAME.fullmatch(name):
        raise Invalid("A store's name is a letter and then letters, digits, _ or -, as in response_cache.")
    if name in (StoreKind.SEARCH_INDEX, StoreKind.DATABASE_FILES):
        raise Invalid(f"{name} is a stage of Memory Portal's own; choose another name.")
    store, created = Store.objects.get_or_create(organisation=organisation, name=name, defaults=details)
    if not created:
        raise Conflict(f"This organisation has a store named {name}; remove it first, or choose another name.")
    return store
