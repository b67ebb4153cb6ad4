"""Tells an application what to remove from a store that only it can reach."""

import math
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memoryportal.core.ids import new_secret
from memoryportal.core.limits import WebAddress, checked
from memoryportal.deletion.models import Basis, Stage, StageStatus, Store
from memoryportal.deletion.stores.kind import Loss, NeverPurged, NotPurged, Order, RemoteKind
from memoryportal.signing.webhooks import Refused, Undelivered, post_signed

IDS_A_CALL = 1_000


class Webhook(RemoteKind):
    name, flags = "webhook", ("webhook",)
    when_purged = _("The application says that it has removed its copies. We cannot check that.")

    def declare(self, flags: dict[str, Any]) -> dict[str, Any]:
        return {"address": checked(WebAddress, flags["webhook"], name="webhook"), "options": {"secret": new_secret()}}

    def is_reached(self, store: Store, loss: Loss) -> bool:
        return loss.has_versions or loss.has_conversation_parts

    def purge(self, store: Store, order: Order, stage: Stage, *, seconds: float) -> None:
        if order.subject is None and not order.is_anonymous:  # Its "purged" would be about nobody.
            if order.is_erased:
                raise NeverPurged("the erased person's subject has been forgotten, so remove their copies by hand")
            raise NotPurged("the person is newer than the restored backup, so their subject is not known yet")
        for call in sorted(set(range(calls_needed(order))) - {*stage.calls_purged, *stage.calls_accepted}):
            record_answer(stage, order, call, purged=_send(store, order, str(stage.job_id), call))


def calls_needed(order: Order) -> int:
    most = max(len(order.record_ids), len(order.external_ids), len(order.conversation_ids), len(order.turns))
    return math.ceil(most / IDS_A_CALL)


@transaction.atomic
def record_answer(stage: Stage, order: Order, call: int, *, purged: bool) -> str:
    """Returns the stage's status. It locks, since `complete` can arrive before the 202 that announced it is saved."""
    stage = Stage.objects.select_for_update().get(pk=stage.pk)
    answered = stage.calls_purged if purged else stage.calls_accepted
    if call not in answered:
        answered.append(call)
    if len(stage.calls_purged) == calls_needed(order) and stage.status != StageStatus.PURGED:
        stage.status, stage.basis, stage.finished_at = StageStatus.PURGED, Basis.ACKNOWLEDGED, timezone.now()
        stage.error = stage.failing_since = None
    stage.save()
    return stage.status


def _send(store: Store, order: Order, stage_job_id: str, call: int) -> bool:
    """True if the store has purged this part, and false if it will say so later."""
    part = slice(call * IDS_A_CALL, (call + 1) * IDS_A_CALL)
    job_id = f"{stage_job_id}-{call}" if call else stage_job_id  # Completing one call says nothing of the others.
    message: dict[str, Any] = {
        "type": "memory.deleted",
        "receipt_id": order.receipt_id,
        "job_id": job_id,
        "subject": order.subject,
        "record_ids": order.record_ids[part],
        "external_ids": order.external_ids[part],
    }
    if order.conversation_ids or order.turns:
        message["conversation_ids"] = order.conversation_ids[part]
        message["turns"] = [{"conversation_id": name, "turn": turn} for name, turn in order.turns[part]]
    try:
        status, _body = post_signed(store.address, message, secret=store.options["secret"], message_id=job_id)
    except Refused as error:
        raise (NeverPurged if error.is_final else NotPurged)(str(error), wait=error.wait) from None
    except Undelivered as error:
        raise NotPurged(str(error)) from None
    if status not in (200, 202, 204):
        raise NotPurged(f"the webhook answered {status}")
    return status != 202
