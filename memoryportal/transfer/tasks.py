from django.utils import timezone
from procrastinate.contrib.django import app

from memoryportal.transfer.uploads import discard_abandoned


@app.periodic(cron="*/5 * * * *")
@app.task(name="discard_abandoned_uploads")
def discard_abandoned_uploads(timestamp: int) -> None:
    discard_abandoned(timezone.now())
