from django.utils import timezone

from memoryportal.db.calls import run_sql

NO_ORGANISATION = 0
_COUNT = """
INSERT INTO operations_failedcredentials AS failed (organisation_id, minute, count) VALUES (%(whose)s, %(minute)s, 1)
ON CONFLICT (minute, organisation_id) DO UPDATE SET count = failed.count + 1
"""


def count_failed_credential(organisation_id: int | None) -> None:
    minute = timezone.now().replace(second=0, microsecond=0)
    run_sql(_COUNT, {"whose": organisation_id or NO_ORGANISATION, "minute": minute})
