"""Where else a record's words stand: in the turns that it cites, and in turns and records with its rare words."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.conversations.lookup import at_places
from memoryportal.conversations.models import TurnState
from memoryportal.core.assertions import TurnPlace
from memoryportal.core.deletion_rules import quoted_turns, twins_of
from memoryportal.core.rare_words import any_of, rare_patterns
from memoryportal.db.calls import call_sql
from memoryportal.memories.lookup import own_version, sources_of
from memoryportal.memories.models import Version, live
from memoryportal.memories.transcripts import visible_turns

MOST_PATTERNS = 500
PATTERNS_A_MATCH = 50  # PostgreSQL refuses an expression that is too complex.
MOST_CLUES = 12  # Each is another pass over a text, so with more the expression runs alone.
EXCERPT_LENGTH = 160


class Wording(NamedTuple):
    version_id: str
    text: str
    data_json: str | None
    fingerprint: bytes

    @property
    def texts(self) -> list[str]:
        """Of `data`, the values only: its field names are in every record of its kind."""
        return [self.text, *_values_in(json.loads(self.data_json or "null"))]


@dataclass(frozen=True)
class Found:
    """What a search for some versions' words found, apart from those versions."""

    patterns: list[str] = field(default_factory=list)
    searched_all: bool = False  # They had rare words, and every one was searched for.
    turns: list[TurnPlace] = field(default_factory=list)
    versions: list[str] = field(default_factory=list)
    twins: list[str] = field(default_factory=list)  # Versions with the same text.
    titles: list[str] = field(default_factory=list)  # The ids of those conversations.


class TurnAppearance(NamedTuple):
    conversation_id: str
    turn: int
    role: str | None
    cited: bool


class Appearances(NamedTuple):
    turns: list[TurnAppearance]
    records: list[str]  # Their current versions' ids.


class Excerpt(NamedTuple):
    conversation_id: str
    turn: int
    role: str | None
    title: str | None
    words: str


def get_appearances(principal: Principal, version_id: str) -> Appearances:
    versions = Version.objects.owned_by(principal).filter(record=own_version(principal, version_id).record_id)
    wordings = [
        Wording(each.public_id, each.text, each.data_json, bytes(each.wording))
        for each in versions.only("public_id", "text", "data_json", "wording")
    ]
    found = search_for(principal.person, wordings)
    sources = sources_of(principal.person).filter(version__in=versions)
    cited = set(
        quoted_turns((str(name), turn) for name, turn in sources.values_list("cited_conversation", "cited_turn"))
    )
    turns = at_places(visible_turns(principal), [*cited, *found.turns]).filter(state=TurnState.AVAILABLE)
    rows = turns.order_by("conversation", "number").values_list("conversation__external_id", "number", "role")
    appearances = Appearances(
        [TurnAppearance(name, number, role, (name, number) in cited) for name, number, role in rows],
        [version.public_id for version in records_holding(principal, [*found.twins, *found.versions])],
    )
    log_access(principal, Action.VIEW, records=1 + len(appearances.records))
    return appearances


def search_for(person: Person, wordings: Sequence[Wording], *, by_rare_words: bool = True) -> Found:
    texts = [text for each in wordings for text in each.texts] if by_rare_words else []
    patterns = rare_patterns(texts, but=[person.name, person.subject or ""]) if texts else []
    used, own = patterns[:MOST_PATTERNS], {each.version_id: each.fingerprint for each in wordings}
    joined = [any_of(used[start : start + PATTERNS_A_MATCH]) for start in range(0, len(used), PATTERNS_A_MATCH)]
    fingerprints = [each.fingerprint for each in wordings if each.fingerprint]
    clues = sorted(f"%{each.clue}%" for each in used) if len(used) <= MOST_CLUES else ["%"]
    rows = call_sql("memories_appearances", person.pk, clues, joined, fingerprints) if wordings else []
    return Found(
        joined,
        searched_all=0 < len(patterns) <= MOST_PATTERNS,
        turns=[(row.conversation, row.turn) for row in rows if row.turn is not None],
        titles=[row.conversation for row in rows if row.conversation and row.turn is None],
        versions=[row.version_id for row in rows if row.version_id and not row.wording and row.version_id not in own],
        twins=twins_of(own, {row.version_id: bytes(row.wording) for row in rows if row.wording}),
    )


def records_holding(principal: Principal, version_ids: Collection[str]) -> list[Version]:
    """The current versions of the live records that these versions belong to, newest first."""
    own = Version.objects.owned_by(principal)
    current = own.filter(live(), record__in=own.filter(public_id__any=version_ids).values("record"))
    return list(current.order_by("-listed_at", "public_id")) if version_ids else []


def excerpts_of(
    principal: Principal,
    places: Iterable[TurnPlace],
    patterns: Sequence[str],
    *,
    most: int,
    quoted_by: Collection[int] = (),
) -> list[Excerpt]:
    """Of the turns that this reader may see, each cut to where those versions quote it or a pattern first matches."""
    quotes = sources_of(principal.person).filter(version__any=quoted_by).exclude(quote_start=None)
    cited = quotes.values_list("cited_conversation", "cited_turn", "quote_start") if quoted_by else []
    starts = {(name, number): start for name, number, start in cited}
    turns = at_places(visible_turns(principal), places).filter(state=TurnState.AVAILABLE).select_related("conversation")
    return [
        Excerpt(
            each.conversation.external_id,
            each.number,
            each.role,
            each.conversation.title,
            _cut(each.text or "", patterns, starts.get((each.conversation.external_id, each.number))),
        )
        for each in turns.order_by("conversation", "number")[:most]
    ]


def _cut(text: str, patterns: Sequence[str], quoted_from: int | None) -> str:
    matches = (match.start() for pattern in patterns if (match := re.search(pattern, text, re.IGNORECASE)))
    point = min(matches, default=0) if quoted_from is None else quoted_from
    start = max(min(point - EXCERPT_LENGTH // 3, len(text) - EXCERPT_LENGTH), 0)
    end = start + EXCERPT_LENGTH
    return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"


def _values_in(data: object) -> Iterator[str]:
    if isinstance(data, dict | list):
        for value in data.values() if isinstance(data, dict) else data:
            yield from _values_in(value)
    elif data is not None:
        yield str(data)
