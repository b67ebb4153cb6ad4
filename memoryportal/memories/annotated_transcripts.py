"""A conversation together with the memories that cite it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.db.models import Q

from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.conversations.lookup import TURNS_A_PAGE
from memoryportal.conversations.models import TurnState
from memoryportal.core.assertions import Reference
from memoryportal.memories.lookup import sources_of
from memoryportal.memories.models import CITATION_FIELDS, Version, live
from memoryportal.memories.transcripts import Transcript, load_transcript, visible_turns
from memoryportal.memories.visibility import OwnRecord, quotes_of, show_all_own

TURNS_OF_CONTEXT = 5


@dataclass(frozen=True)
class Annotation:
    """A record as it is now, beside a turn that it or one of its earlier versions cites."""

    record: OwnRecord
    reference: Reference


@dataclass(frozen=True)
class AnnotatedTranscript:
    transcript: Transcript
    annotations: dict[int | None, list[Annotation]]  # By turn; under None if no stored turn is named.
    has_earlier_turns: bool
    turn_count: int
    memory_count: int


def get_annotated_transcript(principal: Principal, conversation_id: str, *, around: int = 0) -> AnnotatedTranscript:
    start = max(around - TURNS_OF_CONTEXT, 0)
    transcript = load_transcript(principal, conversation_id, start=start, limit=TURNS_A_PAGE)
    turns = visible_turns(principal).filter(conversation=transcript.conversation)
    states = dict(turns.values_list("number", "state"))

    sources = sources_of(principal.person).filter(cited_conversation=conversation_id)
    places: dict[tuple[int | None, int], Reference] = {}
    for record_key, *citation in sources.order_by("-version__is_current", "version", "pk").values_list(
        "version__record", *CITATION_FIELDS
    ):
        reference = Reference(*citation)
        places.setdefault((reference.turn if reference.turn in states else None, record_key), reference)

    on_page = {None, *(turn.number for turn in transcript.turns)}
    current = Version.objects.owned_by(principal).filter(live(), record__any={record for _, record in places})
    shown = list(
        current.filter(record__any={key for turn, key in places if turn in on_page}).only("public_id", "record")
    )
    record_keys = {version.public_id: version.record_id for version in shown}
    in_full = show_all_own(principal, [version.pk for version in shown], 0)
    cited = [reference.turn for (turn, _), reference in places.items() if turn in on_page]
    records = {record_keys[each.id]: each for each in with_citations_of(principal, in_full, conversation_id, cited)}
    annotations = defaultdict(list)
    for (turn, record_key), reference in places.items():
        if turn in on_page and record_key in records:
            annotations[turn].append(Annotation(records[record_key], reference))

    log_access(principal, Action.CONVERSATION, records=len(records))
    return AnnotatedTranscript(
        transcript,
        dict(annotations),
        has_earlier_turns=any(number < start for number in states),
        turn_count=sum(state == TurnState.AVAILABLE for state in states.values()),
        memory_count=current.count(),
    )


def with_citations_of(
    principal: Principal, records: Sequence[OwnRecord], conversation_id: str, turns: Sequence[int | None]
) -> list[OwnRecord]:
    """Their `more_evidence` becomes what they cite of these turns, so that each can be shown beside its own."""
    versions = Version.objects.owned_by(principal).filter(public_id__any=[record.id for record in records])
    ids, quotes = dict(versions.values_list("pk", "public_id")), defaultdict(list)
    here = Q(cited_turn__any=[turn for turn in turns if turn is not None]) | Q(cited_turn=None)
    sources = sources_of(principal.person).filter(here, cited_conversation=conversation_id, version__any=list(ids))
    for row, quote in quotes_of(principal, sources):
        quotes[ids[row.version_id]].append(quote)
    return [replace(record, more_evidence=quotes[record.id]) for record in records]
