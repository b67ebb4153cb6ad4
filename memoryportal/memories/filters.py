"""Which records a list holds."""

import re

from django.db.models import Exists, OuterRef, Q, QuerySet

from memoryportal.accounts.principal import Principal
from memoryportal.core.drafts import DerivationName, ScopeName
from memoryportal.core.limits import ConversationId, Input, Label, Search
from memoryportal.memories.lookup import citing
from memoryportal.memories.models import Posting, Version, live
from memoryportal.memories.search_index import term_id
from memoryportal.memories.terms import terms_of

_PROVENANCE = ("key", "external_id", "derivation", "written_by", "conversation_id")
_MOST_INDEXED_TERMS = 8


class RecordFilter(Input):
    scope: ScopeName | None = None
    namespace: Label | None = None
    key: Label | None = None
    external_id: Label | None = None
    derivation: DerivationName | None = None
    written_by: Label | None = None
    conversation_id: ConversationId | None = None
    q: Search | None = None

    @property
    def is_whole_namespace(self) -> bool:
        return self.model_fields_set == {"namespace"}

    @property
    def is_by_place_alone(self) -> bool:
        return not (self.q or any(getattr(self, field) for field in _PROVENANCE))

    def own(self, principal: Principal) -> QuerySet[Version]:
        exact = {"scope", "namespace", "key", "derivation", "written_by"}
        found = Version.objects.owned_by(principal).filter(live(), **self.model_dump(include=exact, exclude_none=True))
        if self.external_id:
            found = found.filter(Q(external_id=self.external_id) | Q(more_external_ids__contains=[self.external_id]))
        if self.conversation_id:
            found = found.filter(citing(principal.person, self.conversation_id))
        if principal.impersonation and self.q:  # A complaint often quotes a wording that has been replaced since.
            return found.filter(
                Exists(Version.objects.owned_by(principal).filter(self._words(), record=OuterRef("record")))
            )
        return found.filter(self._words())

    def colleagues(self, principal: Principal) -> QuerySet[Version]:
        found = Version.objects.shared_with(principal)
        # Whether a colleague's record matched such a filter would itself give its provenance away.
        if self.scope == "user" or any(getattr(self, field) for field in _PROVENANCE):
            return found.none()
        return found.filter(live(), self._words(), **self.model_dump(include={"namespace"}, exclude_none=True))

    def _words(self) -> Q:
        """Each word must begin a word of the text as typed, or be in its index, which knows stems and accents."""
        matches = Q()
        for word in dict.fromkeys((self.q or "").split()):
            matches &= _as_typed(word) | _indexed(word)
        return matches


def _as_typed(word: str) -> Q:
    if word[0].isascii() and word[0].isalnum():
        return Q(text__iregex=f"(^|[^[:alnum:]]){re.escape(word)}")
    return Q(text__icontains=word)  # Many scripts do not mark where a word begins.


def _indexed(word: str) -> Q:
    terms = set(terms_of(word))
    if not word.isalnum() or len(terms) > _MOST_INDEXED_TERMS:  # "C++" must not find everything about C.
        return Q()
    return Q(*(Exists(Posting.objects.filter(version_id=OuterRef("pk"), term=term_id(term))) for term in terms))
