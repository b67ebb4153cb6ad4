"""Semantic recall: a vector for each current version. The routine memories_rank fuses their ranking with the words'."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta

from django.conf import settings
from django.db import DatabaseError, transaction
from django.db.models import Exists, F, OuterRef, Value
from django.db.models.functions import Least

from memoryportal.accounts.models import Person
from memoryportal.accounts.people import lock_person
from memoryportal.core.errors import Unavailable
from memoryportal.db.calls import as_array, run_sql, send_sql
from memoryportal.memories.embeddings import Embedder, embedder
from memoryportal.memories.models import Scope, Vector, VectorSweep, Version
from memoryportal.memories.search_index import Document, document_of

VERSIONS_A_STEP = 500

_STORE = """
INSERT INTO memories_vector (version_id, corpus, model, size, embedding, expires_at)
SELECT id, %(corpus)s, %(model)s, cardinality(%(vector)s::float8[]), %(vector)s::float8[], expires_at
FROM memories_version WHERE id = %(version)s AND is_current
ON CONFLICT (version_id) DO UPDATE SET model = excluded.model, size = excluded.size, embedding = excluded.embedding
"""
_IS_PGVECTOR = """
SELECT atttypid::regtype::text LIKE '%vector' FROM pg_attribute
WHERE attrelid = 'memories_vector'::regclass AND attname = 'embedding'
"""


def prepare_vectors() -> None:
    """Readies the table. The model is left alone, since a backup or a revocation must work without it."""
    if not settings.SEMANTIC_MODEL or run_sql(_IS_PGVECTOR)[0][0]:
        return
    try:
        with transaction.atomic():
            run_sql("LOCK TABLE memories_vector")
            run_sql("CREATE EXTENSION IF NOT EXISTS vector")
            run_sql("ALTER TABLE memories_vector ALTER embedding TYPE vector, ALTER embedding SET STATISTICS 0")
    except DatabaseError:
        raise Unavailable(
            "Semantic recall needs pgvector; have the database's owner run CREATE EXTENSION vector."
        ) from None


def add_vectors(documents: Iterable[Document]) -> None:
    """The caller holds the person's lock."""
    if model := embedder():
        _store(model, {document: model.embed(document.text) for document in documents})


def leave_to_sweep(version_keys: Collection[int]) -> None:
    """For what a command can make current. It may lack the server's model, and the sweep may have passed those keys."""
    if version_keys and not embedder():
        back = Least("through", Value(min(version_keys) - 1))
        transaction.on_commit(lambda: VectorSweep.objects.update(through=back, rewinds=F("rewinds") + 1))


def versions_waiting() -> int:
    """How many current versions have no vector of today's model."""
    model = embedder()
    if model is None:
        return 0
    has_vector = Exists(Vector.objects.filter(version_id=OuterRef("pk"), model=model.name))
    return Version.objects.for_housekeeping().filter(~has_vector, is_current=True).count()


def sweep(now: datetime, *, seconds: float) -> None:
    """Makes the vectors that are missing or another model's. It starts again daily, for rows that committed late."""
    model, deadline = embedder(), time.monotonic() + seconds
    VectorSweep.objects.exclude(model=model.name if model else "", started_at__gt=now - timedelta(days=1)).delete()
    if model is None:
        return
    has_vector = Exists(Vector.objects.filter(version_id=OuterRef("pk"), model=model.name))
    versions = Version.objects.for_housekeeping().annotate(has_vector=has_vector).order_by("pk")
    while time.monotonic() < deadline:
        progress, _ = VectorSweep.objects.get_or_create(model=model.name, defaults={"started_at": now})
        if not (step := list(versions.filter(pk__gt=progress.through)[:VERSIONS_A_STEP])):
            return
        by_person: dict[int, dict[Document, list[float]]] = defaultdict(dict)
        for version in step:
            if version.is_current and not version.has_vector:
                by_person[version.person_id][document_of(version)] = model.embed(version.text)
        for person in Person.objects.select_related("organisation").filter(pk__any=by_person):
            with transaction.atomic():
                lock_person(person)
                _store(model, by_person[person.pk])
        VectorSweep.objects.filter(pk=progress.pk, rewinds=progress.rewinds).update(through=step[-1].pk)


def _store(model: Embedder, vectors: Mapping[Document, list[float]]) -> None:
    for document, vector in vectors.items():
        place = {"version": document.version_key, "corpus": document.corpus}
        run_sql(_STORE, {**place, "model": model.name, "vector": as_array(vector)})
    if private := {document.corpus for document in vectors if document.scope != Scope.ORG}:
        send_sql("memories_sum_vectors", list(private))
