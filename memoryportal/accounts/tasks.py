from datetime import timedelta

from django.utils import timezone
from procrastinate.contrib.django import app

from memoryportal.accounts.installation import installation_id
from memoryportal.accounts.models import Credential
from memoryportal.accounts.passwords import forget_old_attempts
from memoryportal.accounts.sent_forms import forget_old_forms
from memoryportal.audit.sealing import seal


@app.periodic(cron="7 * * * *")
@app.task(name="forget_spent_credentials")
def forget_spent_credentials(timestamp: int) -> None:
    """An application may mint a token for every conversation. A revoked row stays, since others die by it."""
    Credential.objects.filter(expires_at__lt=timezone.now() - timedelta(days=1), revoked_at=None).delete()
    forget_old_attempts()
    forget_old_forms()


@app.periodic(cron="* * * * * */15")
@app.task(name="seal_access_log")
def seal_access_log(timestamp: int) -> None:
    seal(installation_id())
