"""A check-up goes through the review one item at a time.

The next item is always picked afresh, so it follows whatever the assistant, or another tab, has done meanwhile.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from memoryportal.accounts.people import lock_person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.core.errors import Conflict
from memoryportal.core.hints.flags import Flag
from memoryportal.deletion.of_records import OneRecord
from memoryportal.deletion.on_request import delete
from memoryportal.deletion.receipts import ReceiptView, get_receipt
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.models import Version
from memoryportal.memories.visibility import OwnRecord
from memoryportal.memories.write import confirm_records, correct_record
from memoryportal.review.models import CheckUp
from memoryportal.review.overview import survey_and_keep
from memoryportal.review.picking import Item
from memoryportal.review.survey import ShownItem, show_items

MOST_STEPS = 20  # About five minutes' worth.


class Choice(StrEnum):
    RIGHT = "right"
    CHANGED = "changed"
    DELETED = "deleted"
    SKIPPED = "skipped"


class NoQuestion(Enum):
    FINISHED = auto()
    NOT_NEEDED = auto()


class Step(NamedTuple):
    choice: Choice
    ids: Sequence[str]  # The records that it settled.
    receipt_id: str | None = None


@dataclass(frozen=True)
class Question:
    shown: ShownItem
    number: int
    total: int


@dataclass(frozen=True)
class Ending:
    records: Counter[str]  # By choice.
    receipts: list[ReceiptView]
    waiting: int  # Items that are left, the skipped among them.


def next_question(principal: Principal, *, about: Sequence[str] = ()) -> Question | NoQuestion:
    """Begins, resumes or finishes a check-up. `about` asks for the item of those records, if there still is one."""
    principal.require(Ability.WRITE)
    items = survey_and_keep(principal).items
    with transaction.atomic():
        check_up = _open_one(principal, or_begin=bool(items))
        if check_up is None:
            return NoQuestion.NOT_NEEDED
        steps = _steps_of(check_up)
        skipped = {id_ for step in steps if step.choice == Choice.SKIPPED for id_ in step.ids}
        left = [item for item in items if skipped.isdisjoint(item.ids)]
        total = min(len(steps) + len(left), MOST_STEPS)
        if len(steps) >= total:
            check_up.finished_at = timezone.now()
            check_up.save(update_fields=["finished_at"])
            log_access(principal, Action.CHECK_UP_FINISHED)
            return NoQuestion.FINISHED
    wanted = [item for item in left if item.ids == list(about)] or left
    for shown in show_items(principal, wanted[:1], evidence_limit=0):
        return Question(shown, len(steps) + 1, total)
    return next_question(principal)  # It was deleted a moment ago.


def last_ending(principal: Principal) -> Ending | None:
    principal.require(Ability.WRITE)
    for check_up in CheckUp.objects.owned_by(principal).exclude(finished_at=None):
        return _ending(principal, _steps_of(check_up), survey_and_keep(principal).items)
    return None


def keep(principal: Principal, ids: Sequence[str]) -> None:
    _require_as_shown(principal, ids)
    confirm_records(principal, ids)
    _note(principal, Step(Choice.RIGHT, ids))


def skip(principal: Principal, ids: Sequence[str]) -> None:
    if all(version.confirmed_at for version in _require_as_shown(principal, ids)):
        raise _moved_on()
    _note(principal, Step(Choice.SKIPPED, ids))


def change(principal: Principal, version_id: str, text: str) -> OwnRecord:
    """The person has just written the new wording, so it is not asked about again, unless it may hold a secret."""
    _require_as_shown(principal, [version_id])
    changed = correct_record(principal, version_id, text=text, evidence_limit=0)
    if Flag.SECRET not in changed.flags:
        confirm_records(principal, [changed.id])
    _note(principal, Step(Choice.RIGHT if changed.id == version_id else Choice.CHANGED, [version_id]))
    return changed


def delete_one(principal: Principal, asked: OneRecord, *, keeping: Sequence[str], seal: str | None) -> None:
    """`keeping` is the other of a pair. If an old tab's choice is one that has gone since, nothing is deleted."""
    _require_as_shown(principal, [asked.version_id, *keeping])
    receipt = delete(principal, asked, seal=seal)
    if kept := [id_ for id_ in keeping if id_ not in asked.others]:
        confirm_records(principal, kept)
    _note(principal, Step(Choice.DELETED, [asked.version_id], receipt.receipt_id))


remove = delete_one  # Its name in 0.2.0.


def _require_as_shown(principal: Principal, ids: Sequence[str]) -> list[Version]:
    principal.require(Ability.WRITE)
    versions = list(RecordFilter().own(principal).filter(public_id__any=ids))
    if len(versions) != len(ids):
        raise _moved_on()
    return versions


def _moved_on() -> Conflict:
    return Conflict("One of these records has been changed, deleted or settled since it was shown.", code="moved_on")


@transaction.atomic
def _note(principal: Principal, step: Step) -> None:
    if check_up := _open_one(principal, or_begin=False):
        others = [each for each in _steps_of(check_up) if each.ids != list(step.ids)]  # An old tab may answer again.
        check_up.steps = [*others, step]
        check_up.save(update_fields=["steps"])


def _open_one(principal: Principal, *, or_begin: bool) -> CheckUp | None:
    person = lock_person(principal.person)
    own = CheckUp.objects.of(person)
    if (check_up := own.filter(finished_at=None).first()) or not or_begin:
        return check_up
    own.delete()
    log_access(principal, Action.CHECK_UP_BEGUN)
    return own.create(organisation_id=person.organisation_id, person=person)


def _steps_of(check_up: CheckUp) -> list[Step]:
    return [Step(Choice(choice), ids, receipt_id) for choice, ids, receipt_id in check_up.steps]


def _ending(principal: Principal, steps: Sequence[Step], items: Sequence[Item]) -> Ending:
    receipts = [get_receipt(principal, step.receipt_id) for step in steps if step.receipt_id]
    records = Counter(step.choice.value for step in steps if not step.receipt_id for _ in step.ids)
    # A skipped pair counts once, as it does in `waiting`.
    records[Choice.SKIPPED] = sum(step.choice == Choice.SKIPPED for step in steps)
    records[Choice.DELETED] = sum(receipt.primary_deleted for receipt in receipts)
    return Ending(records, receipts, len(items))
