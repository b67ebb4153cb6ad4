"""Which records a list holds."""

from django.db.models import BooleanField, Exists, Func, OuterRef, Q, QuerySet
from pydantic import Field

from memoryportal.accounts.principal import Principal
from memoryportal.core.drafts import DerivationName, ScopeName
from memoryportal.core.hints.flags import Flag, flags_of
from memoryportal.core.limits import ConversationId, Input, Label, Moment, Search
from memoryportal.memories.filter_notation import HOW_TO_FILTER, Conditions, met_by_colleagues, met_by_own
from memoryportal.memories.lookup import versions_citing
from memoryportal.memories.models import Version, live
from memoryportal.memories.searching import matching_words

_PROVENANCE = {
    *("key", "external_id", "derivation", "written_by", "conversation_id"),
    *("confirmed", "flag", "not_my_words"),
}
_RESTS_ON_OTHERS = Func(
    *("person", "pk", "typed", "cites_own_words", "cited_turn"),
    template="(SELECT * FROM memories_rests_on_others(%(expressions)s))",
    output_field=BooleanField(),
)


class RecordFilter(Input):
    scope: ScopeName | None = None
    namespace: Label | None = None
    key: Label | None = None
    external_id: Label | None = None
    derivation: DerivationName | None = None
    written_by: Label | None = None
    conversation_id: ConversationId | None = None
    q: Search | None = None
    confirmed: bool | None = None
    flag: Flag | None = None
    not_my_words: bool | None = None
    since: Moment | None = None
    filter: Conditions | None = Field(None, description=HOW_TO_FILTER)

    @property
    def is_whole_namespace(self) -> bool:
        return self.model_fields_set == {"namespace"}

    @property
    def is_by_place_alone(self) -> bool:
        return not (self.q or self.since or self.filter or self._is_by_provenance)

    def own(self, principal: Principal) -> QuerySet[Version]:
        exact = {"scope", "namespace", "key", "derivation", "written_by"}
        found = Version.objects.owned_by(principal).filter(live(), **self.model_dump(include=exact, exclude_none=True))
        if self.external_id:
            found = found.filter(Q(external_id=self.external_id) | Q(more_external_ids__contains=[self.external_id]))
        if self.conversation_id:
            found = found.filter(versions_citing(principal.person, self.conversation_id))
        if self.since:
            found = found.filter(listed_at__gte=self.since)
        if self.confirmed is not None:
            found = found.filter(confirmed_at__isnull=not self.confirmed)
        if self.not_my_words is not None:
            found = found.alias(rests_on_others=_RESTS_ON_OTHERS).filter(rests_on_others=self.not_my_words)
        words = matching_words(self.q or "")
        if principal.impersonation and self.q:  # A complaint often quotes a wording that has been replaced since.
            words = Q(Exists(Version.objects.owned_by(principal).filter(words, record=OuterRef("record"))))
        found = found.filter(words, met_by_own(self.filter))
        if self.flag:  # Flags are not stored, so that today's rules apply to every record.
            texts = found.values_list("pk", "text")
            found = found.filter(pk__any=[key for key, text in texts if self.flag in flags_of(text)])
        return found

    def colleagues(self, principal: Principal) -> QuerySet[Version]:
        found = Version.objects.shared_with(principal)
        # Whether a colleague's record matched such a filter would itself give its provenance away.
        if self.scope == "user" or self._is_by_provenance:
            return found.none()
        if self.since:  # By the day, which is all that a colleague may know of the time.
            found = found.filter(listed_day__gte=self.since.replace(hour=0, minute=0, second=0, microsecond=0))
        place = self.model_dump(include={"namespace"}, exclude_none=True)
        return found.filter(live(), matching_words(self.q or ""), met_by_colleagues(self.filter), **place)

    @property
    def _is_by_provenance(self) -> bool:
        return any(getattr(self, field) is not None for field in _PROVENANCE)


class InNamespaces(RecordFilter):
    namespaces: list[Label]

    def own(self, principal: Principal) -> QuerySet[Version]:
        return super().own(principal).filter(namespace__any=self.namespaces)

    def colleagues(self, principal: Principal) -> QuerySet[Version]:
        return super().colleagues(principal).filter(namespace__any=self.namespaces)
