"""What an extractor is given, and what it gives back."""

from typing import Literal, NamedTuple

from pydantic import BaseModel

from memoryportal.core.assertions import are_own_words
from memoryportal.core.limits import Text


class Said(NamedTuple):
    turn: int
    role: str
    text: str
    reported: bool = False

    @property
    def is_own(self) -> bool:
        return are_own_words(self.role, self.reported)


class Proposal(BaseModel):
    text: Text
    derivation: Literal["stated", "inferred"] = "inferred"
    turn: int
    quote: str
    replaces: str | None = None
