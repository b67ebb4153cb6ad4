"""Requests and charges by day, one request's trail, anomalies, and the price list."""

import re
from datetime import timedelta

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.formats import get_format
from django.utils.translation import gettext as _

from memoryportal.alerts.delivery import describe
from memoryportal.core.errors import Invalid
from memoryportal.core.limits import checked
from memoryportal.operations.models import METERED
from memoryportal.staff.console import people_of
from memoryportal.staff.operations import Prices, anomalies_of, days_of, price_lists_of, set_prices, sums_of, trails_of
from memoryportal.web.pages import PortalRequest, own_page

SPANS = (14, 90, 365)


@own_page("GET")
def operations(request: PortalRequest) -> HttpResponse:
    principal, pasted = request.principal, request.GET.get("request", "")
    days = days_of(principal, next((span for span in SPANS if str(span) == request.GET.get("days")), SPANS[0]))
    anomalies = list(anomalies_of(principal)[:50])
    staff = people_of(principal).filter(public_id__any=[anomaly.about for anomaly in anomalies])
    names = {person.public_id: person.display_name for person in staff}
    context = {
        "spans": SPANS,
        "days": days,
        "sums": sums_of(days),
        "a_day_ago": timezone.now() - timedelta(days=1),
        "busiest": max(day.requests for day in days),
        "pasted": pasted,
        "trails": trails_of(principal, pasted),
        "anomalies": [(anomaly, describe(anomaly, name=names.get(anomaly.about))) for anomaly in anomalies],
    }
    return render(request, "console/operations.html", context)


@own_page("GET", "POST")
def prices(request: PortalRequest) -> HttpResponse:
    lists, error = list(price_lists_of(request.principal)), ""
    values = {**lists[0].prices, "currency": lists[0].currency, "environment": lists[0].environment} if lists else {}
    if request.method == "POST":
        values = {name: request.POST.get(name, "").strip() for name in Prices.model_fields}
        typed = {name: _as_number(value) if name in METERED else value for name, value in values.items()}
        try:
            set_prices(request.principal, checked(Prices, {**typed, "currency": values["currency"].upper()}))
        except Invalid:
            error = _("Each price must be under a million, with up to six decimals, and the currency three letters.")
        else:
            messages.success(request, _("The new prices apply from now on."))
            return redirect("prices")
    context = {"lists": lists, "values": values, "error": error}
    return render(request, "console/prices.html", context, status=422 if error else 200)


def _as_number(price: str) -> str:
    """A point always marks the decimals, as the form shows them. So does a comma, where it cannot mark thousands."""
    may_be_thousands = get_format("DECIMAL_SEPARATOR") == "." and re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", price)
    return price if may_be_thousands else price.replace(",", ".")
