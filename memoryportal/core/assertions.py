from typing import NamedTuple


class Reference(NamedTuple):
    conversation_id: str
    turn: int | None
    start: int | None = None
    end: int | None = None
