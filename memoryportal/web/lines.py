"""One memory as a page shows it: a row of a statement, or a note beside a turn. Either is one htmx swap target."""

from dataclasses import dataclass
from functools import cached_property

from django.forms import Form

from memoryportal.accounts.consent import is_memory_on
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.home import public_url
from memoryportal.memories.models import Derivation
from memoryportal.memories.visibility import OwnRecord, VisibleRecord
from memoryportal.web.origins import Origin, origin_of


@dataclass(frozen=True)
class Line:
    principal: Principal
    record: VisibleRecord
    back: str  # Where an action returns to without JavaScript.
    beside: str = ""  # `turn@conversation`, on a conversation's page.
    in_place: bool = True  # Whether actions swap the line, or load a page.
    panel: str = ""  # The open form: correct or delete.
    form: Form | None = None
    focus: bool = False

    @cached_property
    def own(self) -> OwnRecord | None:
        return self.record if isinstance(self.record, OwnRecord) else None

    @cached_property
    def anchor(self) -> str:
        """Unique on its page, and the same for all versions, so that a link to the line outlasts a correction."""
        lasting_id = self.own.record_id if self.own else self.record.id
        return f"{lasting_id}-{self.beside.partition('@')[0]}" if self.beside else lasting_id

    @cached_property
    def origin(self) -> Origin | None:
        if self.own is None:
            return None
        here = (quote for quote in self.own.all_evidence if place(quote.conversation_id, quote.turn) == self.beside)
        return origin_of(self.own, next(here, self.own.evidence), self.principal)

    @property
    def address(self) -> str:
        return f"{public_url()}/memories/{self.record.id}"

    @property
    def is_beside_its_quote(self) -> bool:
        cited = self.origin.cited if self.origin else None
        return cited is not None and cited.quote is not None and place(cited.conversation_id, cited.turn) == self.beside

    @property
    def can_rewrite(self) -> bool:
        return bool(self.own) and self.principal.can(Ability.WRITE) and is_memory_on(self.principal.person)

    @property
    def can_confirm(self) -> bool:
        if self.own is None or self.own.confirmed_at or not self.principal.can(Ability.WRITE):
            return False
        return self.own.derivation != Derivation.STATED or bool(self.origin and self.origin.not_yours)

    @property
    def can_be_ticked(self) -> bool:
        return bool(self.own) and self.in_place and self.can_delete

    @property
    def cites_turns(self) -> bool:
        """An earlier version may cite turns even when this one does not."""
        return bool(self.own and (self.own.updated_from or any(quote.quote for quote in self.own.all_evidence)))

    @property
    def can_delete(self) -> bool:
        return self.principal.can(Ability.DELETE if self.own else Ability.DELETE_SHARED)


def place(conversation_id: str, turn: int | None) -> str:
    return f"{'all' if turn is None else turn}@{conversation_id}"
