from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from memoryportal.deletion.models import StageStatus
from memoryportal.deletion.receipts import get_receipt, list_receipts
from memoryportal.web.pages import PortalRequest, page


@page("GET")
def receipts(request: PortalRequest) -> HttpResponse:
    found = list_receipts(request.principal, cursor=request.GET.get("after"))
    return render(request, "deletion/list.html", {"page": found})


@page("GET")
def receipt(request: PortalRequest, id: str) -> HttpResponse:
    found, now = get_receipt(request.principal, id), timezone.now()
    done = [s for s in found.derived if s.status == StageStatus.PURGED or (s.date and s.date <= now.date())]
    context = {
        "receipt": found,
        "now": now,
        # The removal of the record itself is the first step, and is always done.
        "steps": len(found.derived) + 1,
        "steps_done": len(done) + 1,
        "has_declared": any(stage.date for stage in found.derived),
    }
    return render(request, "deletion/receipt.html", context)
