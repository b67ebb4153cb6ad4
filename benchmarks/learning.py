"""What the built-in extractor keeps: of talk between friends, and of messages to an assistant.

messages.jsonl is invented and model-labelled, and was written without sight of the rules. They were worked on with
other messages in view, and with the LoCoMo half that is measured here.
"""

from pathlib import Path
from typing import Any

from benchmarks.data import read_lines
from memoryportal.learning import built_in, gate
from memoryportal.learning.proposals import Said


def measure(source: Path) -> dict[str, Any]:
    messages = read_lines(Path(__file__).with_name("messages.jsonl"))
    return {"locomo": _against_citations(read_lines(source / "people.jsonl")), "messages": _against_labels(messages)}


def _kept_of(text: str) -> list[str]:
    said = Said(1, "user", text)
    verdicts = (gate.judge(proposal, {1: said}, ()) for proposal in built_in.propose([said]))
    return [verdict.text for verdict in verdicts if isinstance(verdict, gate.Admitted)]


def _against_citations(lines: list[dict[str, Any]]) -> dict[str, float]:
    """Of each person's own turns, those that gave a record against those that an observation cites."""
    observations = [line for line in lines if line.get("type", "memory") == "memory"]
    kept = {
        (line["person"], line["id"], turn["turn"]): _kept_of(turn["text"])
        for line in lines
        for turn in line.get("turns", ())
        if turn["role"] == "user"
    }
    cited = {(each["person"], ref["conversation_id"], ref["turn"]) for each in observations for ref in each["evidence"]}

    def f1(chosen: set[Any]) -> float:
        return round(200 * len(chosen & cited) / (len(chosen) + len(cited & kept.keys())), 1)

    return {
        "f1": f1({place for place, sentences in kept.items() if sentences}),
        "f1_of_keeping_everything": f1(set(kept)),
        "records_an_observation": round(sum(map(len, kept.values())) / len(observations), 2),
    }


def _against_labels(messages: list[dict[str, Any]]) -> dict[str, float]:
    def overlaps(sentence: str, others: list[str]) -> bool:
        return any(sentence in other or other in sentence for other in others)

    pairs = [(_kept_of(message["text"]), message["lasting"]) for message in messages]
    is_junk = [not overlaps(sentence, lasting) for kept, lasting in pairs for sentence in kept]
    is_found = [overlaps(sentence, kept) for kept, lasting in pairs for sentence in lasting]
    return {
        "messages": len(messages),
        "kept": len(is_junk),
        "junk_percent": round(100 * sum(is_junk) / len(is_junk), 1),
        "lasting_found_percent": round(100 * sum(is_found) / len(is_found), 1),
    }
