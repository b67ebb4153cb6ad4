"""Invented records whose words are as unevenly common as real ones, the same for every store."""

import itertools
import json
import random
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from memoryportal.core.errors import Invalid

RECORDS_A_PERSON = 100
TURNS_A_CONVERSATION = 10
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aou"]
WORDS = ["".join(parts) for parts in itertools.product(_SYLLABLES, repeat=3)][::7][:8_000]
# Zipf's law, from the 50th word on: the commoner ones are stop words. The first of these is in one record in 32.
_WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(50, 50 + len(WORDS))))
_START = datetime(2026, 1, 1, tzinfo=UTC)


def sentence(chance: random.Random, words: int = 8) -> str:
    first, *rest = chance.choices(WORDS, cum_weights=_WEIGHTS, k=words)
    return f"The {first} is in a {' '.join(rest)}."


def texts_of(subject: str, count: int = RECORDS_A_PERSON) -> list[str]:
    chance = random.Random(subject)
    return [sentence(chance) for _ in range(count)]


def cue_for(subject: str, chance: random.Random) -> str:
    """Three words of one of the person's records, and five others."""
    chosen = chance.choice(texts_of(subject)).rstrip(".").split()[4:7]
    return f"What about {' '.join(chosen)}? {sentence(chance, 5)}"


def subjects(count: int, *, start: int = 0) -> list[str]:
    return [f"person-{number:05d}" for number in range(start, start + count)]


def lines_of(subject: str, count: int = RECORDS_A_PERSON, scope: str = "user") -> Iterator[dict[str, Any]]:
    """Each record cites a turn of its own."""
    texts = texts_of(subject, count)
    for first in range(0, count, TURNS_A_CONVERSATION):
        batch, chat = texts[first : first + TURNS_A_CONVERSATION], f"chat-{first}"
        turns = [
            {"turn": turn, "role": "user", "text": f"Please remember this. {text}"} for turn, text in enumerate(batch)
        ]
        yield {"type": "conversation", "person": subject, "id": chat, "title": batch[0][:24], "turns": turns}
        for turn, text in enumerate(batch):
            written_at = (_START + timedelta(minutes=10 * (first + turn))).isoformat()
            yield {
                "person": subject,
                "text": text,
                "derivation": ("stated", "inferred")[turn % 2],
                "scope": scope,
                "use_count": 0,
                "evidence": {"conversation_id": chat, "turn": turn},
                "written_at": written_at,
                "written_by": "bench",
            }


def write_lines(path: Path, lines: Iterable[dict[str, Any]]) -> Path:
    with path.open("w") as file:
        file.writelines(json.dumps(line) + "\n" for line in lines)
    return path


def read_lines(path: Path) -> list[dict[str, Any]]:
    rows = []
    for number, line in enumerate(path.read_bytes().splitlines(), start=1):
        try:
            rows += [json.loads(line)] if line.strip() else []
        except ValueError:
            raise Invalid(f"Line {number} of {path} is not JSON; give one object on each line.") from None
    if not rows:
        raise Invalid(f"{path} is empty; name a folder with the data.")
    return rows
