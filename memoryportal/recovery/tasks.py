"""What the worker does to get over a crash."""

from procrastinate.contrib.django import app
from procrastinate.jobs import Status

from memoryportal.recovery.ledger_sync import sync_with_ledger

HEARTBEAT_SECONDS = 2
SILENCE_SECONDS = 10  # Every job may run twice, so taking a slow worker for a dead one does no harm.


@app.periodic(cron="* * * * * */5")
@app.task(name="retry_stalled_jobs")
async def retry_stalled_jobs(timestamp: int) -> None:
    for job in await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=SILENCE_SECONDS):
        if "timestamp" in job.task_kwargs:  # A periodic job's next turn is its retry.
            await app.job_manager.finish_job(job, Status.FAILED, delete_job=True)
        else:
            await app.job_manager.retry_job(job)


@app.periodic(cron="*/5 * * * *")
@app.task(name="catch_up")
def catch_up_with_ledger(timestamp: int) -> None:
    """For a database that is rolled back under a running server."""
    sync_with_ledger()
