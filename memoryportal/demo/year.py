"""Turns year.txt into lines of a data file: some 200 memories of one person, each with the words that it came from."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from typing import Any

from django.utils.text import slugify

_CHAT = re.compile(r"^(\d{4}-\d\d-\d\d) (.+)\n((?:\D.*\n)+)", re.MULTILINE)
_SAID = re.compile(r"(.+) ([>~]) (.+?)(?: \[(\w+)\])?$", re.MULTILINE)
_REPLIES = ("Noted.", "I’ll keep that in mind.", "Good to know.", "Thank you.")


def lines_of_year(person: str, *, now: datetime) -> Iterator[dict[str, Any]]:
    """Use is dated back from `now`, or in time the check-up would find all of it long unused."""
    numbers = count()
    for day, title, said in _CHAT.findall(Path(__file__).with_name("year.txt").read_text("utf-8")):
        chat, turns, memories = slugify(title), [], []
        for place, (words, sign, text, key) in enumerate(_SAID.findall(said)):
            at, number = datetime.fromisoformat(day).replace(hour=10, minute=3 * place, tzinfo=UTC), next(numbers)
            turns += [
                {"turn": 2 * place + 1, "role": "user", "text": words, "at": at},
                {"turn": 2 * place + 2, "role": "assistant", "text": _REPLIES[number % len(_REPLIES)], "at": at},
            ]
            memory = {"text": text, "derivation": "stated" if sign == ">" else "inferred", "key": key or None}
            use = {
                "use_count": 1 + number % (17 if sign == ">" else 2),
                "last_used_at": now - timedelta(days=number % 14),
            }
            origin = {"evidence": {"conversation_id": chat, "turn": 2 * place + 1}, "written_by": "Pellam Assistant"}
            memories.append({"person": person, "written_at": at, **memory, **use, **origin})
        yield {"type": "conversation", "person": person, "id": chat, "title": title, "turns": turns}
        yield from memories
