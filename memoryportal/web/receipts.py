from dataclasses import dataclass

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import capfirst

from memoryportal.deletion.models import Stage, StageStatus
from memoryportal.deletion.receipts import Progress, ReceiptView, get_receipt, has_passed, list_receipts, retry_receipt
from memoryportal.deletion.stores.registry import KINDS
from memoryportal.staff.proof import sign_own
from memoryportal.web.pages import PortalRequest, page

MOST_CONVERSATIONS_NAMED = 50


@dataclass(frozen=True)
class Step:
    receipt: ReceiptView
    stage: Stage

    @property
    def title(self) -> str:
        return str(KINDS[self.stage.kind].title or capfirst(self.stage.store.replace("_", " ")))

    @property
    def when_purged(self) -> str:
        kind = KINDS[self.stage.kind]
        is_of_memories = self.receipt.primary_deleted or self.receipt.versions_deleted
        return str(kind.when_purged if is_of_memories else kind.when_no_memory_went or kind.when_purged)

    @property
    def is_failing(self) -> bool:
        return self.stage in self.receipt.failing

    @property
    def days(self) -> int:
        return (self.stage.date - self.receipt.requested_at.date()).days if self.stage.date else 0

    @property
    def has_aged_out(self) -> bool:
        return self.stage.date is not None and has_passed(self.stage.date)


@page("GET")
def receipts(request: PortalRequest) -> HttpResponse:
    found = list_receipts(request.principal, cursor=request.GET.get("after"))
    return render(request, "deletion/list.html", {"page": found})


@page("GET")
def receipt(request: PortalRequest, id: str) -> HttpResponse:
    return show(request, get_receipt(request.principal, id))


@page("GET")
def signed(request: PortalRequest, id: str) -> HttpResponse:
    return as_download(sign_own(request.principal, id), id)


def as_download(document: str, receipt_id: str) -> HttpResponse:
    attachment = {"Content-Disposition": f'attachment; filename="{receipt_id}.json"'}
    return HttpResponse(document, content_type="application/json", headers=attachment)


def show(request: PortalRequest, found: ReceiptView, **audit: object) -> HttpResponse:
    """`audit` is what the console adds, where staff read a receipt that is not theirs."""
    if request.htmx and request.GET.get("seen") == _state_of(found):
        return HttpResponse(status=204)  # Nothing is swapped, so focus and selection stay where they are.
    steps = [Step(found, stage) for stage in found.derived]
    is_changing = found.status == Progress.IN_PROGRESS or any(s.status == StageStatus.QUEUED for s in found.derived)
    conversations = list(found.still_held.conversations.items()) if found.still_held else []
    conversations.sort(key=lambda named: not named[1])
    is_logged = request.principal.impersonation or audit or found.erased_person  # And so would each poll be.
    context = {
        "conversations": conversations[:MOST_CONVERSATIONS_NAMED],
        "more_conversations": len(conversations[MOST_CONVERSATIONS_NAMED:]),
        "receipt": found,
        "steps": steps,
        # The first step is the removal from our own tables, and the ledger is the last.
        "total": len(steps) + 2,
        "done": 1
        + sum(step.stage.status == StageStatus.PURGED or step.has_aged_out for step in steps)
        + found.in_ledger,
        "has_declared": any(stage.date for stage in found.derived),
        "is_changing": is_changing and not is_logged,
        "audit": audit,
        "state": _state_of(found),
    }
    return render(request, "deletion/receipt.html#update" if request.htmx else "deletion/receipt.html", context)


@page("POST")
def retry(request: PortalRequest, id: str) -> HttpResponse:
    return redirect("receipt", retry_receipt(request.principal, id).receipt_id)


def _state_of(found: ReceiptView) -> str:
    stages = (f"{stage.status[0]}{bool(stage.error):d}{bool(stage.calls_accepted):d}" for stage in found.derived)
    return f"{found.in_ledger:d}{''.join(stages)}"
