"""Tells an application which records to remove from a store that only it can reach."""

import math

from memoryportal.deletion.models import Store
from memoryportal.deletion.purgers.order import NotPurged, Order
from memoryportal.signing.webhooks import Undelivered, post_signed

IDS_A_CALL = 1_000


def calls_needed(order: Order) -> int:
    return math.ceil(max(len(order.record_ids), len(order.external_ids)) / IDS_A_CALL)


def job_id_of(stage_job_id: str, call: int) -> str:
    """Each call has an id of its own, so that completing one says nothing about the others."""
    return f"{stage_job_id}-{call}" if call else stage_job_id


def send(store: Store, order: Order, *, stage_job_id: str, call: int) -> bool:
    """True if the store has purged these ids, and false if it will say so later."""
    part, job_id = slice(call * IDS_A_CALL, (call + 1) * IDS_A_CALL), job_id_of(stage_job_id, call)
    message = {
        "type": "memory.deleted",
        "receipt_id": order.receipt_id,
        "job_id": job_id,
        "subject": order.subject,
        "record_ids": order.record_ids[part],
        "external_ids": order.external_ids[part],
    }
    try:
        status, _body = post_signed(store.address, message, secret=store.options["secret"], message_id=job_id)
    except Undelivered as error:
        raise NotPurged(str(error)) from None
    if status not in (200, 202, 204):
        raise NotPurged(f"the webhook answered {status}")
    return status != 202
