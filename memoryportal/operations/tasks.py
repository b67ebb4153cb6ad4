from datetime import timedelta

from django.utils import timezone
from procrastinate.contrib.django import app

from memoryportal.operations.models import FailedCredentials
from memoryportal.operations.totals import roll_up


@app.periodic(cron="17 * * * *")
@app.task(name="roll_up")
def roll_up_old_events(timestamp: int) -> None:
    roll_up(timezone.now())
    FailedCredentials.objects.filter(minute__lt=timezone.now() - timedelta(days=1)).delete()
