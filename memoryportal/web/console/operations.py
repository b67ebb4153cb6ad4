"""Requests and charges by day, one request's trail, anomalies, and the price list."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from memoryportal.alerts.delivery import describe
from memoryportal.core.errors import Invalid
from memoryportal.core.limits import checked
from memoryportal.staff.console import people_of
from memoryportal.staff.operations import Prices, anomalies_of, days_of, price_lists_of, set_prices, trails_of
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
        try:
            set_prices(request.principal, checked(Prices, {**values, "currency": values["currency"].upper()}))
        except Invalid as refusal:
            error = refusal.detail
        else:
            messages.success(request, _("The new prices apply from now on."))
            return redirect("prices")
    context = {"lists": lists, "values": values, "error": error}
    return render(request, "console/prices.html", context, status=422 if error else 200)
