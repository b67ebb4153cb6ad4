"""One memory as a page shows it: a row of a statement, or a note beside a turn. Either is one htmx swap target."""

from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass
from functools import lru_cache
from types import MappingProxyType
from typing import NamedTuple
from urllib.parse import quote

from django.forms import Form
from django.template.loader import render_to_string
from django.utils.formats import number_format
from django.utils.translation import get_language, ngettext

from memoryportal.accounts.consent import is_memory_on
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.conversations.quotes import Quote
from memoryportal.core.hints.flags import Flag, flags_of
from memoryportal.core.hints.secrets import masked, secrets_in
from memoryportal.host.home import public_url
from memoryportal.memories.models import Derivation
from memoryportal.memories.visibility import OwnRecord, VisibleRecord
from memoryportal.web.glance import FLAG_NAMES
from memoryportal.web.offers import Offer
from memoryportal.web.origins import origin_of


class Rights(NamedTuple):
    """What a reader may do to a line. It is the same for all lines of a page."""

    is_staff: bool
    write: bool
    rewrite: bool
    delete: bool
    delete_shared: bool

    @classmethod
    def of(cls, reader: Principal) -> "Rights":
        write = reader.can(Ability.WRITE)
        deleting = reader.can(Ability.DELETE), reader.can(Ability.DELETE_SHARED)
        return cls(reader.impersonation is not None, write, write and is_memory_on(reader.person), *deleting)


@dataclass
class Line:
    principal: Principal
    record: VisibleRecord
    back: str  # Where an action returns to without JavaScript.
    beside: str = ""  # `turn@conversation`, on a conversation's page.
    in_place: bool = True  # Whether actions swap the line, or load a page.
    panel: str = ""  # The open form: correct or delete.
    form: Form | None = None
    offer: Offer | None = None
    focus: bool = False
    is_compact: bool = False
    is_ticked: bool = False
    hides_secrets: bool = False
    # What a page with many lines may have worked out already.
    rights: InitVar[Rights | None] = None
    known_flags: InitVar[Mapping[str, Sequence[Flag]]] = MappingProxyType({})

    def __post_init__(self, rights: Rights | None, known_flags: Mapping[str, Sequence[Flag]]) -> None:
        self.own = own = self.record if isinstance(self.record, OwnRecord) else None
        self.may = rights or Rights.of(self.principal)
        # Unique on its page, and the same for all versions, so that a link to the line outlasts a correction.
        self.anchor = own.record_id if own else self.record.id
        cited = own.evidence if own else None
        if own and self.beside:
            self.anchor += f"-{self.beside.partition('@')[0]}"
            cited = next((q for q in own.all_evidence if place(q.conversation_id, q.turn) == self.beside), cited)
        self.flags: Sequence[Flag] = known_flags.get(self.record.id, [])
        if own and own.id not in known_flags:
            self.flags = own.flags
        self.text, self.earlier_text = self.record.text, own.updated_from.text if own and own.updated_from else ""
        self.secrets: list[str] = []
        if own and self.hides_secrets:
            cited = self._hide_secrets(cited)
        self.origin = origin_of(own, cited, self.principal) if own else None

    def _hide_secrets(self, cited: Quote | None) -> Quote | None:
        """The text, its earlier wording and its quote may each give away what the others hold."""
        beside = [self.earlier_text, cited.quote if cited else None]
        holding = [words for words in beside if words and Flag.SECRET in flags_of(words)]
        if Flag.SECRET in self.flags or holding:
            self.secrets = [secret for words in (self.text, *holding) for secret in secrets_in(words)]
            self.text, self.earlier_text = masked(self.text, self.secrets), masked(self.earlier_text, self.secrets)
            return cited and cited._replace(
                quote=cited.quote and masked(cited.quote, self.secrets),
                title=cited.title and masked(cited.title, self.secrets),
            )
        return cited

    @property
    def flag_names(self) -> list[str]:
        return [str(FLAG_NAMES[flag]) for flag in self.flags]

    @property
    def way_back(self) -> str:
        """For a link to another page, from which the person will return to this filter and page."""
        return _as_query(self.back) if self.back.startswith(("/?", "/shared", "/check-up")) else ""

    @property
    def retrievals(self) -> str:
        return _looked_up(self.own.use_count if self.own else 0, get_language())

    @property
    def more_sources(self) -> str:
        more = self.own.source_count - bool(self.own.evidence) if self.own else 0
        if not more:
            return ""
        return ngettext("Details and one more source", "Details and %(more)s more sources", more) % {
            "more": number_format(more)
        }

    @property
    def text_field(self) -> str:
        context = {"field": self.form and self.form["text"], "id": f"new-{self.anchor}", "focus": True}
        return render_to_string("memories/words.html", context)

    @property
    def address(self) -> str:
        return f"{public_url()}/memories/{self.record.id}"

    @property
    def is_beside_its_quote(self) -> bool:
        cited = self.origin.cited if self.origin else None
        return cited is not None and cited.quote is not None and place(cited.conversation_id, cited.turn) == self.beside

    @property
    def can_rewrite(self) -> bool:
        return self.own is not None and self.may.rewrite

    @property
    def can_confirm(self) -> bool:
        if self.own is None or self.own.confirmed_at or not self.may.write:
            return False
        return self.own.derivation != Derivation.STATED or bool(self.flags or (self.origin and self.origin.not_yours))

    @property
    def offer_fields(self) -> str:
        return render_to_string("deletion/offer.html", {"offer": self.offer, "secrets": self.secrets})

    @property
    def can_delete(self) -> bool:
        return self.may.delete if self.own else self.may.delete_shared


def place(conversation_id: str, turn: int | None) -> str:
    return f"{'all' if turn is None else turn}@{conversation_id}"


@lru_cache(1_024)
def _looked_up(times: int, _active_language: str) -> str:
    return ngettext("Looked up once", "Looked up %(times)s times", times) % {"times": number_format(times)}


def _as_query(back: str) -> str:
    return f"back={quote(back, safe='')}"
