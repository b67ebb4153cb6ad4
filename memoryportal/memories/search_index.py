"""The postings of current versions. The routine memories_rank scores them by BM25.

A corpus is one person's private records in a namespace, or one organisation's shared ones. A ranking reads only the
asker's two corpora, so nobody else's private records can change it.
"""

from collections import Counter
from collections.abc import Iterable

from django.db import connection

from memoryportal.db.calls import call_sql
from memoryportal.memories.models import Scope, Version
from memoryportal.memories.terms import terms_of
from memoryportal.signing.fingerprints import numeric_fingerprint

MOST_CUE_TERMS = 256
_COLUMNS = ("corpus", "term", "version_id", "frequency", "length", "expires_at")


def term_id(term: str) -> int:
    return numeric_fingerprint("term", term)


def corpus_id(organisation_id: int, person_id: int, scope: str, namespace: str) -> int:
    return numeric_fingerprint("corpus", scope, organisation_id if scope == Scope.ORG else person_id, namespace)


def corpus_of(version: Version) -> int:
    return corpus_id(version.organisation_id, version.person_id, version.scope, version.namespace)


def term_frequencies(text: str) -> Counter[int]:
    return Counter(map(term_id, terms_of(text)))


def cue_terms(cue: str) -> list[int]:
    terms = list(dict.fromkeys(terms_of(cue)))
    if len(terms) > MOST_CUE_TERMS:
        # In a long message, the question is usually at one end and pasted material in the middle.
        terms = terms[: MOST_CUE_TERMS // 2] + terms[-MOST_CUE_TERMS // 2 :]
    return list(map(term_id, terms))


def add_postings(versions: Iterable[Version]) -> None:
    postings = []
    documents: Counter[int] = Counter()
    lengths: Counter[int] = Counter()
    for version in versions:
        corpus, terms = corpus_of(version), term_frequencies(version.text)
        length = terms.total()
        postings += [
            (corpus, term, version.pk, frequency, length, version.expires_at) for term, frequency in terms.items()
        ]
        documents[corpus] += length > 0
        lengths[corpus] += length
    if postings:
        with (
            connection.cursor() as cursor,
            cursor.copy(f"COPY memories_posting ({', '.join(_COLUMNS)}) FROM STDIN") as copy,
        ):
            for posting in postings:
                copy.write_row(posting)
    for corpus in sorted(+documents):
        call_sql("memories_add_to_totals", corpus, documents[corpus], lengths[corpus])
