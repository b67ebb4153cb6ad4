"""How often recall finds the answer: on LoCoMo by the turns that records cite, and on XQuAD in each language."""

from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

from django.test import override_settings

from benchmarks.data import read_lines
from benchmarks.site import Ours, say
from memoryportal.db.calls import run_sql
from memoryportal.memories.recall import RecallRequest, recall
from memoryportal.memories.vectors import prepare_vectors
from memoryportal.memories.visibility import OwnRecord

Lines = list[dict[str, Any]]
_SIZE = """
SELECT count(*), count(DISTINCT version_id),
       pg_total_relation_size('memories_posting') + pg_total_relation_size('memories_unfiledpostings')
FROM (SELECT version_id, term FROM memories_posting
      UNION ALL SELECT version_id, unnest(terms) FROM memories_unfiledpostings) postings
"""


def measure(folder: Path, source: Path, model: str) -> dict[str, Any]:
    questions, lines = read_lines(source / "questions.jsonl"), read_lines(source / "people.jsonl")
    is_by_language = "answer" in questions[0]
    result = _by_language(folder, questions, lines) if is_by_language else _by_turns(folder, questions, lines, model)
    ((postings, records, size),) = run_sql(_SIZE)
    index = {"postings_a_record": round(postings / records), "bytes_a_record": size // records}
    return {"questions": len(questions), **result, "index": index}


def _by_turns(folder: Path, questions: Lines, lines: Lines, model: str) -> dict[str, Any]:
    """hit@10. The people whom a question is about count as one subject."""
    subject_of = {person: min(question["people"]) for question in questions for person in question["people"]}
    say("Importing, with vectors…")
    with override_settings(SEMANTIC_MODEL=model):
        prepare_vectors()
        merged = ({**line, "person": subject_of[line["person"]]} for line in lines if line.get("type") != "person")
        ours = Ours("quality").load(folder, merged)

    def is_hit(question: dict[str, Any]) -> bool:
        found = _recalled(ours, min(question["people"]), question["question"], limit=10)
        cited = {quote[:2] for record in found for quote in record.all_evidence}
        return any((turn["conversation_id"], turn["turn"]) in cited for turn in question["evidence"])

    shares = {}
    for name, setting in (("lexical", None), ("fused", model)):
        with override_settings(SEMANTIC_MODEL=setting):
            shares[name] = round(100 * mean(map(is_hit, questions)), 1)
    return {"model": model, "hit_at_10": shares}


def _by_language(folder: Path, questions: Lines, lines: Lines) -> dict[str, Any]:
    """hit@3, by words. Each language is one person, and an answer is a record's external id."""
    say("Importing…")
    ours, hits = Ours("quality").load(folder, lines), defaultdict(list)
    for question in questions:
        found = _recalled(ours, question["person"], question["question"], limit=3)
        hits[question["person"]].append(question["answer"] in {record.external_id for record in found})
    shares = {language: 100 * mean(each) for language, each in hits.items()}
    return {"hit_at_3": {name: round(share, 1) for name, share in {**shares, "mean": mean(shares.values())}.items()}}


def _recalled(ours: Ours, subject: str, cue: str, *, limit: int) -> list[OwnRecord]:
    hits = recall(ours.principal(subject), RecallRequest(cue=cue, limit=limit)).hits
    return [hit.record for hit in hits if isinstance(hit.record, OwnRecord)]
