"""The check-up's pages. Every choice is a plain form, and leads to the next item."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from memoryportal.accounts.principal import Ability
from memoryportal.core.errors import Conflict, Forbidden, Invalid
from memoryportal.core.hints.lexicon import words_in
from memoryportal.core.limits import Ids, checked
from memoryportal.deletion.of_records import OneRecord
from memoryportal.deletion.on_request import PlanChanged
from memoryportal.review import check_up
from memoryportal.review.check_up import NoQuestion, Question
from memoryportal.review.pairs import words_not_in
from memoryportal.web.failures import explain
from memoryportal.web.forms import TextForm
from memoryportal.web.lines import Line
from memoryportal.web.offers import as_ticked, offer_with
from memoryportal.web.pages import PortalRequest, page
from memoryportal.web.records import what_correcting_did


@dataclass(frozen=True)
class Card:
    line: Line
    pieces: list[tuple[str, bool]]  # Its text, each piece with whether the other of a pair lacks it.
    other_id: str


@page("GET", "POST")
def question(request: PortalRequest) -> HttpResponse:
    request.principal.require(Ability.WRITE)
    if request.method != "POST":
        return _ask(request, request.GET.getlist("memory"), deleting=request.GET.get("delete"))
    ids = checked(Ids, request.POST.getlist("memory"), name="memory")
    try:
        return _act(request, ids) or redirect("check-up")
    except Conflict as refusal:
        messages.info(request, explain(refusal))
        return redirect("check-up")


@page("GET")
def done(request: PortalRequest) -> HttpResponse:
    ending = check_up.last_ending(request.principal)
    return render(request, "review/done.html", {"ending": ending}) if ending else redirect("check-up")


def _act(request: PortalRequest, ids: list[str]) -> HttpResponse | None:
    """None if it is done, or else the same question again."""
    principal, given = request.principal, request.POST
    if "right" in given:
        check_up.keep(principal, ids)
        messages.success(request, _("Marked as right."))
    elif "skip" in given:
        check_up.skip(principal, ids)
    elif (going := given.get("delete", "")) in ids:
        keeping = [id_ for id_ in ids if id_ != going]
        try:
            check_up.delete_one(
                principal, as_ticked(OneRecord(going), given), keeping=keeping, seal=given.get("seal", "")
            )
        except PlanChanged:
            return _ask(request, ids, deleting=going, status=409)
        messages.success(request, _("Memory deleted."))
    else:
        return _change(request, ids)
    return None


def _change(request: PortalRequest, ids: list[str]) -> HttpResponse | None:
    form = TextForm(request.POST)
    if form.is_valid():
        try:
            changed = check_up.change(request.principal, ids[0], form.cleaned_data["text"])
        except (Conflict, Forbidden, Invalid) as refusal:
            if refusal.code == "moved_on":
                typed = _("You had typed: %(words)s") % {"words": form.cleaned_data["text"]}
                return _ask(request, [], notice=f"{explain(refusal)} {typed}", status=409)
            form.add_error("text", explain(refusal))
        else:
            messages.success(request, what_correcting_did(ids[0], changed))
            return None
    return _ask(request, ids, form=form, status=422)


def _ask(
    request: PortalRequest,
    ids: list[str],
    *,
    deleting: str | None = None,
    form: TextForm | None = None,
    notice: str = "",
    status: int = 200,
) -> HttpResponse:
    found = check_up.next_question(request.principal, about=ids)
    if notice:  # It is shown in this answer, since one that outlived a redirect would lie in a cookie.
        messages.info(request, notice)
    if found == NoQuestion.FINISHED and not notice:
        return redirect("check-up-done")
    if not isinstance(found, Question):
        ending = check_up.last_ending(request.principal) if found == NoQuestion.FINISHED else None
        return render(request, "review/done.html", {"ending": ending}, status=status)
    item = found.shown.item
    if ids and item.ids != ids:  # What was to be done to one record must not be offered for another.
        messages.info(request, explain(Conflict("", code="moved_on")))
        return redirect("check-up")
    if form is None and "change" in request.GET and len(ids) == 1:
        form = TextForm(initial={"text": item.records[0].text})
    cards = _cards(request, found, hides_secrets=form is None and "show" not in request.GET)
    context: dict[str, Any] = {"question": found, "item": item, "cards": cards, "form": form}
    context["here"] = f"{reverse('check-up')}?{urlencode({'memory': item.ids}, doseq=True)}"
    for card in cards:
        if card.line.record.id == deleting:
            offer = offer_with(request.principal, OneRecord(card.line.record.id), changed=status == 409)
            context |= {"going": card.line, "offer": offer}
    return render(request, "review/question.html", context, status=status)


def _cards(request: PortalRequest, found: Question, *, hides_secrets: bool) -> list[Card]:
    lines = [
        Line(request.principal, record, back=reverse("check-up"), hides_secrets=hides_secrets)
        for record in found.shown.records
    ]
    return [
        Card(line, _pieces(line.text, other.text), other.record.id)
        for line, other in zip(lines, lines[::-1], strict=True)
    ]


def _pieces(text: str, other: str) -> list[tuple[str, bool]]:
    differing = words_not_in(text, other)
    return [(piece, not differing.isdisjoint(words_in(piece))) for piece in re.split(r"([\s.,;:!?]+)", text) if piece]
