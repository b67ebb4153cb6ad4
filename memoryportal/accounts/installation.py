"""Whether this secret key belongs with this database."""

from django.db import connection

from memoryportal.accounts.models import Installation, Organisation
from memoryportal.core.errors import Conflict
from memoryportal.core.ids import new_id
from memoryportal.signing.fingerprints import fingerprint


def is_empty() -> bool:
    return Installation._meta.db_table not in connection.introspection.table_names()


def has_organisations() -> bool:
    return not is_empty() and Organisation.objects.exists()


def installation_id() -> str:
    return Installation.objects.get().public_id


def key_check() -> bytes:
    return fingerprint("key check")


def require_same_secret_key() -> None:
    """With another key, search would find nothing and deleted memories could be learned again."""
    first_time = {"key_check": key_check(), "public_id": new_id("ins")}
    installation, _ = Installation.objects.get_or_create(pk=1, defaults=first_time)
    if bytes(installation.key_check) != key_check():
        raise Conflict(
            "This database was set up with another secret key; set MEMORYPORTAL_SECRET_KEY to that key, "
            "which is in the file secret_key in the home that first used the database."
        )
