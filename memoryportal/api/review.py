"""The records that deserve a person's attention, and confirming several at once."""

from django.http import HttpResponse
from ninja import Query

from memoryportal.answers.base import Answer
from memoryportal.answers.records import Record, own_record
from memoryportal.api.memories import Shown
from memoryportal.api.routing import ApiRequest, StrictRouter
from memoryportal.core.limits import Ids, Input, PageSize
from memoryportal.memories.write import confirm_records
from memoryportal.review.picking import Reason
from memoryportal.review.survey import get_review

router = StrictRouter(tags=["The check-up"])


class ReviewQuery(Shown):
    limit: PageSize = 20


class Confirmation(Input):
    ids: Ids


class ReviewSummary(Answer):
    total: int
    shared: int
    inferred: int
    unconfirmed: int


class ReviewItem(Answer):
    reason: Reason
    records: list[Record]


class Review(Answer):
    summary: ReviewSummary
    items: list[ReviewItem]


class ConfirmedCount(Answer):
    confirmed: int


@router.get("/review", response=Review, summary="List the memories that are worth a look")
def review(request: ApiRequest, query: Query[ReviewQuery]) -> HttpResponse:
    """One's own records, most urgent first. A `look_alike` has two, the newer first. None counts as retrieved."""
    found = get_review(request.auth, limit=query.limit, evidence_limit=query.evidence_limit)
    items = [ReviewItem(reason=each.item.reason, records=list(map(own_record, each.records))) for each in found.items]
    return Review(summary=ReviewSummary(**found.summary), items=items).response()


@router.post("/memory/confirm", response=ConfirmedCount, summary="Confirm several memories")
def confirm_several(request: ApiRequest, body: Confirmation) -> HttpResponse:
    """One id that is not that of one's own current record refuses them all."""
    return ConfirmedCount(confirmed=confirm_records(request.auth, body.ids)).response()
