from django.utils import timezone
from procrastinate.contrib.django import app

from memoryportal.learning.requesting import drop_old_learnings  # This also registers the job that learns.


@app.periodic(cron="17 * * * *")
@app.task(name="drop_old_learnings")
def drop_old(timestamp: int) -> None:
    drop_old_learnings(timezone.now())
