from django.utils import timezone
from procrastinate.contrib.django import app

from memoryportal.memories.vectors import sweep


@app.periodic(cron="* * * * * */15")
@app.task(name="sweep_vectors", queueing_lock="sweep_vectors", lock="sweep_vectors")
def sweep_vectors(timestamp: int) -> None:
    sweep(timezone.now(), seconds=12)
