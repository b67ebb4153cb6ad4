"""The whole access log, and the outcomes chart that is drawn from it."""

import json

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext as _

from memoryportal.answers.base import utc
from memoryportal.staff.organisation_log import (
    FEWEST_PEOPLE,
    OUTCOME_DAYS,
    LogFilter,
    every_entry,
    outcomes_of,
    search_log,
)
from memoryportal.transfer.spreadsheets import csv_response
from memoryportal.web.console.filters import filter_in
from memoryportal.web.log_wording import ACTS
from memoryportal.web.pages import PortalRequest, own_page

_COLUMNS = (
    "actor",
    "actor_name",
    "subject",
    "subject_name",
    "action",
    "records_returned",
    "reason",
    "ticket",
    "impersonated",
    "via",
    "credential",
)


@own_page("GET")
def log(request: PortalRequest) -> HttpResponse:
    found = search_log(request.principal, filter_in(request, LogFilter), cursor=request.GET.get("after"))
    return render(request, "console/log.html", {"page": found, "actions": ACTS})


@own_page("GET")
def log_as_csv(request: PortalRequest) -> HttpResponseBase:
    visits = every_entry(request.principal, filter_in(request, LogFilter))
    rows = (
        [utc(visit.at), *(getattr(visit, column) for column in _COLUMNS), _as_json(visit.details)] for visit in visits
    )
    return csv_response("access-log", ["at", *_COLUMNS, "details"], rows)


@own_page("GET")
def outcomes(request: PortalRequest) -> HttpResponse:
    found, bars = outcomes_of(request.principal), []
    if found:
        shares = {
            _("Deleted some things"): found.pruned,
            _("Deleted everything"): found.wiped,
            _("Deleted nothing"): found.nothing,
        }
        bars = [(label, visits, round(100 * visits / found.visits)) for label, visits in shares.items()]
    context = {"outcomes": found, "bars": bars, "days": OUTCOME_DAYS, "fewest": FEWEST_PEOPLE}
    return render(request, "console/outcomes.html", context)


def _as_json(details: object) -> str:
    return json.dumps(details, ensure_ascii=False) if details else ""
