"""Finding any receipt, reading it, and downloading it signed."""

from django.http import HttpResponse
from django.shortcuts import render

from memoryportal.accounts.models import Person
from memoryportal.staff.organisation_receipts import ReceiptFilter, open_receipt, search_receipts
from memoryportal.staff.proof import public_key, sign_any
from memoryportal.web.console.filters import filter_in
from memoryportal.web.pages import PortalRequest, own_page
from memoryportal.web.receipts import as_download, show


@own_page("GET")
def receipts(request: PortalRequest) -> HttpResponse:
    found = search_receipts(request.principal, filter_in(request, ReceiptFilter), cursor=request.GET.get("after"))
    return render(request, "console/receipts.html", {"page": found, "public_key": public_key()})


@own_page("GET")
def receipt(request: PortalRequest, id: str) -> HttpResponse:
    found = open_receipt(request.principal, id)
    asker = Person.objects.filter(public_id=found.receipt.requested_by or "").first()
    return show(request, found.receipt, person=found.person, asker=asker.display_name if asker else "")


@own_page("GET")
def signed(request: PortalRequest, id: str) -> HttpResponse:
    """An erased person who was found by their subject is named by it."""
    return as_download(sign_any(request.principal, id, subject=filter_in(request, ReceiptFilter).person), id)
