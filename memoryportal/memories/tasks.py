from django.utils import timezone
from procrastinate.contrib.django import app

from memoryportal.memories.index_rebuild import rebuild_index
from memoryportal.memories.vectors import sweep


@app.periodic(cron="* * * * * */15")
@app.task(name="sweep_vectors", queueing_lock="sweep_vectors", lock="sweep_vectors")
def sweep_vectors(timestamp: int) -> None:
    sweep(timezone.now(), seconds=12)


@app.periodic(cron="* * * * * */15")
@app.task(name="rebuild_index", queueing_lock="rebuild_index", lock="rebuild_index")
def go_on_rebuilding(timestamp: int) -> None:
    rebuild_index(seconds=14)
