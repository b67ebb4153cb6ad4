"""Takes a stage from queued to purged. The stage's row is the truth; a job only says when to look at it again."""

import re
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet, Value
from django.db.models.functions import Coalesce
from django.utils import timezone
from procrastinate import RetryStrategy
from procrastinate.contrib.django import app

from memoryportal.accounts.models import Status
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.core.errors import NotFound
from memoryportal.deletion.fair_share import turn_at
from memoryportal.deletion.models import Basis, Receipt, Stage, StageStatus, Store
from memoryportal.deletion.stores import webhook
from memoryportal.deletion.stores.kind import PATIENCE, NeverPurged, NotPurged, Order
from memoryportal.deletion.stores.registry import REMOTE_KINDS

LONGEST_WAIT = timedelta(hours=1)
WAIT_FOR_A_BUSY_STORE = timedelta(seconds=5)
STORES_QUEUE = "stores"
SECONDS_BEFORE_ANSWER = 1.5
SECONDS_IN_A_JOB = 300

_JOB_ID = re.compile(r"(job_[0-9a-f]{24})(?:-([1-9][0-9]{0,6}))?")


def enqueue(stage: Stage, *, at: datetime | None = None) -> None:
    run_stage.configure(schedule_at=at).defer(job_id=stage.job_id)


def start(stage: Stage, now: datetime) -> None:
    """The job of a store that is tried at once gives that attempt time to finish."""
    if kind := REMOTE_KINDS.get(stage.kind):
        enqueue(stage, at=now + timedelta(seconds=2 * SECONDS_BEFORE_ANSWER) if kind.is_tried_at_once else None)


def try_caches(receipt: Receipt) -> Receipt:
    """Call it after the commit. Returns the receipt as it is afterwards: the same object, if there was none to try."""
    caches = [name for name, kind in REMOTE_KINDS.items() if kind.is_tried_at_once]
    if receipt.opened and all(stage.kind not in caches for stage in receipt.opened):
        return receipt
    for stage in _queued().filter(receipt__public_id=receipt.public_id, kind__in=caches):
        _attempt(stage, seconds=SECONDS_BEFORE_ANSWER)
    return Receipt.objects.of(receipt.person).get(public_id=receipt.public_id)


# The retry here is for our own failures, such as a lost database. A store's failure is scheduled below.
@app.task(name="run_stage", queue=STORES_QUEUE, retry=RetryStrategy(wait=5))
def run_stage(job_id: str) -> None:
    stage = _queued().filter(job_id=job_id).first()
    if stage is None:
        return
    with turn_at((stage.receipt.organisation_id, stage.store)) as granted:
        if not granted:
            return enqueue(stage, at=timezone.now() + WAIT_FOR_A_BUSY_STORE)
        asked_for = _attempt(stage, seconds=SECONDS_IN_A_JOB)
    with transaction.atomic():
        stage = Stage.objects.select_for_update().get(pk=stage.pk)
        now = timezone.now()
        if stage.status != StageStatus.QUEUED or stage.due_at is None:
            return
        if now >= stage.due_at:
            stage.status, stage.error = StageStatus.FAILED, stage.error or "the store never said that it had finished"
        else:
            wait = max(min(timedelta(seconds=3 * 2 ** min(stage.attempts, 20)), LONGEST_WAIT), asked_for)
            enqueue(stage, at=min(now + wait, stage.due_at) if stage.error else stage.due_at)
        stage.attempts += 1
        stage.save(update_fields=["status", "error", "attempts"])


def complete_job(principal: Principal, job_id: str) -> str:
    """For a webhook that answered 202. Returns the status of its whole stage."""
    principal.require(Ability.COMPLETE_JOBS)
    if parts := _JOB_ID.fullmatch(job_id):
        stages = Stage.objects.filter(receipt__organisation=principal.organisation, kind=webhook.Webhook.name)
        stage, call = stages.filter(job_id=parts[1]).first(), int(parts[2] or 0)
        if stage and call < webhook.calls_needed(order := _order_of(stage.receipt)):
            return webhook.record_answer(stage, order, call, purged=True)
    raise NotFound("There is no such job; send the job_id from the webhook's body.")


def retry_store(store: Store) -> int:
    return retry_failed(Stage.objects.filter(receipt__organisation=store.organisation_id, store=store.name))


@transaction.atomic
def retry_failed(stages: QuerySet[Stage]) -> int:
    """Gives each failed stage another three days."""
    failed = list(stages.filter(status=StageStatus.FAILED, kind__in=REMOTE_KINDS).select_for_update(of=["self"]))
    for stage in failed:
        stage.status, stage.due_at = StageStatus.QUEUED, timezone.now() + PATIENCE
        stage.attempts, stage.error, stage.failing_since, stage.calls_accepted = 0, None, None, []
        stage.save()
        enqueue(stage)
    return len(failed)


def _queued() -> QuerySet[Stage]:
    return Stage.objects.filter(status=StageStatus.QUEUED).select_related("receipt__person")


def _attempt(stage: Stage, *, seconds: float) -> timedelta:
    """Returns the wait that the store asked for. No transaction is open meanwhile, so it holds up nothing else."""
    order, unfinished = _order_of(stage.receipt), Stage.objects.filter(pk=stage.pk).exclude(status=StageStatus.PURGED)
    store = Store.objects.filter(organisation=stage.receipt.organisation_id, name=stage.store, kind=stage.kind).first()
    try:
        if store is None:
            raise NeverPurged("the store is not declared")
        removed = REMOTE_KINDS[stage.kind].purge(store, order, stage, seconds=seconds)
    except NotPurged as error:
        outcome = {"status": StageStatus.FAILED} if isinstance(error, NeverPurged) else {}
        unfinished.update(**outcome, error=str(error), failing_since=Coalesce("failing_since", Value(timezone.now())))
        return error.wait
    else:
        done = {
            "status": StageStatus.PURGED,
            "basis": Basis.VERIFIED,
            "removed": removed,
            "finished_at": timezone.now(),
        }
        unfinished.update(**({} if removed is None else done), error=None, failing_since=None)
        return timedelta(0)


def _order_of(receipt: Receipt) -> Order:
    return Order(
        receipt_id=receipt.public_id,
        subject=None if receipt.is_moderation else receipt.person.subject,
        is_anonymous=receipt.is_moderation,
        is_erased=receipt.person.status == Status.ERASED,
        for_everyone=receipt.had_shared,
        record_ids=receipt.record_ids,
        external_ids=receipt.external_ids,
        conversation_ids=receipt.conversation_ids or [],
        turns=receipt.turns or [],
    )
