"""A conversation together with the memories drawn from it."""

from collections import defaultdict
from dataclasses import dataclass

from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.conversations.lookup import TURNS_A_PAGE
from memoryportal.conversations.models import TurnState
from memoryportal.core.assertions import Reference
from memoryportal.memories.lookup import citing
from memoryportal.memories.models import Version, live
from memoryportal.memories.transcripts import Transcript, load_transcript, visible_turns
from memoryportal.memories.versions import references_of
from memoryportal.memories.visibility import OwnRecord, show_all_own

TURNS_OF_CONTEXT = 5


@dataclass(frozen=True)
class Drawn:
    """A record as it is now, beside a turn that it or one of its earlier versions cites."""

    record: OwnRecord
    reference: Reference


@dataclass(frozen=True)
class AnnotatedTranscript:
    transcript: Transcript
    drawn: dict[int | None, list[Drawn]]  # By turn; under None if no stored turn is named.
    has_earlier_turns: bool
    turn_count: int
    memory_count: int


def get_annotated_transcript(principal: Principal, conversation_id: str, *, around: int = 0) -> AnnotatedTranscript:
    start = max(around - TURNS_OF_CONTEXT, 0)
    transcript = load_transcript(principal, conversation_id, start=start, limit=TURNS_A_PAGE)
    turns = visible_turns(principal).filter(conversation=transcript.conversation)
    states = dict(turns.values_list("number", "state"))

    own = Version.objects.owned_by(principal)
    cited_by = list(own.filter(citing(conversation_id)).order_by("-is_current", "pk"))
    references = references_of(cited_by)
    places: dict[tuple[int | None, int], Reference] = {}
    for version in cited_by:
        for reference in references[version.pk]:
            if reference.conversation_id == conversation_id:
                places.setdefault((reference.turn if reference.turn in states else None, version.record_id), reference)

    on_page = {None, *(turn.number for turn in transcript.turns)}
    current = own.filter(live(), record__any={record for _, record in places})
    shown = {
        version.public_id: version
        for version in current.filter(record__any={key for turn, key in places if turn in on_page})
    }
    in_full = show_all_own(principal, [version.pk for version in shown.values()])
    records = {shown[record.id].record_id: record for record in in_full}
    drawn = defaultdict(list)
    for (turn, record_key), reference in places.items():
        if turn in on_page and record_key in records:
            drawn[turn].append(Drawn(records[record_key], reference))

    log_access(principal, Action.CONVERSATION, records=len(records))
    return AnnotatedTranscript(
        transcript,
        dict(drawn),
        has_earlier_turns=any(number < start for number in states),
        turn_count=sum(state == TurnState.AVAILABLE for state in states.values()),
        memory_count=current.count(),
    )
