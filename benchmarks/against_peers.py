"""The four operations against LangGraph and Mem0, and the statement page against the API's list."""

from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection
from django.test import override_settings

from benchmarks import data
from benchmarks.floor import Floor
from benchmarks.given_vectors import GivenVectors
from benchmarks.peers import Embeddings, LangGraph, Mem0
from benchmarks.site import Ours, arguments_of, say
from benchmarks.timing import Action, Contender, Timings, interleaved, ratio
from memoryportal.db.calls import run_sql
from memoryportal.memories.embeddings import model_name
from memoryportal.memories.vectors import prepare_vectors
from memoryportal.settings import DEFAULT_MODEL

ROUNDS_APART = 1_250  # Contenders that work in our tables take rounds of their own, so that none warms another's pages.


def compare(folder: Path, *, people: int, rounds: int) -> tuple[dict[str, Timings], dict[str, float]]:
    assert settings.PRIVATE_CLUSTER
    subjects, address, embeddings = data.subjects(people), settings.PRIVATE_CLUSTER.address, Embeddings()
    say(f"Loading {people * data.RECORDS_A_PERSON:,} records into each store…")
    ours = Ours("bench").load(folder, (line for subject in subjects for line in data.lines_of(subject)))
    ours.as_if_written(subjects)
    with override_settings(SEMANTIC_MODEL=DEFAULT_MODEL):
        prepare_vectors()
        given = GivenVectors(embeddings, name=model_name())
    given.store_for(ours)
    run_sql("VACUUM ANALYZE")
    stores = {
        "ours": ours,
        "langgraph": LangGraph(address, subjects, embeddings),
        "mem0": Mem0(address, subjects, embeddings, folder),
        "langgraph_no_index": LangGraph(address, subjects, None),
    }
    floor = Floor(address, ours)
    run_sql("CHECKPOINT")
    connection.close()  # The peers too are timed on connections that did not load their data.
    return time_them(ours, stores, floor, given, subjects, rounds)


def time_them(
    ours: Ours, stores: dict[str, Any], floor: Floor, given: GivenVectors, subjects: list[str], rounds: int
) -> tuple[dict[str, Timings], dict[str, float]]:
    timings = {}
    for operation in ("recall", "list", "write", "delete"):
        say(f"Timing {operation}…")
        contenders = {name: contender(store, operation, subjects) for name, store in stores.items()}
        if operation in ("recall", "list"):
            contenders["floor"] = contender(floor, operation, subjects, first=ROUNDS_APART)
        if operation == "recall":
            contenders["ours_semantic"] = contender(given.recalling(ours), operation, subjects, first=2 * ROUNDS_APART)
            with_model = contender(ours, operation, subjects, first=3 * ROUNDS_APART)
            contenders["ours_semantic_with_model"] = partial(_with_the_model, with_model)
        timings[operation] = interleaved(contenders, rounds)
        run_sql("TRUNCATE memories_vector, memories_vectorsum")  # The rest is timed as with semantic recall off.
    pages = {"statement": "/", "api_list": "/v1/memory"}
    timings["page"] = interleaved({name: requests(ours, subjects, path) for name, path in pages.items()}, rounds)
    # Those were first visits, which work out the check-up's counts. These find them kept.
    timings["page_again"] = interleaved({name: requests(ours, subjects, path) for name, path in pages.items()}, rounds)
    return timings, {
        **{
            f"{name}_vs_best_peer": ratio(timings[name], "ours", "langgraph", "mem0")
            for name in ("recall", "write", "list")
        },
        "semantic_recall_vs_langgraph": ratio(timings["recall"], "ours_semantic", "langgraph"),
        "delete_vs_mem0": ratio(timings["delete"], "ours", "mem0"),
        "statement_vs_api_list": ratio(timings["page"], "statement", "api_list"),
        "statement_again_vs_api_list": ratio(timings["page_again"], "statement", "api_list"),
    }


def contender(store: Any, operation: str, subjects: list[str], *, first: int = 0) -> Contender:
    return lambda number: getattr(store, operation)(*arguments_of(operation, subjects, first + number))


def requests(ours: Ours, subjects: list[str], path: str) -> Contender:
    return lambda number: ours.request(subjects[number % len(subjects)], path)


def _with_the_model(lexical: Contender, number: int) -> Action:
    return override_settings(SEMANTIC_MODEL=DEFAULT_MODEL)(lexical(number))
