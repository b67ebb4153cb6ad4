"""LangGraph's PostgresStore and Mem0, each in a database of its own on the same server."""

import json
import logging
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy
import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.rows import dict_row

from benchmarks import data
from benchmarks.timing import Action

SIZE = 384  # As MiniLM's.


class Embeddings:
    """The sum of a random vector for each word, worked out before the clock starts."""

    def __init__(self) -> None:
        self._words = dict(
            zip(data.WORDS, numpy.random.default_rng(0).standard_normal((len(data.WORDS), SIZE)), strict=True)
        )
        self._ready: dict[str, list[float]] = {}

    def of(self, text: str) -> list[float]:
        vector = sum(
            (self._words[word] for word in text.replace("?", "").rstrip(".").split() if word in self._words),
            numpy.zeros(SIZE),
        )
        return list((vector / numpy.linalg.norm(vector)).round(5).tolist())

    def prepared(self, text: str) -> str:
        self._ready[text] = self.of(text)
        return text

    def embed(self, text: str, *_: object, **__: object) -> list[float]:
        return self._ready[text]

    def embed_batch(self, texts: Sequence[str], *_: object) -> list[list[float]]:
        return [self._ready[text] for text in texts]


def _new_database(address: dict[str, Any], name: str) -> str:
    with psycopg.connect(**address, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
    return make_conninfo(**{**address, "dbname": name})


@contextmanager
def _indexed_afterwards(url: str) -> Iterator[psycopg.Connection]:
    """Loading 100,000 rows through an HNSW index would take ten times as long as building it."""
    with psycopg.connect(url, autocommit=True) as database:
        indexes = database.execute("SELECT indexname, indexdef FROM pg_indexes WHERE indexdef LIKE '%hnsw%'").fetchall()
        for name, _ in indexes:
            database.execute(f"DROP INDEX {name}")
        yield database
        database.execute("SET maintenance_work_mem = '1GB'")
        for _, definition in indexes:
            database.execute(definition)
        database.execute("VACUUM ANALYZE")


def _copy(database: psycopg.Connection, target: str, rows: Iterable[Sequence[object]]) -> None:
    with database.cursor().copy(f"COPY {target} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


class LangGraph:
    def __init__(self, address: dict[str, Any], subjects: list[str], embeddings: Embeddings | None) -> None:
        from langgraph.store.postgres import PostgresStore

        url, self._embeddings = _new_database(address, "langgraph" if embeddings else "langgraph_plain"), embeddings
        index: Any = embeddings and {"dims": SIZE, "embed": embeddings.embed_batch, "fields": ["text"]}
        # As PostgresStore.from_conn_string connects.
        self._store = PostgresStore(
            psycopg.connect(url, autocommit=True, prepare_threshold=0, row_factory=dict_row), index=index
        )
        self._store.setup()
        rows = [
            (f"memories.{subject}", str(key), text)
            for subject in subjects
            for key, text in enumerate(data.texts_of(subject))
        ]
        with _indexed_afterwards(url) as database:
            _copy(
                database, "store (prefix, key, value)", ((*place, json.dumps({"text": text})) for *place, text in rows)
            )
            if embeddings:
                _copy(
                    database,
                    "store_vectors (prefix, key, field_name, embedding)",
                    ((*place, "text", str(embeddings.of(text))) for *place, text in rows),
                )

    def recall(self, subject: str, cue: str) -> Action:
        return partial(self._store.search, ("memories", subject), query=self._prepared(cue), limit=10)

    def write(self, subject: str, text: str) -> Action:
        return partial(self._store.put, ("memories", subject), str(uuid.uuid4()), {"text": self._prepared(text)})

    def list(self, subject: str) -> Action:
        return partial(self._store.search, ("memories", subject), limit=50)

    def delete(self, subject: str, position: int) -> Action:
        return partial(self._store.delete, ("memories", subject), str(position))

    def _prepared(self, text: str) -> str:
        return self._embeddings.prepared(text) if self._embeddings else text


class Mem0:
    def __init__(self, address: dict[str, Any], subjects: list[str], embeddings: Embeddings, folder: Path) -> None:
        # Its clients for a language model and an embedder want a key to be made, and are never called.
        os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder), "OPENAI_API_KEY": "unused"}
        logging.getLogger("mem0").setLevel(logging.ERROR)
        from mem0 import Memory

        url, self._embeddings = _new_database(address, "mem0"), embeddings
        store = {"connection_string": url, "embedding_model_dims": SIZE, "hnsw": True, "diskann": False}
        self._memory = Memory.from_config(
            {"vector_store": {"provider": "pgvector", "config": store}, "history_db_path": str(folder / "mem0.db")}
        )
        self._memory.embedding_model = embeddings
        self._memory.vector_store.create_col()

        def rows() -> Iterator[Sequence[object]]:
            for subject in subjects:
                for position, text in enumerate(data.texts_of(subject)):
                    payload = {
                        "data": text,
                        "text_lemmatized": text,
                        "user_id": subject,
                        "hash": "0" * 32,
                        "created_at": "2026-01-01T00:00:00+00:00",
                    }
                    yield self._id(subject, position), str(embeddings.of(text)), json.dumps(payload)

        with _indexed_afterwards(url) as database:
            _copy(database, "mem0 (id, vector, payload)", rows())

    def recall(self, subject: str, cue: str) -> Action:
        return partial(self._memory.search, self._embeddings.prepared(cue), filters={"user_id": subject}, top_k=10)

    def write(self, subject: str, text: str) -> Action:
        return partial(self._memory.add, self._embeddings.prepared(text), user_id=subject, infer=False)

    def list(self, subject: str) -> Action:
        return partial(self._memory.get_all, filters={"user_id": subject}, top_k=50)

    def delete(self, subject: str, position: int) -> Action:
        return partial(self._memory.delete, self._id(subject, position))

    @staticmethod
    def _id(subject: str, position: int) -> str:
        return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{subject} {position}"))
