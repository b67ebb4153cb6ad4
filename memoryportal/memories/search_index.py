"""The postings of current versions. The routine memories_score weighs them by BM25F.

A corpus is one person's private records in a namespace, or one organisation's shared ones. A ranking reads only the
asker's corpora, so nobody else's private records can change it.

A posting counts a term in the record's text, and apart from that in its source: the turns that it cites, the turn
before each, and its date. A shared record's source goes into a corpus of its author's, whose totals stay 0.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

from memoryportal.accounts.models import Person
from memoryportal.core.hints.lexicon import lexicon, words_in
from memoryportal.core.limits import LARGEST_INTEGER
from memoryportal.db.calls import Rows, as_array, ask_sql, call_sql, send_sql
from memoryportal.memories.models import Evidence, Scope, Version
from memoryportal.memories.terms import Counted, count_terms, former_terms, is_plain_ascii, is_whole_word, weigh_terms
from memoryportal.signing.fingerprints import numeric_fingerprint, numeric_fingerprints

MOST_CUE_TERMS = 768  # A word gives up to three.
MOST_SOURCES = 3  # The first that were cited, and as many of the lead's. A fact that is often repeated costs no more.
VERSIONS_A_STEP = 1_000
_OF_THE_CITED_TURN, _OF_THE_TURN_BEFORE, _OF_THE_DATE = 0.5, 0.25, 1.0
_USUAL_TURN = 20  # Words. A longer turn's count for less, as BM25 has it, but with no mean that others could shift.
_SOURCES_OF_SHARED = "sources"
_BEFORE_A_MONTH = frozenset({"in", "of", "last", "since", "until", "during", "early", "late", "mid"})


class Document(NamedTuple):
    version_key: int
    organisation_key: int
    person_key: int
    scope: str
    namespace: str
    text: str
    dated: datetime | None
    expires_at: datetime | None
    may_have_sources: bool = True
    is_new: bool = False  # It has no postings yet.
    lead_number: int = 1

    @property
    def corpus(self) -> int:
        return corpus_id(self.organisation_key, self.person_key, self.scope, self.namespace)


class CueTerms(NamedTuple):
    terms: list[int]
    weights: list[float]
    former: list[int]  # They count only while the index is being rebuilt.
    whole: int  # So many of the terms, from the first, are whole words: the kind that an older index has too.


def term_ids(terms: Iterable[str]) -> list[int]:
    return numeric_fingerprints("term", terms)


def corpus_id(organisation_id: int, person_id: int, scope: str, namespace: str) -> int:
    return numeric_fingerprint("corpus", scope, organisation_id if scope == Scope.ORG else person_id, namespace)


def corpora_of(person: Person, scope: str | None, namespaces: Iterable[str]) -> list[int]:
    """All that this person's recall may read."""
    scopes = [Scope.USER] * (scope != Scope.ORG) + [Scope.ORG, _SOURCES_OF_SHARED] * (scope != Scope.USER)
    return [corpus_id(person.organisation_id, person.pk, each, name) for name in set(namespaces) for each in scopes]


def document_of(version: Version) -> Document:
    place = version.organisation_id, version.person_id, version.scope, version.namespace
    dated = version.event_time or version.written_at
    facts = version.text, dated, version.expires_at, bool(version.source_count)
    return Document(version.pk, *place, *facts, lead_number=version.lead_number)


def cue_terms(cue: str) -> CueTerms:
    weights = weigh_terms(cue) | dict.fromkeys(map(_month_term, _months_in(cue)), 1.0)
    if len(weights) > MOST_CUE_TERMS:
        # In a long message, the question is usually at one end and pasted material in the middle.
        weighed = list(weights.items())
        weights = dict(weighed[: MOST_CUE_TERMS // 2] + weighed[-MOST_CUE_TERMS // 2 :])
    former: list[int] = []
    if not is_plain_ascii(cue):  # Such words have always been stemmed as they are now.
        former = term_ids(sorted(set(former_terms(cue)) - weights.keys())[:MOST_CUE_TERMS])
    terms = [term for term in weights if is_whole_word(term)]
    whole, terms = len(terms), [*terms, *(term for term in weights if not is_whole_word(term))]
    return CueTerms(term_ids(terms), [weights[term] for term in terms], former, whole)


def index_documents(documents: Sequence[Document]) -> None:
    """Their postings replace any that they had. The caller holds their person's lock."""
    begin_indexing(documents)()


def begin_indexing(documents: Sequence[Document]) -> Callable[[], None]:
    """Asks for their sources' words. The result does the rest of `index_documents`."""
    return partial(_index, documents, _ask_for_sources(documents))


def _ask_for_sources(documents: Sequence[Document]) -> Callable[[], Rows]:
    leads = {document.version_key: document.lead_number for document in documents if document.may_have_sources}
    return ask_sql("memories_sources", [*leads], [*leads.values()], MOST_SOURCES) if leads else list


def _by_version(sources: Rows) -> dict[int, list[tuple[str | None, float]]]:
    turns: dict[int, list[tuple[str | None, float]]] = defaultdict(list)
    for source in sources:
        turns[source.version_key] += [(source.cited, _OF_THE_CITED_TURN), (source.before, _OF_THE_TURN_BEFORE)]
    return turns


def _index(documents: Sequence[Document], sources: Callable[[], Rows]) -> None:
    texts = {document: count_terms(document.text) for document in documents}  # While the sources are on their way.
    turns = _by_version(sources())
    rows = [row for document, text in texts.items() for row in _rows(document, text, turns[document.version_key])]
    stale = [document.version_key for document in documents if not document.is_new]
    unfiled = rows.pop() if rows and len(documents) == 1 and documents[0].scope != Scope.ORG else None
    if stale or rows:
        send_sql("memories_index", stale, rows or "[]")
    if unfiled:
        send_sql("memories_index_unfiled", unfiled)


def reindex(person: Person, version_keys: Collection[int]) -> None:
    for documents in _documents_in_steps(person, version_keys):
        index_documents(documents)


def reindex_citing(person: Person, conversations: Collection[str], turns: Collection[int] | None = None) -> None:
    """Call it when turns have arrived or gone."""
    reindex(person, drawing_on(person, conversations, turns))


def drawing_on(person: Person, conversations: Collection[str], turns: Collection[int] | None = None) -> set[int]:
    """The versions whose postings may have those turns' terms. Without `turns`, it is any of those conversations'."""
    if not conversations:
        return set()
    sources = Evidence.objects.of(person).filter(is_first=True, cited_conversation__any=set(conversations))
    if turns is not None:
        sources = sources.filter(cited_turn__any={*turns, *(min(turn + 1, LARGEST_INTEGER) for turn in turns)})
    return set(sources.values_list("version", flat=True))


def has_stale_postings(person: Person, version_keys: Collection[int]) -> bool:
    """Whether the index has a term for one of them that neither its text nor its source still gives."""
    for documents in _documents_in_steps(person, version_keys):
        turns, due = _by_version(_ask_for_sources(documents)()), {}
        for each in documents:
            terms = {*count_terms(each.text)[0], *_source_weights(each, turns[each.version_key])}
            due[each.version_key] = set(term_ids(terms))
        if any(not due[row.version_key].issuperset(row.terms) for row in call_sql("memories_terms_of", list(due))):
            return True
    return False


def _documents_in_steps(person: Person, version_keys: Collection[int]) -> Iterator[list[Document]]:
    keys = sorted(version_keys)
    for start in range(0, len(keys), VERSIONS_A_STEP):
        step = Version.objects.of(person).filter(pk__any=keys[start : start + VERSIONS_A_STEP], is_current=True)
        yield [document_of(version) for version in step]


def _rows(document: Document, text: Counted, turns: Iterable[tuple[str | None, float]]) -> list[dict[str, Any]]:
    own, length = text
    if not own:
        return []
    source = _source_weights(document, turns)

    def row(corpus: int, terms: Collection[str], weights: dict[str, float], *, counts: bool) -> dict[str, Any]:
        return {
            "version_id": document.version_key,
            "corpus": corpus,
            "counts": counts,
            "length": length,
            "expires_at": document.expires_at,
            "terms": as_array(term_ids(terms)),
            "frequencies": as_array([own.get(term, 0) for term in terms]),
            "source_weights": as_array([round(weights.get(term, 0), 3) for term in terms]),
        }

    if document.scope != Scope.ORG:
        return [row(document.corpus, own.keys() | source.keys(), source, counts=True)]
    authors = document._replace(scope=_SOURCES_OF_SHARED).corpus
    return [row(document.corpus, own, {}, counts=True), row(authors, source.keys() - own.keys(), source, counts=False)]


def _source_weights(document: Document, turns: Iterable[tuple[str | None, float]]) -> dict[str, float]:
    weights: dict[str, float] = defaultdict(float)
    for words, weight in turns:
        if words:
            terms, length = count_terms(words)
            each = weight / (0.25 + 0.75 * max(length / _USUAL_TURN, 1))
            for term, times in terms.items():
                weights[term] += each * times
    if document.dated:
        day = document.dated.astimezone(UTC)
        weights[_month_term(day.month)] += _OF_THE_DATE
        weights[str(day.year)] += _OF_THE_DATE
    return weights


def _months_in(cue: str) -> list[int]:
    """In the pages' four languages. "May" is one only after a word such as "in", or beside a number."""
    words = words_in(cue)

    def is_the_verb(start: int) -> bool:
        beside = words[max(start - 1, 0) : start + 2]
        return words[start] == "may" and not any(word in _BEFORE_A_MONTH or word[0].isdecimal() for word in beside)

    return [int(found.label) for found in lexicon("months").find(words) if not is_the_verb(found.start)]


def _month_term(month: int) -> str:
    return f"month {month}"
