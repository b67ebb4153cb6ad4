"""Sends anomalies by signed webhook or mail. A delivery's row says when to try it, so it outlasts a lost job."""

import time
from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from memoryportal.accounts.mail import can_send_mail, send
from memoryportal.alerts.models import Anomaly, Delivery, DeliveryStatus, Rule
from memoryportal.host.home import public_url
from memoryportal.signing.webhooks import Refused, Undelivered, post_signed

PATIENCE = timedelta(days=3)
DELIVERY_LIFE = timedelta(days=90)


def describe(anomaly: Anomaly, *, name: str | None = None) -> str:
    """`name` stands for the staff member's id, on a page. No alert carries a name."""
    sentences = {
        Rule.STAFF_OPENED_MANY: _("People opened within an hour by %(about)s: %(count)d."),
        Rule.FAILED_CREDENTIALS: _("Credentials refused within five minutes: %(count)d."),
        Rule.MASS_DELETION: _("Records deleted within ten minutes through %(about)s: %(count)d."),
        Rule.FAILING_STORE: _("Deletions that have not reached the store %(about)s: %(count)d."),
    }
    return sentences[Rule(anomaly.rule)] % {"about": name or anomaly.about, "count": anomaly.count}


def deliver_due(now: datetime) -> None:
    for delivery in Delivery.objects.filter(due_at__lte=now).select_related("anomaly__organisation"):
        # Putting it off first keeps a second worker away, and is the retry if this attempt fails or is killed.
        wait = min(timedelta(seconds=10 * 2 ** min(len(delivery.attempts), 20)), timedelta(hours=1))
        if Delivery.objects.filter(pk=delivery.pk, due_at=delivery.due_at).update(due_at=timezone.now() + wait):
            _attempt(delivery)


def prune_deliveries(now: datetime) -> None:
    Delivery.objects.filter(finished_at__lt=now - DELIVERY_LIFE).delete()


def _attempt(delivery: Delivery) -> None:
    now, started, error = timezone.now(), time.perf_counter(), None
    row, is_final = Delivery.objects.filter(pk=delivery.pk), now - delivery.anomaly.at >= PATIENCE
    try:
        (_post if delivery.channel == "webhook" else _mail)(delivery.anomaly)
    except Refused as refusal:
        error, is_final = str(refusal), is_final or refusal.is_final
        row.filter(due_at__lt=now + refusal.wait).update(due_at=now + refusal.wait)
    except Undelivered as failure:
        error = str(failure)
    attempt = {"at": now.isoformat(), "duration_ms": round((time.perf_counter() - started) * 1000), "error": error}
    row.update(attempts=[*delivery.attempts, attempt])
    if error is None or is_final:
        row.update(status=DeliveryStatus.FAILED if error else DeliveryStatus.DELIVERED, due_at=None, finished_at=now)


def _post(anomaly: Anomaly) -> None:
    organisation = anomaly.organisation
    if not organisation.alert_webhook:
        raise Undelivered("alert_webhook is not set")
    message = {
        "type": "anomaly.detected",
        "id": anomaly.public_id,
        "organisation": organisation.slug,
        "rule": anomaly.rule,
        "about": anomaly.about,
        "count": anomaly.count,
        "at": f"{anomaly.at:%Y-%m-%dT%H:%M:%SZ}",
        "text": describe(anomaly),
    }
    status, _body = post_signed(
        organisation.alert_webhook, message, secret=organisation.signing_secret, message_id=anomaly.public_id
    )
    if not 200 <= status < 300:
        raise Undelivered(f"the webhook answered {status}")


def _mail(anomaly: Anomaly) -> None:
    organisation = anomaly.organisation
    if not (organisation.alert_email and can_send_mail()):
        raise Undelivered("alert_email or MEMORYPORTAL_EMAIL_URL is not set")
    body = f"{describe(anomaly)}\n\n{public_url()}/admin/operations"
    try:
        send(f"Memory Portal, {organisation.slug}: {anomaly.rule}", body, to=organisation.alert_email)
    except (OSError, ValueError) as error:
        raise Undelivered(f"the mail failed with {type(error).__name__}") from None
