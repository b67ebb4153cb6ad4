"""The list of conversations, and one conversation with the memories that cite it."""

from dataclasses import dataclass

from django.http import HttpResponse
from django.shortcuts import render

from memoryportal.conversations.models import Turn
from memoryportal.core.assertions import Reference
from memoryportal.core.limits import LARGEST_INTEGER
from memoryportal.learning.requesting import has_failed
from memoryportal.memories.annotated_transcripts import get_annotated_transcript
from memoryportal.memories.transcripts import list_conversations
from memoryportal.web.lines import Line, place
from memoryportal.web.pages import PortalRequest, page, way_to_list


@dataclass(frozen=True)
class Row:
    turn: Turn
    pieces: list[tuple[str, bool]]  # The turn's text, each piece with whether a memory quotes it.
    lines: list[Line]


@page("GET")
def conversations(request: PortalRequest) -> HttpResponse:
    found = list_conversations(request.principal, cursor=request.GET.get("after"))
    return render(request, "conversations/list.html", {"page": found})


@page("GET")
def conversation(request: PortalRequest, id: str) -> HttpResponse:
    asked = request.GET.get("turn", "")
    around = min(int(asked[:11]), LARGEST_INTEGER) if asked.isdecimal() else 0
    annotated = get_annotated_transcript(request.principal, id, around=around)

    def lines_of(turn: int | None) -> list[Line]:
        back = request.get_full_path() + ("" if turn is None else f"#turn-{turn}")
        citing = annotated.annotations.get(turn, [])
        return [Line(request.principal, each.record, back=back, beside=place(id, turn)) for each in citing]

    rows = [
        Row(
            turn,
            _pieces(turn.text or "", [each.reference for each in annotated.annotations.get(turn.number, [])]),
            lines_of(turn.number),
        )
        for turn in annotated.transcript.turns
    ]
    context: dict[str, object] = {
        "annotated": annotated,
        "transcript": annotated.transcript,
        "rows": rows,
        "overall": lines_of(None),
        "learning_failed": has_failed(request.principal, id),
    }
    context["list_address"] = way_to_list(request)
    return render(request, "conversations/conversation.html", context)


def _pieces(text: str, references: list[Reference]) -> list[tuple[str, bool]]:
    # As in a quote, a range that starts past the end stands for the whole turn.
    spans = [
        (ref.start or 0, ref.end or len(text)) if (ref.start or 0) < len(text) else (0, len(text)) for ref in references
    ]
    pieces, done = [], 0
    for start, end in sorted(spans):
        if end > done:
            pieces += [(text[done:start], False), (text[max(start, done) : end], True)]
            done = end
    return [(words, quoted) for words, quoted in [*pieces, (text[done:], False)] if words]
