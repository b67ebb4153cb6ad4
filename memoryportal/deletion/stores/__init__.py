"""The places that a deletion must reach. Each kind is a module here, and a line in registry.py."""

from memoryportal.deletion.stores.declaring import (
    add_postgres,
    add_redis,
    add_retention,
    add_store,
    add_webhook,
    describe_stores,
    get_store,
    list_stores,
    remove_store,
    trouble_with,
)

__all__ = [
    "add_postgres", "add_redis", "add_retention", "add_store", "add_webhook", "describe_stores", "get_store",
    "list_stores", "remove_store", "trouble_with",
]  # fmt: skip
