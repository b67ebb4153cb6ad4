from django.utils import timezone
from procrastinate.contrib.django import app

from memoryportal.deletion.ageing import expire_records, expire_turns, prune_unused
from memoryportal.deletion.erased_subjects import forget_erased_subjects
from memoryportal.deletion.exposures import drop_old_exposures
from memoryportal.deletion.scrub import scrub_if_due
from memoryportal.memories.idempotency import drop_old_keys
from memoryportal.memories.investigations import drop_ended_investigations

EVERY_15_SECONDS = "* * * * * */15"


@app.periodic(cron=EVERY_15_SECONDS)
@app.task(name="expire")
def expire(timestamp: int) -> None:
    expire_records(timezone.now())
    expire_turns(timezone.now())
    prune_unused(timezone.now())
    drop_ended_investigations(timezone.now())
    drop_old_keys(timezone.now())
    drop_old_exposures(timezone.now())
    forget_erased_subjects()


@app.periodic(cron=EVERY_15_SECONDS)
@app.task(name="scrub")
def nightly_scrub(timestamp: int) -> None:
    """Looks all day, so that a server which was off at the set time catches up."""
    scrub_if_due()
