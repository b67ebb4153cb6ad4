"""hit@10: the share of questions for which one of the first ten records cites a turn that holds the answer."""

from pathlib import Path
from typing import Any

from django.test import override_settings

from benchmarks.data import read_lines
from benchmarks.site import Ours, say
from memoryportal.memories.recall import RecallRequest, recall
from memoryportal.memories.vectors import prepare_vectors
from memoryportal.memories.visibility import OwnRecord


def measure(folder: Path, source: Path, model: str) -> dict[str, Any]:
    """The people whom a question is about count as one subject."""
    questions = read_lines(source / "questions.jsonl")
    subject_of = {person: min(question["people"]) for question in questions for person in question["people"]}
    lines = [line for line in read_lines(source / "people.jsonl") if line.get("type", "memory") == "memory"]
    say("Importing, with vectors…")
    with override_settings(SEMANTIC_MODEL=model):
        prepare_vectors()
        ours = Ours("quality").load(folder, ({**line, "person": subject_of[line["person"]]} for line in lines))

    def is_hit(question: dict[str, Any]) -> bool:
        hits = recall(ours.principal(min(question["people"])), RecallRequest(cue=question["question"])).hits
        cited = {quote[:2] for hit in hits if isinstance(hit.record, OwnRecord) for quote in hit.record.all_evidence}
        return any((turn["conversation_id"], turn["turn"]) in cited for turn in question["evidence"])

    shares = {}
    for name, setting in (("lexical", None), ("fused", model)):
        with override_settings(SEMANTIC_MODEL=setting):
            shares[name] = round(100 * sum(map(is_hit, questions)) / len(questions), 1)
    return {"questions": len(questions), "model": model, "hit_at_10": shares}
