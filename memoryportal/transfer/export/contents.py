"""One person's data, a batch at a time. Records and conversations come as lines of the data file."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from django.db.models import Exists, Model, OuterRef, Q, QuerySet

from memoryportal.accounts.access_log import every_visit
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.accounts.trails import log_access
from memoryportal.audit.models import Action
from memoryportal.conversations.models import Conversation, Turn
from memoryportal.core.assertions import Assertion, Reference
from memoryportal.deletion.models import Receipt
from memoryportal.deletion.receipts import FOR_OTHER_STORES, ReceiptView, show_receipts
from memoryportal.memories.loading import assertions_of
from memoryportal.memories.models import Version, live
from memoryportal.memories.transcripts import visible_conversations, visible_turns
from memoryportal.metering.attempts import operation
from memoryportal.operations.models import Event, Operation

BATCH = 200
M = TypeVar("M", bound=Model)

_OF_A_VERSION = (
    *("text", "derivation", "scope", "namespace", "key", "external_id", "written_at", "written_by"),
    *("event_time", "expires_at", "confirmed_at", "pinned", "metadata", "data", "is_current"),
)
_OF_A_VISIT = ("at", "action", "actor", "actor_name", "via", "records_returned", "reason", "ticket", "details")
_OF_AN_ASSERTION = ("derivation", "act", "typed", "written_at", "written_by", "event_time", "expires_at")


class Export:
    """Making one authorises and logs it. Reading it holds no transaction, so a slow download delays no scrub."""

    def __init__(self, principal: Principal) -> None:
        self.principal = principal
        with operation(principal, Operation.EXPORT) as attempt:
            principal.require(Ability.EXPORT)
            held = Q(is_current=True) if principal.person.is_held else live()  # A hold keeps what has expired.
            self._current = Version.objects.owned_by(principal).filter(held)
            attempt.results = self._current.count()
            log_access(principal, Action.EXPORT, records=attempt.results)

    def records(self) -> Iterator[dict[str, Any]]:
        """Each record's versions together, the current one last."""
        for records in _batches(self._current.only("record"), "record_id"):
            own = Version.objects.owned_by(self.principal).filter(record__any=[each.record_id for each in records])
            versions = sorted(own.select_related("record"), key=lambda v: (v.record_id, v.is_current, v.pk))
            ids = {version.pk: version.public_id for version in versions}
            assertions = assertions_of(self.principal.person, ids)
            for version in versions:
                if asserted := list(assertions[version.pk].values()):  # None if it was deleted a moment ago.
                    yield self._line(version, asserted, supersedes=ids.get(version.replaces_id or 0))

    def supersessions(self) -> Iterator[dict[str, Any]]:
        replacing = Version.objects.owned_by(self.principal).filter(record__in=self._current.values("record"))
        for versions in _batches(replacing.exclude(replaces=None).select_related("replaces"), "pk"):
            for version in versions:
                earlier = version.replaces.public_id if version.replaces else None
                yield {"id": version.public_id, "supersedes": earlier, "at": version.written_at}

    def conversations(self) -> Iterator[dict[str, Any]]:
        has_turns = Exists(Turn.objects.owned_by(self.principal).filter(conversation=OuterRef("pk")))
        return self._conversation_lines(visible_conversations(self.principal).filter(has_turns))

    def deleted_conversations(self) -> Iterator[dict[str, Any]]:
        """They hold no text, but let evidence that cites them still say "deleted" after an import."""
        deleted = Conversation.objects.owned_by(self.principal).exclude(deleted_at=None)
        return self._conversation_lines(deleted.none() if self.principal.impersonation else deleted, deleted=True)

    def consent_history(self) -> Iterator[Any]:
        yield from self.principal.person.consent_decisions.order_by("-pk").values("state", "at", "actor", "via")

    def operations(self) -> Iterator[Event]:
        for events in _batches(Event.objects.filter(person=self.principal.person.public_id), "pk"):
            yield from events

    def receipts(self) -> Iterator[ReceiptView]:
        own = Receipt.objects.owned_by(self.principal).defer(*FOR_OTHER_STORES).prefetch_related("stages")
        for receipts in _batches(own, "pk"):
            yield from show_receipts(self.principal, receipts)

    def access_log(self) -> Iterator[dict[str, Any]]:
        for visit in every_visit(self.principal.person):
            yield {name: getattr(visit, name) for name in _OF_A_VISIT}

    def _conversation_lines(self, rows: QuerySet[Conversation], **marks: bool) -> Iterator[dict[str, Any]]:
        for conversations in _batches(rows, "pk"):
            for each in conversations:
                named = {"person": self.principal.person.subject, "id": each.external_id, "title": each.title}
                yield {"type": "conversation", **named, **marks, "turns": self._turns(each.pk)}

    def _turns(self, conversation_key: int) -> Iterator[dict[str, Any]]:
        for turns in _batches(visible_turns(self.principal).filter(conversation=conversation_key), "number", size=50):
            for turn in turns:
                fields = ("state", "role", "text", "at", "speaker", "reported")
                yield {"turn": turn.number, **{name: getattr(turn, name) for name in fields}}

    def _line(self, version: Version, assertions: list[Assertion], *, supersedes: str | None) -> dict[str, Any]:
        record, cited = version.record, {version.reference.place: version.reference} if version.reference else {}
        for reference in (reference for assertion in assertions for reference in assertion.references):
            cited.setdefault(reference.place, reference)
        return {
            "type": "memory",
            "person": self.principal.person.subject,
            "id": version.public_id,
            "record_id": record.public_id,
            "supersedes": supersedes,
            **{name: getattr(version, name) for name in _OF_A_VERSION},
            "evidence": _evidence(cited.values()),
            "source": _source(version),
            "use_count": None if record.counted_since and not record.use_count else record.use_count,
            "last_used_at": record.last_used_at,
            "assertions": list(map(_assertion, assertions)),
        }


def _assertion(assertion: Assertion) -> dict[str, Any]:
    return {
        **{name: getattr(assertion, name) for name in _OF_AN_ASSERTION},
        "source": _source(assertion),
        "evidence": _evidence(assertion.references),
    }


def _evidence(references: Iterable[Reference]) -> list[dict[str, Any]]:
    return [{k: v for k, v in ref._asdict().items() if v is not None or k == "turn"} for ref in references]


def _source(of: Version | Assertion) -> dict[str, str | None] | None:
    return {"type": of.source_type, "id": of.source_id} if of.source_type else None


def _batches(rows: QuerySet[M], by: str, *, size: int = BATCH) -> Iterator[list[M]]:
    remaining = rows.order_by(by)
    while batch := list(remaining[:size]):
        yield batch
        remaining = rows.order_by(by).filter(**{f"{by}__gt": getattr(batch[-1], by)})
