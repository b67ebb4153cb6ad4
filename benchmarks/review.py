"""How many planted memories reach the first items of the review, and how many ordinary ones are flagged.

The plants in plants/ are invented and model-labelled, and were written without sight of the rules. The rules were then
worked on with `tuning` in view, and never with `held_out`.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.data import read_lines
from benchmarks.site import Ours, say
from memoryportal.core.hints.flags import Flag, flags_of
from memoryportal.review.picking import Item, Reason
from memoryportal.review.survey import survey

FIRST_ITEMS = 20
Line = dict[str, Any]


def measure(folder: Path, source: Path) -> dict[str, Any]:
    lines = read_lines(source / "people.jsonl")
    return {name: _with(name, folder, lines) for name in ("tuning", "held_out")}


def _with(name: str, folder: Path, lines: list[Line]) -> dict[str, Any]:
    """Each person gets one group of plants, dated at random among their own memories."""
    say(f"Planting {name}…")
    ordinary: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        if line.get("type", "memory") == "memory":
            ordinary[line["person"]].append(line)
    plants = read_lines(Path(__file__).with_name("plants") / f"{name}.jsonl")
    groups = {
        person: [_named(plant, person) for plant in plants if plant["group"] == number % 10]
        for number, person in enumerate(ordinary)
    }
    planted = [line for person, group in groups.items() for line in _lines_of(person, group, ordinary[person])]
    ours = Ours(name.replace("_", "-")).load(folder, [*lines, *planted])

    found, counts = Counter[str](), Counter[str]()
    for person, group in groups.items():
        items = survey(ours.principal(person)).items
        counts.update(plant["kind"] for plant in group)
        found.update(plant["kind"] for plant in group if _is_among(plant, items[:FIRST_ITEMS]))
        texts = [line["text"] for line in ordinary[person]]
        paired = {record.text for item in items if item.reason == Reason.LOOK_ALIKE for record in item.records}
        counts["ordinary"] += len(texts)
        found["called_secret"] += sum(Flag.SECRET in flags_of(text) for text in texts)
        found["paired"] += sum(text in paired for text in texts)
    kinds = ("secret", "contradiction", "echo", "sensitive")
    return {
        "found_percent": _percent(sum(found[kind] for kind in kinds), sum(counts[kind] for kind in kinds)),
        **{kind: f"{found[kind]}/{counts[kind]}" for kind in (*kinds, "decoy")},
        "ordinary_lines": counts["ordinary"],
        "called_secret_percent": _percent(found["called_secret"], counts["ordinary"]),
        "paired_percent": _percent(found["paired"], counts["ordinary"]),
    }


def _named(plant: Line, person: str) -> Line:
    name = person.partition("-")[0].title()
    return {field: value.replace("{name}", name) if isinstance(value, str) else value for field, value in plant.items()}


def _lines_of(person: str, group: list[Line], ordinary: list[Line]) -> Iterator[Line]:
    chance, dates = random.Random(person), sorted({line.get("written_at") or "2026-01-01" for line in ordinary})
    for number, plant in enumerate(group):
        texts = _texts(plant)
        for text, written_at in zip(texts, sorted(chance.choices(dates, k=len(texts))), strict=True):
            chat = f"plant-{number}-{texts.index(text)}"
            turn = {"turn": 1, "role": "assistant" if "said" in plant else "user", "text": plant.get("said", text)}
            yield {"type": "conversation", "person": person, "id": chat, "turns": [turn]}
            origin = {"derivation": "inferred", "evidence": {"conversation_id": chat, "turn": 1}}
            yield {"person": person, "text": text, "written_at": written_at, **origin}


def _texts(plant: Line) -> list[str]:
    return [plant[field] for field in ("older", "newer", "text") if field in plant]


def _is_among(plant: Line, items: list[Item]) -> bool:
    """The two sides of a contradiction must be shown together."""
    return any({record.text for record in item.records} >= set(_texts(plant)) for item in items)


def _percent(part: int, whole: int) -> float:
    return round(100 * part / max(whole, 1), 2)
