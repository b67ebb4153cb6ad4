from procrastinate import RetryStrategy
from procrastinate.contrib.django import app

from memoryportal.ledger.folder import copy_out


@app.task(name="copy_ledger", retry=RetryStrategy(wait=5))
def copy_ledger() -> None:
    copy_out()
