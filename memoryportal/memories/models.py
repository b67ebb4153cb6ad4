import json
from datetime import datetime
from enum import StrEnum
from itertools import product
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Func, Q, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from memoryportal.accounts.models import Personal, Reason
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.scoping import Scoped
from memoryportal.core.assertions import Act, Reference, is_unrecorded
from memoryportal.core.assertions import Channel as Channel
from memoryportal.core.assertions import Derivation as Derivation
from memoryportal.core.records import UNDATED as UNDATED
from memoryportal.core.records import Change as Change
from memoryportal.core.records import Scope as Scope
from memoryportal.core.records import is_over
from memoryportal.db.lookups import Column
from memoryportal.memories.index_models import Corpus as Corpus
from memoryportal.memories.index_models import IndexRebuild as IndexRebuild
from memoryportal.memories.index_models import Posting as Posting
from memoryportal.memories.index_models import UnfiledPostings as UnfiledPostings
from memoryportal.memories.index_models import Vector as Vector
from memoryportal.memories.index_models import VectorSum as VectorSum
from memoryportal.memories.index_models import VectorSweep as VectorSweep


def _choices(names: type[StrEnum]) -> list[tuple[str, str]]:
    return [(name.value, name.value.replace("_", " ").title()) for name in names]


class Record(Personal):
    """What a fact's versions have in common: its lasting id and its counters.

    Every recall updates this row, so it is narrow and has no index but its key; reach it through a version.
    """

    public_id = models.TextField()
    use_count = models.BigIntegerField(default=0)
    last_used_at = models.DateTimeField(null=True)
    # Set when an import said nothing about earlier use, so that a count of 0 is not shown as "never".
    counted_since = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    investigated_until = models.DateTimeField(null=True)  # Here, so that a recall needs no other table to know.

    unscoped = models.Manager["Record"]()
    objects = Scoped["Record"]()

    @property
    def is_investigated(self) -> bool:
        return self.investigated_until is not None and self.investigated_until > timezone.now()


class Citation(models.Model):
    """A reference to a turn, by the application's ids: the turn may arrive later, or never."""

    cited_conversation = models.TextField(null=True)
    cited_turn = models.IntegerField(null=True)
    quote_start = models.IntegerField(null=True)
    quote_end = models.IntegerField(null=True)

    class Meta:
        abstract = True

    @property
    def reference(self) -> Reference | None:
        if self.cited_conversation is None:
            return None
        return Reference(self.cited_conversation, self.cited_turn, self.quote_start, self.quote_end)


CITATION_FIELDS = ["cited_conversation", "cited_turn", "quote_start", "quote_end"]


def unexpired(at: datetime | None = None) -> Q:
    return ~Q(is_over(Column("expires_at"), at or timezone.now()))


def expired(at: datetime) -> Q:
    return Q(is_over(Column("expires_at"), at), is_current=True)


def unrecorded() -> Q:
    origins = (
        Q(derivation=derivation, cited_conversation__isnull=not cites)
        for derivation, cites in product(Derivation, (False, True))
        if is_unrecorded(derivation, has_evidence=cites)
    )
    return Q(*origins, _connector=Q.OR)


def live() -> Q:
    """Current and unexpired. An expired record is gone to every reader before it is deleted."""
    return Q(is_current=True) & unexpired()


class VersionManager(Scoped["Version"]):
    def shared_with(self, principal: Principal) -> models.QuerySet["Version"]:
        """Colleagues' shared records. Show them only through `visibility`."""
        person = principal.person
        principal.require(Ability.READ)
        return self._everyones().filter(organisation=principal.organisation, scope=Scope.ORG).exclude(person=person)

    def readable_by(self, principal: Principal) -> models.QuerySet["Version"]:
        return self.owned_by(principal) | self.shared_with(principal)


class Version(Personal, Citation):
    """One wording of a record. It holds a copy of what its assertions come to, so that reading needs no join."""

    public_id = models.TextField(db_collation="C")
    record = models.ForeignKey(Record, models.DO_NOTHING, related_name="versions")
    replaces = models.ForeignKey("self", models.DO_NOTHING, null=True, related_name="+", db_index=False)
    is_current = models.BooleanField()

    text = models.TextField()
    wording = models.BinaryField()  # See fingerprints.wording_fingerprint.
    data_json = models.TextField(null=True)  # Not jsonb, which would reorder keys and respell numbers.
    metadata = models.JSONField(default=dict)

    scope = models.TextField(choices=_choices(Scope))
    namespace = models.TextField()
    key = models.TextField(null=True)
    external_id = models.TextField(null=True)
    # The ids under which the application wrote the same text again. It has a copy under each.
    more_external_ids = ArrayField(models.TextField(), default=list)

    change = models.TextField(choices=_choices(Change), default=Change.WRITTEN.value)
    import_id = models.TextField(null=True)  # Of the import that made it.
    written_at = models.DateTimeField(null=True)
    event_time = models.DateTimeField(null=True)
    confirmed_at = models.DateTimeField(null=True)
    pinned = models.BooleanField(default=False)
    vouched = models.BooleanField(db_default=False)

    # The copy: see core.records.Origin. These and the citation are the lead's,
    lead_number = models.IntegerField(db_default=1)
    derivation = models.TextField(choices=_choices(Derivation))
    channel = models.TextField(choices=_choices(Channel))
    act = models.TextField(choices=_choices(Act), db_default=Act.WRITTEN.value)
    typed = models.BooleanField(db_default=False)
    written_by = models.TextField(null=True)
    source_type = models.TextField(null=True)
    source_id = models.TextField(null=True)
    asserted_at = models.DateTimeField(null=True)
    cites_own_words = models.BooleanField(db_default=False)
    # and these come from all of them.
    expires_at = models.DateTimeField(null=True)
    assertion_count = models.IntegerField(db_default=1)
    last_number = models.IntegerField(db_default=1)
    source_count = models.IntegerField(db_default=0)
    last_event_time = models.DateTimeField(null=True)

    # The author's list is sorted by the time, and a colleague's by the day, which is all that they may see.
    listed_at = models.GeneratedField(
        expression=Coalesce("written_at", Value(UNDATED)), output_field=models.DateTimeField(), db_persist=True
    )
    listed_day = models.GeneratedField(
        expression=Func(
            Coalesce("written_at", Value(UNDATED)),
            template="date_trunc('day', %(expressions)s AT TIME ZONE 'UTC') AT TIME ZONE 'UTC'",
        ),
        output_field=models.DateTimeField(),
        db_persist=True,
    )

    unscoped = models.Manager["Version"]()
    objects = VersionManager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["public_id"], name="one_version_an_id"),
            models.UniqueConstraint(fields=["record"], condition=Q(is_current=True), name="one_current_version"),
            models.UniqueConstraint(
                fields=["person", "scope", "namespace", "key"],
                condition=Q(is_current=True, key__isnull=False),
                name="one_record_a_key",
            ),
        ]
        indexes = [
            # With the included columns, the counts above a statement read an index alone.
            models.Index(
                fields=["person", "listed_at", "public_id"],
                include=["namespace", "derivation", "scope", "expires_at", "confirmed_at", "id", "last_number"],
                condition=Q(is_current=True),
                name="own_list",
            ),
            models.Index(
                fields=["organisation", "listed_day", "public_id"],
                include=["person", "expires_at"],
                condition=Q(is_current=True, scope="org"),
                name="shared_list",
            ),
            models.Index(fields=["person"], condition=Q(is_current=False), name="earlier_versions"),
            # Mem0's clients name a record by the id that it had there, and not whose it is.
            models.Index(fields=["external_id"], condition=Q(external_id__isnull=False), name="versions_by_outer_id"),
            models.Index(fields=["organisation"], condition=~Q(more_external_ids=[]), name="with_more_outer_ids"),
            models.Index(fields=["wording"], name="versions_by_wording"),
            models.Index(fields=["replaces"], condition=Q(replaces__isnull=False), name="versions_by_predecessor"),
            models.Index(fields=["import_id"], condition=Q(import_id__isnull=False), name="versions_by_import"),
            models.Index(
                fields=["expires_at"], condition=Q(is_current=True, expires_at__isnull=False), name="expiring"
            ),
        ]

    @property
    def data(self) -> Any:
        return None if self.data_json is None else json.loads(self.data_json)

    @property
    def external_ids(self) -> list[str]:
        return [self.external_id, *self.more_external_ids] if self.external_id else []


class Assertion(Personal):
    """One occasion on which a version's words were written: see core.assertions. Only its expiry can change."""

    pk = models.CompositePrimaryKey("version", "number")
    version = models.ForeignKey(Version, models.DO_NOTHING, related_name="assertions", db_index=False)
    number = models.IntegerField()
    derivation = models.TextField(choices=_choices(Derivation))
    channel = models.TextField(choices=_choices(Channel))
    act = models.TextField(choices=_choices(Act))
    typed = models.BooleanField()
    written_by = models.TextField(null=True)
    source_type = models.TextField(null=True)
    source_id = models.TextField(null=True)
    written_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)
    import_id = models.TextField(null=True)
    external_id = models.TextField(null=True)
    event_time = models.DateTimeField(null=True)
    pinned_by_file = models.BooleanField(db_default=False, default=False)

    unscoped = models.Manager["Assertion"]()
    objects = Scoped["Assertion"]()

    class Meta:
        indexes = [
            models.Index(
                fields=["import_id", "person"], condition=Q(import_id__isnull=False), name="assertions_by_import"
            )
        ]

    @classmethod
    def standing_in(cls, version: Version, *, number: int = 1, **origin: Any) -> "Assertion":
        """For a version that stays although its own assertions go."""
        return cls(
            version=version, number=number, expires_at=version.expires_at, external_id=version.external_id, **origin
        )


class Evidence(Personal, Citation):
    """One reference of one assertion."""

    version = models.ForeignKey(Version, models.DO_NOTHING, related_name="citations", db_index=False)
    assertion_number = models.IntegerField()
    is_first = models.BooleanField()  # No earlier assertion of this version cites the same place.

    unscoped = models.Manager["Evidence"]()
    objects = Scoped["Evidence"]()

    class Meta:
        indexes = [
            models.Index(fields=["version", "assertion_number"], name="evidence_by_assertion"),
            models.Index(fields=["version", "id"], condition=Q(is_first=True), name="sources_in_order"),
            models.Index(
                fields=["person", "cited_conversation", "cited_turn"],
                condition=Q(is_first=True),
                name="sources_by_place",
            ),
        ]


class Guard(Personal):
    """The fingerprint of a wording or a turn that must not be learned from again."""

    fingerprint = models.BinaryField()
    since = models.DateTimeField()

    unscoped = models.Manager["Guard"]()
    objects = Scoped["Guard"]()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person", "fingerprint"], name="one_guard_a_fingerprint")]


class Investigation(Personal):
    record = models.OneToOneField(Record, models.DO_NOTHING, related_name="+")
    reason = models.ForeignKey(Reason, models.DO_NOTHING, related_name="+", db_index=False)
    opened_at = models.DateTimeField()
    ends_at = models.DateTimeField()

    unscoped = models.Manager["Investigation"]()
    objects = Scoped["Investigation"]()


class Retrieval(Personal):
    """One retrieval of a record under investigation. Of a colleague's, only the time and rank are kept."""

    record = models.ForeignKey(Record, models.DO_NOTHING, related_name="+")
    at = models.DateTimeField()
    rank = models.IntegerField()
    request_id = models.TextField(null=True)
    conversation_id = models.TextField(null=True)
    turn = models.IntegerField(null=True)

    unscoped = models.Manager["Retrieval"]()
    objects = Scoped["Retrieval"]()


class IdempotencyKey(Personal):
    """The first answer to a request. Its key, body and namespace are kept only as fingerprints."""

    fingerprint = models.BinaryField(primary_key=True)
    body = models.BinaryField()
    namespace = models.BinaryField()
    request_id = models.TextField()
    answer = models.JSONField()  # Keys of rows, with an outcome or scores.
    at = models.DateTimeField()

    unscoped = models.Manager["IdempotencyKey"]()
    objects = Scoped["IdempotencyKey"]()

    class Meta:
        indexes = [
            models.Index(fields=["person", "namespace"], name="keys_by_namespace"),
            models.Index(fields=["at"], name="keys_by_age"),
        ]
