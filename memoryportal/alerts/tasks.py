from django.utils import timezone
from procrastinate.contrib.django import app

from memoryportal.alerts.delivery import deliver_due, prune_deliveries
from memoryportal.alerts.rules import raise_anomalies
from memoryportal.deletion.stages import STORES_QUEUE


@app.periodic(cron="* * * * * */15")
@app.task(name="alert", queue=STORES_QUEUE)
def alert(timestamp: int) -> None:
    raise_anomalies(timezone.now())
    deliver_due(timezone.now())
    prune_deliveries(timezone.now())
