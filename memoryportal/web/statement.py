"""The statement, and the Shared page, which is the same list with colleagues' records in it."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from memoryportal.accounts.consent import is_memory_on
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.core.drafts import DEFAULT_NAMESPACE, Draft
from memoryportal.core.errors import Forbidden
from memoryportal.core.limits import checked
from memoryportal.memories.filters import RecordFilter
from memoryportal.memories.read import Order, count_colleagues, count_own, list_records
from memoryportal.memories.write import Outcome, write_memory
from memoryportal.transfer.everything import holds_more_than_records
from memoryportal.web.failures import explain
from memoryportal.web.forms import AddForm
from memoryportal.web.lines import Line
from memoryportal.web.pages import PortalRequest, page


@dataclass(frozen=True)
class Listing:
    """What a statement's address asks for."""

    is_shared: bool
    query: QueryDict

    @classmethod
    def at(cls, address: str) -> "Listing | None":
        parts = urlsplit(address)
        return cls(parts.path == "/shared", QueryDict(parts.query)) if parts.path in ("/", "/shared") else None

    @property
    def path(self) -> str:
        return "/shared" if self.is_shared else "/"

    @property
    def order(self) -> Order:
        offered = [Order.NEWEST, Order.OLDEST] if self.is_shared else list(Order)
        return next((order for order in offered if order == self.query.get("sort")), Order.NEWEST)

    @cached_property
    def matching(self) -> RecordFilter:
        asked = {
            "q": self.query.get("q", "").strip(),
            "derivation": not self.is_shared and self.query.get("origin"),
            "namespace": self.query.get("namespace"),
            "scope": self.is_shared and "org",
        }
        matching: RecordFilter = checked(RecordFilter, {name: value for name, value in asked.items() if value})
        return matching

    @property
    def is_narrowed(self) -> bool:
        return bool(self.matching.model_fields_set - {"scope"})

    def totals(self, principal: Principal) -> dict[str, Any]:
        matching = self.matching
        counted = count_own(principal, matching.model_copy(update={"derivation": None}))
        counts: Counter[str] = Counter()
        for (_namespace, derivation), records in counted.items():
            counts[derivation] += records
        everything = sum(counts.values()) + (count_colleagues(principal, matching) if self.is_shared else 0)
        total = counts.get(matching.derivation, 0) if matching.derivation else everything
        return {"listing": self, "counts": {**counts, "all": everything}, "total": total, "counted": counted}


@page("GET")
def statement(request: PortalRequest) -> HttpResponse:
    return _show(request, Listing(False, request.GET), AddForm(), here=request.get_full_path())


@page("GET")
def shared(request: PortalRequest) -> HttpResponse:
    return _show(request, Listing(True, request.GET), AddForm(), here=request.get_full_path())


@page("POST")
def add(request: PortalRequest) -> HttpResponse:
    request.principal.require(Ability.WRITE)
    form = AddForm(request.POST)
    if form.is_valid():
        try:
            written = write_memory(request.principal, _draft(form), evidence_limit=0)
        except Forbidden as refusal:
            form.add_error("text", explain(refusal))
        else:
            is_new = written.outcome != Outcome.DUPLICATE
            messages.success(
                request, _("Memory added.") if is_new else _("You already had that memory. It is now marked as right.")
            )
            return redirect("/")
    return _show(request, Listing(False, QueryDict()), form, here="/", status=422)


def _draft(form: AddForm) -> Draft:
    fields = {
        "text": form.cleaned_data["text"],
        "derivation": "stated",
        "scope": "org" if form.cleaned_data["shared"] else "user",
        "namespace": form.cleaned_data["namespace"] or DEFAULT_NAMESPACE,
        "source": {"type": "direct_user_input"},
    }
    draft: Draft = checked(Draft, fields)
    return draft


def _show(request: PortalRequest, listing: Listing, form: AddForm, *, here: str, status: int = 200) -> HttpResponse:
    principal = request.principal
    found = list_records(
        principal,
        listing.matching,
        own_only=not listing.is_shared,
        order=listing.order,
        after=listing.query.get("after"),
        before=listing.query.get("before"),
        evidence_limit=0,
    )
    totals = listing.totals(principal)
    counted = count_own(principal, RecordFilter()) if listing.is_narrowed else totals["counted"]
    context = {
        **totals,
        "page": found,
        "lines": [Line(principal, record, back=here) for record in found.items],
        "namespaces": [] if listing.is_shared else _fullest_namespaces(counted),
        "memory_is_on": is_memory_on(principal.person),
        "can_add": principal.can(Ability.WRITE) and is_memory_on(principal.person) and not listing.is_shared,
        "form": form,
        "holds_more": not counted and holds_more_than_records(principal.person),
    }
    return render(request, "memories/statement.html", context, status=status)


def _fullest_namespaces(counted: dict[tuple[str, str], int]) -> list[str]:
    sizes: Counter[str] = Counter()
    for (namespace, _derivation), records in sorted(counted.items()):
        sizes[namespace] += records
    return [namespace for namespace, _records in sizes.most_common(100)]
