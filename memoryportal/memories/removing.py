"""Takes records and versions out of every table here. The caller holds the person's lock and writes the receipt."""

from collections.abc import Collection

from memoryportal.db.calls import send_sql


def remove_versions(version_keys: Collection[int], *, records: Collection[int]) -> None:
    """`records` are those that go with them."""
    send_sql("memories_remove", list(version_keys), list(records))
