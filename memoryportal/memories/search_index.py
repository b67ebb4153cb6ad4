"""The postings of current versions, and BM25 over them.

A corpus is one person's private records in a namespace, or one organisation's shared ones. A ranking reads only the
asker's two corpora, so nobody else's private records can change it.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime

from memoryportal.accounts.models import Person
from memoryportal.fingerprints import numeric_fingerprint
from memoryportal.memories.models import Posting, Scope, Version
from memoryportal.memories.terms import terms_of
from memoryportal.sql import run_sql

MOST_CUE_TERMS = 256
SCORE_UNIT = 1_000_000

# Corpus rows are taken in id order, so that two transactions cannot wait for each other.
_CHANGE_TOTALS = """
INSERT INTO memories_corpus AS totals (id, documents, length)
SELECT corpus, {sign}count(*), {sign}sum(length)
FROM (SELECT DISTINCT corpus, version_id, length FROM changed) AS documents
GROUP BY corpus ORDER BY corpus
ON CONFLICT (id) DO UPDATE
SET documents = totals.documents + excluded.documents, length = totals.length + excluded.length
"""
_ADD = """
WITH changed AS (
    INSERT INTO memories_posting (corpus, term, version_id, frequency, length, expires_at)
    SELECT * FROM unnest(%(corpus)s::bigint[], %(term)s::bigint[], %(version)s::bigint[],
                         %(frequency)s::int[], %(length)s::int[], %(expires_at)s::timestamptz[])
    RETURNING corpus, version_id, length
)""" + _CHANGE_TOTALS.format(sign="")
_REMOVE = """
WITH changed AS (
    DELETE FROM memories_posting WHERE version_id = ANY(%(versions)s::bigint[]) RETURNING corpus, version_id, length
)""" + _CHANGE_TOTALS.format(sign="-")

# BM25 with k1 = 1.2 and b = 0.75. Terms' scores are summed as integers, because a sum of floats depends on its order.
_RANK = """
WITH totals AS (
    SELECT sum(documents)::float8 AS documents, sum(length)::float8 / nullif(sum(documents), 0) AS mean_length
    FROM memories_corpus WHERE id = ANY(%(corpora)s::bigint[])
), hits AS (
    SELECT version_id, frequency::float8, length::float8, expires_at,
           count(*) OVER (PARTITION BY term)::float8 AS holders
    FROM memories_posting WHERE corpus = ANY(%(corpora)s::bigint[]) AND term = ANY(%(terms)s::bigint[])
)
SELECT version_id,
       sum(ceil(%(unit)s::float8 * ln(1 + (documents - holders + 0.5) / (holders + 0.5))
                * frequency * 2.2 / (frequency + 1.2 * (0.25 + 0.75 * length / mean_length)))::bigint)::bigint AS score
FROM hits, totals
WHERE expires_at IS NULL OR expires_at > %(now)s
GROUP BY version_id ORDER BY score DESC, version_id DESC LIMIT %(limit)s
"""


def term_id(term: str) -> int:
    return numeric_fingerprint("term", term)


def corpus_id(organisation_id: int, person_id: int, scope: str, namespace: str) -> int:
    return numeric_fingerprint("corpus", scope, organisation_id if scope == Scope.ORG else person_id, namespace)


def add_to_index(versions: Iterable[Version]) -> None:
    postings = []
    for version in versions:
        corpus = corpus_id(version.organisation_id, version.person_id, version.scope, version.namespace)
        terms = Counter(terms_of(version.text))
        length = terms.total()
        postings += [(corpus, term_id(term), version.pk, n, length, version.expires_at) for term, n in terms.items()]
    if postings:
        names = ("corpus", "term", "version", "frequency", "length", "expires_at")
        run_sql(_ADD, dict(zip(names, map(list, zip(*postings, strict=True)), strict=True)))


def remove_from_index(version_ids: Collection[int]) -> None:
    run_sql(_REMOVE, {"versions": list(version_ids)})


def index_holds_any(version_ids: Collection[int]) -> bool:
    return Posting.objects.filter(version_id__any=version_ids).exists()


def rank(
    person: Person, cue: str, *, namespace: str, scopes: Iterable[str], limit: int, now: datetime
) -> dict[int, float]:
    """The best versions' keys with their scores, best first. Of equal scores, the later write comes first."""
    terms = list(dict.fromkeys(terms_of(cue)))
    if len(terms) > MOST_CUE_TERMS:
        # In a long message, the question is usually at one end and pasted material in the middle.
        terms = terms[: MOST_CUE_TERMS // 2] + terms[-MOST_CUE_TERMS // 2 :]
    parameters = {
        "corpora": [corpus_id(person.organisation_id, person.pk, scope, namespace) for scope in scopes],
        "terms": [term_id(term) for term in terms],
        "unit": SCORE_UNIT,
        "limit": limit,
        "now": now,
    }
    return {version_id: score / SCORE_UNIT for version_id, score in run_sql(_RANK, parameters)}
