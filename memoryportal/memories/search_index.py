"""The postings of current versions. The routine memories_rank scores them by BM25.

A corpus is one person's private records in a namespace, or one organisation's shared ones. A ranking reads only the
asker's two corpora, so nobody else's private records can change it.
"""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from memoryportal.db.batching import send_sql
from memoryportal.memories.models import Scope, Version
from memoryportal.memories.terms import terms_of
from memoryportal.signing.fingerprints import numeric_fingerprint

MOST_CUE_TERMS = 256


class Document(NamedTuple):
    version_key: int
    corpus: int
    text: str
    expires_at: datetime | None


def term_id(term: str) -> int:
    return numeric_fingerprint("term", term)


def corpus_id(organisation_id: int, person_id: int, scope: str, namespace: str) -> int:
    return numeric_fingerprint("corpus", scope, organisation_id if scope == Scope.ORG else person_id, namespace)


def document_of(version: Version) -> Document:
    corpus = corpus_id(version.organisation_id, version.person_id, version.scope, version.namespace)
    return Document(version.pk, corpus, version.text, version.expires_at)


def term_frequencies(text: str) -> Counter[int]:
    return Counter(map(term_id, terms_of(text)))


def cue_terms(cue: str) -> list[int]:
    terms = list(dict.fromkeys(terms_of(cue)))
    if len(terms) > MOST_CUE_TERMS:
        # In a long message, the question is usually at one end and pasted material in the middle.
        terms = terms[: MOST_CUE_TERMS // 2] + terms[-MOST_CUE_TERMS // 2 :]
    return list(map(term_id, terms))


def add_postings(documents: Iterable[Document]) -> None:
    counted = [
        {
            "version": document.version_key,
            "corpus": document.corpus,
            "expires_at": document.expires_at,
            "terms": list(terms),
            "frequencies": list(terms.values()),
            "length": terms.total(),
        }
        for document in documents
        if (terms := term_frequencies(document.text))
    ]
    if counted:
        send_sql("memories_index", counted)
