"""Looks up what core/deletion_requests.py asks about one person. It decides nothing."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q

from memoryportal.accounts.models import Person
from memoryportal.accounts.principal import Principal
from memoryportal.conversations.lookup import at_places, cited_turns
from memoryportal.conversations.models import Conversation, Turn
from memoryportal.core.assertions import Place, TurnPlace, Turns
from memoryportal.core.deletion_requests import Deleted, Named
from memoryportal.core.deletion_rules import Citing
from memoryportal.core.ids import is_id
from memoryportal.db.calls import call_sql
from memoryportal.deletion.models import DeletedVersion, Receipt
from memoryportal.deletion.plan import records_of
from memoryportal.deletion.receipts import readable_receipts
from memoryportal.memories.lookup import sources_of
from memoryportal.memories.models import Record, Version


@dataclass(frozen=True)
class StoredFacts:
    principal: Principal
    owner: Person

    def held(self, ids: Sequence[str]) -> dict[str, Named]:
        rows = call_sql("deletion_find_named", self.owner.pk, list(filter(is_id, ids)))
        return {row.id: Named(row.key, row.record_key, row.is_current) for row in rows}

    def deleted(self, ids: Sequence[str]) -> dict[str, Deleted[Receipt]]:
        visible = DeletedVersion.objects.within(self.principal.organisation).filter(
            receipt__in=readable_receipts(self.principal), public_id__any=list(filter(is_id, ids))
        )
        tombstones = list(visible.select_related("receipt"))
        records = Record.objects.of(self.owner).filter(pk__any=[gone.surviving_record for gone in tombstones])
        here = set(records.values_list("pk", flat=True))
        return {
            gone.public_id: Deleted(
                gone.receipt,
                gone.surviving_record if gone.surviving_record in here else None,
                (gone.receipt.places or {}).get("cited", ()),
                was_own=gone.person_id == self.owner.pk,
            )
            for gone in tombstones
        }

    def records(self, namespace: str | None = None) -> list[int]:
        versions = Version.objects.of(self.owner)
        return records_of(versions if namespace is None else versions.filter(namespace=namespace))

    def has_conversation(self, name: str) -> bool:
        return Conversation.objects.of(self.owner).filter(external_id=name).exists()

    def citing(self, conversation: str, numbers: Collection[int] = ()) -> list[Citing[int, int]]:
        own, sources = Version.objects.of(self.owner), sources_of(self.owner).filter(cited_conversation=conversation)
        rows = own.filter(pk__in=(sources.filter(cited_turn__any=numbers) if numbers else sources).values("version"))
        record_is_typed = Exists(own.filter(record=OuterRef("record"), is_current=True, typed=True))
        return [Citing(*row) for row in rows.values_list("pk", "record", "is_current", "typed", record_is_typed)]

    def turns(self, places: Sequence[Place]) -> Turns:
        return cited_turns(self.owner, places)

    def held_or_cited(self, places: Sequence[TurnPlace]) -> set[object]:
        names, numbers = {name for name, _ in places}, {number for _, number in places}
        held = at_places(Turn.objects.of(self.owner), places).values_list("conversation__external_id", "number")
        sources = sources_of(self.owner).filter(cited_conversation__any=names, cited_turn__any=numbers)
        return {*held, *sources.values_list("cited_conversation", "cited_turn")}

    def receipts_of(self, turns: Sequence[TurnPlace], conversations: Collection[str]) -> Iterable[Receipt]:
        alone = at_places(Turn.objects.of(self.owner), turns).values("receipt_id")
        whole = Conversation.objects.of(self.owner).filter(external_id__any=conversations).values("receipt_id")
        return Receipt.objects.of(self.owner).filter(Q(public_id__in=alone) | Q(public_id__in=whole))
